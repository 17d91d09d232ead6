import math

import numpy as np
import pytest

from clearwell.search import PROBLEMS, minimize

AT_ONE_AND_MINUS_TWO = {
    "sphere": 5,
    "schwefel": 5,
    "quartic": 33,
    "griewank": 5 / 4000 - math.cos(1) * math.cos(math.sqrt(2)) + 1,
    "rastrigin": 5,
    "ackley": 20 - 20 * math.exp(-0.2 * math.sqrt(2.5)),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_formulas_match_values_worked_by_hand(name):
    assert PROBLEMS[name].formula(np.array([[1.0, -2]])) == pytest.approx([AT_ONE_AND_MINUS_TWO[name]])


@pytest.mark.parametrize("name", sorted(set(PROBLEMS) - {"quartic"}))
@pytest.mark.parametrize("shifted", [False, True])
def test_the_optimum_is_zero_and_inside_the_box(name, shifted):
    problem = PROBLEMS[name]
    optimum = problem.optimum(shifted=shifted)
    at_optimum, at_origin = problem.objective(shifted=shifted)(np.array([optimum, np.zeros(30)]))
    assert at_optimum == pytest.approx(0, abs=1e-15)
    assert (at_origin > 1) == shifted
    assert np.abs(optimum).max() < problem.reach


def test_quartic_noise_is_uniform_and_seeded():
    first, again = (PROBLEMS["quartic"].objective(seed=3)(np.zeros((2000, 30))) for _ in range(2))
    assert np.array_equal(first, again)
    assert np.quantile(first, [0, 0.5, 1]) == pytest.approx([0, 0.5, 1], abs=0.04)


def test_whales_reach_the_published_depth_on_the_sphere_only_at_the_origin():
    sphere = PROBLEMS["sphere"]
    assert minimize(sphere.objective(), sphere.bounds(), method="woa", seed=0).fun < 1e-70
    assert minimize(sphere.objective(shifted=True), sphere.bounds(), method="woa", seed=0).fun > 1
