"""The contract that every optimiser keeps."""

import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from clearwell.errors import ClearwellError
from clearwell.progress import watched_by
from clearwell.search import METHODS, minimize

BOX = [(-5, 5), (10, 20), (-3, -1)]
every_method = pytest.mark.parametrize("method", METHODS)


def bowl(x):
    return ((x - [1.5, 12, -2.5]) ** 2).sum(axis=1)


class Recorded:
    def __init__(self, function=bowl):
        self.function, self.batches = function, []

    def __call__(self, x):
        self.batches.append(x.copy())
        return self.function(x)

    @property
    def points(self):
        return np.vstack(self.batches)


@every_method
def test_returns_the_best_point_that_it_tried_and_stays_in_the_box(method):
    f = Recorded()
    result = minimize(f, BOX, method=method, iterations=60, seed=1)
    assert result.fun == bowl(f.points).min() == bowl(result.x[np.newaxis])[0] == result.history[-1]
    assert result.fun < (0.3 if method in ("random", "ga") else 0.05)  # binary genes stall at 0111…/1000…
    assert np.all((f.points >= [-5, 10, -3]) & (f.points <= [5, 20, -1]))
    assert list(result.history) == [bowl(f.points[:count]).min() for count in result.evaluations]
    assert len(result.history) == 60


@every_method
@pytest.mark.parametrize("budget", [1, 9, 10, 11, 21, 333])
def test_spends_exactly_its_budget(method, budget):
    f = Recorded()
    result = minimize(f, BOX, method=method, population=10, max_evaluations=budget, seed=0)
    assert len(f.points) == result.nfev == budget
    assert result.fun == bowl(f.points).min()


@pytest.mark.parametrize(("method", "each"), [("woa", 10), ("lxwoa", 12), ("lxsawoa", 22), ("pso", 10)])
def test_an_iteration_costs_what_the_paper_says(method, each):
    assert minimize(bowl, BOX, method=method, population=10, iterations=7).nfev == 10 + 7 * each


def test_the_first_limit_reached_ends_the_run():
    assert minimize(bowl, BOX, method="woa", population=10, iterations=2, max_evaluations=999).nfev == 30
    assert minimize(bowl, BOX, method="woa", population=10, iterations=999, max_evaluations=25).nfev == 25


def best_values(seed):
    return [minimize(bowl, BOX, method=method, iterations=5, seed=seed).fun for method in METHODS]


def test_a_seed_gives_the_same_run_in_another_process():
    here = best_values(7)
    script = "import runpy, sys; print(runpy.run_path(sys.argv[1])['best_values'](7))"
    assert subprocess.check_output([sys.executable, "-c", script, __file__], text=True).strip() == str(here)
    assert not set(here) & set(best_values(8))


@every_method
@pytest.mark.filterwarnings("error")
def test_nan_counts_as_the_worst(method):
    result = minimize(
        lambda x: np.where(x[:, 0] < 2, np.nan, bowl(x)), BOX, method=method, iterations=30, seed=0
    )
    assert result.x[0] >= 2
    assert result.fun < 1.5
    hopeless = minimize(lambda x: np.full(len(x), np.nan), BOX, method=method, iterations=3, seed=0)
    assert hopeless.fun == np.inf
    assert np.isfinite(hopeless.x).all()


@every_method
def test_negative_values_and_a_function_that_scribbles_on_its_input_do_no_harm(method):
    def f(x):
        values = bowl(x) - 3
        x[:] = 1e9
        return values

    assert minimize(f, BOX, method=method, iterations=60, seed=0).fun < -2.5


@every_method
@pytest.mark.parametrize("population", [1, 2, 3])
def test_tiny_populations_and_fixed_dimensions_work(method, population):
    result = minimize(
        bowl, [(0, 3), (12, 12), (-3, -2)], method=method, population=population, iterations=9, seed=0
    )
    assert result.x[1] == 12
    assert result.fun <= 2.5


