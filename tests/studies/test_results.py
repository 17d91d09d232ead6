from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from clearwell.studies.papers.base import Claim, ClaimOutcome, judge_claim
from clearwell.studies.protocols import Run
from clearwell.studies.results import Experiment, ModelResult
from clearwell.studies.sections import format_difference

ROWS = 200


def p_value(errors, other_errors):
    """Of two models, given each run's errors."""
    protocol = SimpleNamespace(times=np.arange(ROWS), view=SimpleNamespace(lag=1))
    results = [
        ModelResult(
            "", np.zeros(ROWS), {seed: Run(np.ones(ROWS) * error, 0) for seed, error in enumerate(each)}
        )
        for each in (errors, other_errors)
    ]
    return Experiment(SimpleNamespace(protocol=protocol), {}).p_value(*results)


def test_a_lead_on_every_row_is_no_surer_than_the_seeds_allow():
    ours, theirs = np.array([1.0, 1.6, 0.7]), np.array([1.3, 1.2, 1.1, 1.5])
    assert p_value(ours, theirs) == pytest.approx(stats.ttest_ind(ours**2, theirs**2, equal_var=False).pvalue)
    assert p_value(ours, theirs[:3]) == pytest.approx(stats.ttest_rel(ours**2, theirs[:3] ** 2).pvalue)
    assert p_value(ours, [1.3]) == pytest.approx(stats.ttest_1samp(ours**2, 1.3**2).pvalue)


def test_runs_that_err_in_opposite_directions_do_not_cancel():
    assert p_value([1.0, -1.0], [1.0]) == 1


def test_a_claim_is_judged_and_shown_by_a_test_of_the_measure_that_it_names():
    # One is 2 nearer on results of 1,000, and 0.5 further on results of 1.
    measured, small = np.resize([1000.0, 1], ROWS), np.resize([False, True], ROWS)
    errors = {"one": np.where(small, 0.6, 1), "other": np.where(small, 0.1, 3)}
    results = {name: ModelResult(name, measured, {0: Run(measured + e, 0)}) for name, e in errors.items()}
    protocol = SimpleNamespace(times=np.arange(ROWS), view=SimpleNamespace(lag=1))
    experiment = Experiment(SimpleNamespace(protocol=protocol), results)
    outcomes = {
        m: judge_claim(Claim("one", "other", "", m), experiment) for m in ("rmse", "r2", "mean_relative")
    }
    assert list(outcomes.values()) == [
        ClaimOutcome.CONFIRMED,
        ClaimOutcome.CONFIRMED,
        ClaimOutcome.CONTRADICTED,
    ]
    assert format_difference(experiment, *results.values(), "mean_relative") == "+483.5% (p<0.001)"
