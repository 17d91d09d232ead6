"""Values that share a time may be replicates of one sample, or separate samples."""

import pytest

from clearwell.permits.standing import State, rank_limits, read_periods
from clearwell.records import Loaded, read
from tests.permits.rig import TN, assess

EACH_SAMPLE = {"period": "sample", "statistic": None}


def lab(*values, column=TN, times=("", "")):
    """`values` on 10 January, and 9 on the days around it."""
    rows = [f"2024-01-10{time},{value}" for time, value in zip(times, values, strict=True)]
    rows = [*(f"2024-01-{day:02},9" for day in range(1, 10)), *rows, "2024-01-11,9", "2024-01-12,9"]
    return Loaded("lab.csv", "\n".join([f"Date,{column}", *rows]).encode())


def judge_tenth(data, on="2024-03-01", **limit):
    assessed = assess(data, on=on, **limit).limits[0]
    labels = "2024-01-10", "Jan 2024"
    return next(period for period in read_periods(assessed, assessed.periods) if period.label in labels)


@pytest.mark.parametrize("on", ["2024-01-12", "2024-03-01"])
@pytest.mark.parametrize(
    "limit",
    [
        EACH_SAMPLE,
        {"statistic": "max"},
        {"statistic": "max", "may_fail": 1},
        {"statistic": "min", "at_most": None, "at_least": 5},
        {"statistic": "max", "unit": "µg/L", "at_most": 10_000},
        {"statistic": "max", "column": "TN (µg/L)", "at_most": 10_000},
    ],
)
def test_a_mean_does_not_hide_a_value_beyond_a_limit_on_single_results(limit, on):
    period = judge_tenth(lab(4, 14), on, **limit)
    assert (period.breached, period.state) == (None, State.UNKNOWN)
    assert "replicates of one sample, or separate samples: give their times of day" in period.note


@pytest.mark.parametrize(
    ("values", "limit", "state"),
    [
        ((4, 14), {}, State.KEPT),  # the monthly mean is 9
        ((4, 10), EACH_SAMPLE, State.KEPT),
        ((8, 14), EACH_SAMPLE, State.BREACHED),
        ((4, ">10"), EACH_SAMPLE, State.UNKNOWN),
        ((4, "<12"), EACH_SAMPLE, State.KEPT),
        ((4, "<12"), EACH_SAMPLE | {"non_detects": "limit"}, State.UNKNOWN),
        ((-999, 14), {"statistic": "max"}, State.UNKNOWN),
        ((11, 12), {"statistic": "max", "may_fail": 1}, State.UNKNOWN),  # one failure, or two
        ((9, 12), {"statistic": "max", "may_fail": 1}, State.KEPT),  # one either way
    ],
)
def test_the_verdict_on_averaged_values(values, limit, state):
    assert judge_tenth(lab(*values), **limit).state is state


def test_times_of_day_settle_it():
    period = judge_tenth(lab(4, 14, times=(" 08:00", " 15:00")), statistic="max")
    assert (period.value, period.state) == (14, State.BREACHED)


def test_later_samples_do_not_put_the_limit_back_on_course():
    assert rank_limits(assess(lab(4, 14), **EACH_SAMPLE))[0].state is State.UNKNOWN


@pytest.mark.parametrize(("day", "state"), [(10, State.KEPT), (13, State.UNKNOWN)])
def test_averaged_values_count_until_a_later_file_replaces_them(day, state):
    later = Loaded("later.csv", f"Date,{TN}\n2024-01-{day},4\n2024-01-14,9\n".encode())
    assert judge_tenth([lab(4, 14), later], statistic="max").state is state


def test_excluded_values_do_not_count():
    table = read(lab(4, 14), exclude="TN=2024-01-10..2024-01-10")
    assert judge_tenth(table, statistic="max").state is State.KEPT