@every_method
def test_integer_points_are_whole_and_scored_once(method):
    f = Recorded(lambda x: np.abs(x - [4, -2]).sum(axis=1))
    result = minimize(f, [(1, 4), (-2, 1)], method=method, integer=True, max_evaluations=1000, seed=0)
    assert list(result.x) == [4, -2]
    assert set(map(tuple, f.points)) <= {(a, b) for a in range(1, 5) for b in range(-2, 2)}
    assert len(np.unique(f.points, axis=0)) == len(f.points) == result.nfev


def test_whole_numbers_and_decades_each_get_an_equal_share():
    f = Recorded(lambda x: x[:, 0])
    minimize(
        f, [(1, 4), (1e-3, 10)], method="random", integer=[0], logarithmic=[1], max_evaluations=8000, seed=0
    )
    for bins in (f.points[:, 0], np.floor(np.log10(f.points[:, 1]))):
        assert np.unique(bins, return_counts=True)[1] == pytest.approx([2000] * 4, rel=0.08)


def test_a_described_search_reports_all_of_its_progress():
    done = []

    @contextmanager
    def watcher(description, total):
        yield lambda amount: done.append((description, amount / total))

    with watched_by(watcher):
        minimize(bowl, BOX, iterations=4)
        minimize(bowl, BOX, iterations=4, description="Tuning")
    assert done == [("Tuning", 0.25)] * 4


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"method": "whale"}, "method must be one of woa"),
        ({"population": 0}, "population"),
        ({"iterations": 2.5}, "iterations"),
        ({"max_evaluations": 0}, "max_evaluations"),
        ({"seed": -1}, "seed"),
        ({"bounds": [(1, 0)]}, "bounds"),
        ({"bounds": [(0, np.inf)]}, "bounds"),
        ({"bounds": [(0, 1, 2)]}, "bounds"),
        ({"bounds": []}, "bounds"),
        ({"integer": [3]}, "integer"),
        ({"integer": 1}, "integer"),
        ({"integer": [True, False, True]}, "integer"),
        ({"bounds": [(0.5, 2)], "integer": True}, "whole numbers"),
        ({"logarithmic": [0]}, "above 0"),
        ({"method": "pso", "bits": 4}, "pso has no option bits"),
        ({"method": "ga", "mutation": 2}, "mutation"),
        ({"method": "random-walk", "start": [0, 0, 0]}, "start"),
        ({"f": lambda x: x.sum(), "vectorized": True}, "one value per candidate"),
        ({"f": lambda x: x**2}, "one value per candidate"),
    ],
)
def test_bad_settings_are_refused_by_name(settings, named):
    with pytest.raises(ClearwellError, match=named):
        minimize(**{"f": bowl, "bounds": BOX, **settings})


@pytest.mark.parametrize(("dimensions", "population"), [(1, 1), (1, 5), (2, 2), (3, 3), (3, 1), (3, 8)])
@pytest.mark.parametrize(
    "of_point",
    [
        lambda x: np.sum((x - 1) ** 2),
        lambda x: sum((value - 1) ** 2 for value in x),  # of an array, it gives one value per dimension
        lambda x: sum((float(x[j]) - 1) ** 2 for j in range(len(x))),
    ],
)
def test_a_function_of_one_point_gives_the_same_search(of_point, dimensions, population):
    def search(f, **options):
        bounds = [(-3, 3)] * dimensions
        return minimize(f, bounds, method="pso", population=population, iterations=5, seed=0, **options)

    def of_population(points):
        return ((points - 1) ** 2).sum(axis=1)

    expected = search(of_population, vectorized=True)
    for found in search(of_point), search(of_point, vectorized=False), search(of_population):
        assert found.x == pytest.approx(expected.x)
        assert found.nfev == expected.nfev


def test_a_result_prints_its_best_point_and_not_its_history():
    found = minimize(lambda points: points[:, 0] ** 2, [(-1, 1)], population=4, iterations=300, seed=0)
    assert repr(found) == f"SearchResult(x={found.x!r}, fun={found.fun!r}, nfev={found.nfev})"
