import json
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clearwell import ClearwellError
from clearwell.permits import write_return
from clearwell.permits.page import render_csv, render_page
from clearwell.permits.standing import State, rank_limits
from clearwell.records import Column, Table
from clearwell.timeutils import DAY, HOUR, MINUTE
from tests.permits.rig import TN, assess, periods, sheet, wander

FORMS = [
    {},
    {"statistic": "max", "may_fail": "10%", "period": "month"},
    {"statistic": "min", "at_most": None, "at_least": 0},
    {"statistic": "geometric-mean"},
    {"statistic": "95%", "at_least": 1},
    {"statistic": "flow-weighted-mean", "flow": "Flow"},
    {"flow": "Flow", "unit": "kg/d"},
    {"removal_from": "Other", "at_most": None, "at_least": 85},
    {"removal_from": "Other", "flow": "Flow", "at_most": None, "at_least": 85, "period": "month"},
    {"removal_from": "Other", "may_fail": "eu", "at_most": None, "at_least": 85, "period": "quarter"},
    {"statistic": "total", "flow": "Flow", "unit": "t", "period": "month"},
    {"statistic": "max", "flow": "Flow", "unit": "kg/d"},
    {"at_most": None, "decimals": 1},
    {"when": "Other > 9", "months": [1, 3]},
]
SHAPES = {
    "ordinary": lambda values: values,
    "constant": lambda values: np.full(len(values), 7.0),
    "zeros": np.zeros_like,
    "mostly zeros": lambda values: (values - 11).clip(min=0),
    "signed": lambda values: values - 10,
    "wild": lambda values: 10 ** (2 * values - 18),
    "gaps": lambda values: np.where(values > 10, values, np.nan),
    "blank": lambda values: values * np.nan,
}
COLUMNS = {"TN": "mg/L", "Flow": "m3/d", "Other": "", "Filled": ""}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    form=st.sampled_from(FORMS),
    period=st.sampled_from(["sample", "day", "week", "month", "quarter", "7d", "4h"]),
    step=st.sampled_from([20 * MINUTE, 4 * HOUR, DAY, DAY + MINUTE, 7 * DAY, 30 * DAY]),
    count=st.sampled_from([1, 2, 6, 70]),
    shapes=st.tuples(*[st.sampled_from(["ordinary"] * 4 + list(SHAPES))] * 3),
)
def test_awkward_records_give_consistent_figures_or_none(form, period, step, count, shapes, tmp_path_factory):
    times, flags = 19723 * DAY + step * np.arange(count), np.zeros(count, np.uint8)
    columns = tuple(
        Column(name, times, SHAPES[shape](wander(count, seed=seed)), flags, unit)
        for seed, ((name, unit), shape) in enumerate(zip(COLUMNS.items(), (*shapes, "ordinary"), strict=True))
    )
    assessment = assess(Table(columns), **{"period": period} | form)
    assert render_page(assessment)
    assert render_csv(assessment)
    if step < DAY or count > 2:
        write_return(assessment.permit, Table(columns), "2024-01", tmp_path_factory.getbasetemp() / "awkward")
    for row in json.loads(json.dumps(assessment.to_records(), allow_nan=False)):
        assert row["results"] or row["value"] is None
        assert row["results"] or row["breached"] is None
        if row.get("projected") is not None:
            assert row["lower"] <= row["projected"] <= row["upper"]
        assert row.get("chance") is None or 0 < row["chance"] <= 1


def test_a_mistyped_last_year_does_not_become_today():
    days = 19723 + np.append(np.arange(39), 3692)
    data = Table((Column("TN", days * DAY, wander(40), np.zeros(40, np.uint8)),))
    with pytest.raises(ClearwellError, match="Correct that date"):
        periods(data)
    assert periods(data, on="2024-02-08")[-1]["results"] == 8


@pytest.mark.parametrize(
    ("step", "period", "statistic", "end", "borne", "missed"),
    [
        (HOUR, "month", "mean", 0, 24, 36),
        (HOUR, "month", "mean", None, 24, 36),
        (HOUR, "sample", None, None, 24, 36),
        (DAY, "year", "mean", None, 12, 16),
        (DAY, "sample", None, None, 12, 16),
    ],
)
def test_results_that_have_stopped_are_not_on_course(step, period, statistic, end, borne, missed):
    def find_state(count):
        values = wander(24 * 40, spread=0.1, mean=5).tolist() + [end] * count
        data = sheet({TN: values, "SS": wander(len(values))}, step=timedelta(microseconds=step))
        return rank_limits(assess(data, period=period, statistic=statistic))[0].state

    assert (find_state(borne).grade, find_state(missed)) == ("good", State.UNKNOWN)
