import numpy as np
import pytest

from clearwell.sensor.levers.lag_table import Design, LagTable


@pytest.mark.parametrize("knots", [[0], [0, 1, 4, 11]])
def test_sums_are_those_of_a_plain_regression_at_each_lag(knots):
    random, steps, lags = np.random.default_rng(0), 400, [0, 1, 3, 4, 9, 11]
    rows = 12 + np.flatnonzero(random.random(steps - 12) < 0.7)
    levels = 50 + np.repeat(random.random(steps // 8), 8) + random.normal(0, 0.02, steps)
    settings, made, edges = np.array([levels, levels**2]), np.arange(steps) % 8 == 0, np.array([96, 240])
    results, meanwhile, before = (random.normal(9, 1, s) for s in (len(rows), (len(rows), 2), (steps, 3)))
    table = LagTable(Design(rows, results, meanwhile, before, made, edges), settings, np.array(knots))
    basis = np.array([np.interp(np.arange(12), knots, unit) for unit in np.eye(len(knots))])
    for lag in lags:
        table.advance(lag)
        at = rows - lag
        for curve, setting in enumerate(settings):
            changes = np.diff(setting, prepend=setting[0])
            shares = basis[:, : lag + 1] @ changes[rows - np.arange(lag + 1)[:, None]]
            columns = np.column_stack([(changes * made)[at], shares.T, results])
            given = np.column_stack([meanwhile, before[at], setting[at - 1], np.ones(len(rows))])
            columns -= given @ np.linalg.lstsq(given, columns)[0]
            blocks = np.split(columns, np.searchsorted(at, edges))
            products, after = np.array([block[:, 0] @ block for block in blocks]), columns[made[at], 1:]
            assert table.sum_products()[curve] == pytest.approx(products, rel=1e-5, abs=1e-6)
            assert table.sum_squares()[curve] == pytest.approx(after.T @ after, rel=1e-5, abs=1e-6)
