import numpy as np
import pytest
from scipy.stats import expon

from clearwell.kernels.intervals import LOWER, OVER, UNDER, UPPER, calibrate


def test_the_bounds_and_chances_find_those_of_a_skewed_distribution():
    actual, rows, bounds = (
        np.random.default_rng(0).exponential(size=3000),
        np.arange(3000),
        np.empty((3000, 6)),
    )
    calibrate(np.ones(3000), actual, rows, rows, np.tile([1.0, 0], (3000, 1)), 1.0, True, 2.0, 0.5, bounds)
    later = bounds[1000:].mean(axis=0)
    assert later[[LOWER, UPPER]] == pytest.approx(expon.ppf([0.05, 0.95]), rel=0.08, abs=0.1)
    assert later[[OVER, UNDER]] == pytest.approx([expon.sf(2), expon.cdf(0.5)], abs=0.03)
    assert np.mean((bounds[:, LOWER] <= actual) & (actual <= bounds[:, UPPER])) == pytest.approx(
        0.9, abs=0.015
    )
