import numpy as np
import pytest
from scipy.stats import norm

from clearwell.kernels import spread
from clearwell.sensor.distribution import SHARES

ROWS = 1000


def track(errors, **widened):
    rows, scales = np.arange(ROWS), np.empty((ROWS, spread.SCALES))
    widenings = np.zeros((ROWS, spread.WIDENINGS))
    widenings[:, spread.FACTOR] = 1
    for name, values in widened.items():
        widenings[:, getattr(spread, name)] = values
    spread.track_scales(errors, rows, rows, widenings, 1.0, True, scales)
    return scales[:, spread.SCALE]


def test_the_scale_is_the_typical_error_and_at_least_what_it_is_given():
    scales = track(np.resize([2.0, -2.0], ROWS), LEAST=np.where(np.arange(ROWS) == ROWS - 1, 25, 0))
    assert scales[-2:] == pytest.approx([2, 5], rel=1e-4)


def test_errors_that_were_foreseen_do_not_widen_later_scales():
    errors = np.where((np.arange(ROWS) > ROWS - 30) & (np.arange(ROWS) < ROWS - 2), 10, 0.1)
    assert track(errors, ADDED=(errors > 1) * 10.0**2)[-1] == pytest.approx(0.1, rel=0.01)
    assert track(errors)[-1] > 1


def test_quantiles_are_of_the_known_values_that_share_a_leaf_with_the_row():
    values = np.array([1.0, 100, 2, 200, 3, 300, -999])
    leaves, new_leaves = np.int16([[0, 1, 0, 1, 0, 1, 0]]).T, np.int16([[0, 0, 1]]).T
    quantiles, known = np.empty((3, 2)), np.array([0, 6, 6])
    spread.find_quantiles(
        values,
        np.argsort(values),
        leaves,
        new_leaves,
        known,
        np.ones(10),
        0.0,
        np.array([1 / 3, 0.5]),
        quantiles,
    )
    assert np.isnan(quantiles[0]).all()
    assert quantiles[1:] == pytest.approx(np.array([[1.5, 2], [150, 200]]))


def test_a_mixture_has_the_weighted_shares_of_its_parts():
    parts = np.array([[norm.ppf(SHARES), norm.ppf(SHARES, 3, 2), np.full(len(SHARES), np.nan)]] * 2)
    mixed = np.empty((2, len(SHARES)))
    spread.mix_quantiles(parts, np.array([[0.7, 0.3, 0], [1, 0, 0]]), SHARES, mixed)
    assert 0.7 * norm.cdf(mixed[0]) + 0.3 * norm.cdf(mixed[0], 3, 2) == pytest.approx(SHARES, abs=0.003)
    assert mixed[1] == pytest.approx(parts[1, 0])
