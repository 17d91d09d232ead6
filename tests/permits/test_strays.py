"""A result that the reader or a formula loses leaves no period kept that it could have breached."""

import random
from datetime import date, timedelta

import pytest

from clearwell.permits.standing import State
from clearwell.records import Loaded, read
from tests.permits.rig import find_period, text

KEPT, CANNOT_TELL = State.KEPT, State.UNKNOWN
DAYS = [str(date(2024, 1, 1) + timedelta(day)) for day in range(152)]
HEADER = "Date,TN (mg/L),Flow (m3/d)"
MAX, LOAD = {"statistic": "max"}, {"flow": "Flow", "unit": "kg/d"}


def log(extra, after="2024-04-09"):
    """Every day has 7 or so, and one more row follows that of `after`."""
    rows = [f"{day},{7 + number % 3 / 10},{1000 + number % 7}" for number, day in enumerate(DAYS)]
    rows.insert(DAYS.index(after) + 1, extra)
    return rows


@pytest.mark.parametrize("day", ["2024-04-99", "2042-04-09", "2024-09-09", "", "resample"])
def test_a_lost_breach_that_fills_a_gap_is_in_doubt_only_there(day):
    data = text(HEADER, *(row for row in log(f"{day},14,1000") if not row.startswith("2024-04-09")))
    march, april = (find_period(data, month, **MAX) for month in ("Mar 2024", "Apr 2024"))
    assert (march.state, april.state, april.results) == (KEPT, CANNOT_TELL, 29)
    assert "correct that row" in april.note


@pytest.mark.parametrize(
    ("cell", "limit", "state"),
    [("14", MAX, CANNOT_TELL), ("14", {}, KEPT), ("140", {}, CANNOT_TELL), ("?", MAX, KEPT)],
)
def test_a_row_that_fills_no_gap_may_be_a_late_entry_of_any_earlier_period(cell, limit, state):
    data = text(HEADER, *log(f"resample,{cell},1000"))
    assert [find_period(data, f"{m} 2024", **limit).state for m in ("Feb", "May")] == [state, KEPT]


@pytest.mark.parametrize(
    ("cells", "limit", "state"),
    [
        ("9,1000", MAX, KEPT),
        ("<1,1000", MAX, KEPT),
        ("ND,1000", MAX, KEPT),
        (",1000", MAX, KEPT),
        (">9,1000", MAX, CANNOT_TELL),
        ("14,1000", MAX | {"may_fail": 2}, KEPT),
        ("14,1000", MAX | {"complete": 4}, CANNOT_TELL),
        ("14,1000", MAX | {"unit": "g/L", "at_most": 0.015}, KEPT),
        ("14,1000", {}, KEPT),
        ("110,1000", {}, CANNOT_TELL),  # (30 * 7.1 + 110) / 31 = 10.4
        ("7,1000", LOAD, KEPT),
        ("7,20000", LOAD, CANNOT_TELL),  # (30 * 7.1 + 140) / 31 = 11.4
        ("7,1000", {"flow": "Flow", "statistic": "flow-weighted-mean"}, KEPT),
        ("14,90000", {"flow": "Flow", "statistic": "flow-weighted-mean"}, CANNOT_TELL),
    ],
)
def test_a_lost_result_matters_only_if_it_could_change_the_verdict(cells, limit, state):
    assert find_period(text(HEADER, *log(f"9 Apirl,{cells}")), "Apr 2024", **limit).state is state


def test_a_row_between_two_months_may_be_of_either():
    data = text(HEADER, *log("?,14,1000", after="2024-03-31"))
    states = [find_period(data, f"{month} 2024", **MAX).state for month in ("Mar", "Apr", "May")]
    assert states == [CANNOT_TELL, CANNOT_TELL, KEPT]
    assert find_period(data, "2024-04-01", period="sample", statistic=None).state is CANNOT_TELL


def test_a_row_among_rows_in_no_order_may_be_of_any_period():
    rows = log("?,14,1000")
    random.Random(0).shuffle(rows)
    assert {find_period(text(HEADER, *rows), f"{m} 2024", **MAX).state for m in ("Feb", "Apr")} == {
        CANNOT_TELL
    }


def test_a_row_that_a_decimal_comma_split_may_have_held_anything():
    data = text(HEADER, *log("2024-04-09,14,5,1000"))
    assert [find_period(data, f"{m} 2024", **MAX).state for m in ("Mar", "Apr")] == [KEPT, CANNOT_TELL]


@pytest.mark.parametrize(
    ("row", "states"), [("2024-04-99,TP,14", [KEPT, CANNOT_TELL]), ("2024-04-09,,14", [CANNOT_TELL] * 2)]
)
def test_a_laboratorys_lost_row_touches_the_test_that_it_names(row, states):
    rows = [f"{day},{test},{7 + number % 3 / 10}" for number, day in enumerate(DAYS) for test in ("TN", "TP")]
    data = text("Date,Parameter,Result", *rows[:200], row, *rows[200:])
    assert [find_period(data, "Apr 2024", column=test, **MAX).state for test in ("TN", "TP")] == states


def test_a_lost_row_is_followed_through_other_files_units_and_formulas():
    other = Loaded("later.csv", b"Date,TN (g/L)\n2024-06-01,0.007\n2024-06-02,0.008")
    table = read(other, text(HEADER, *log("?,14,1000")), calc="Twice (mg/L) = 2 * [TN]")
    states = [
        find_period(table, "Apr 2024", column="TN (mg/L)", at_most=top, **MAX).state for top in (10, 15)
    ]
    assert states == [CANNOT_TELL, KEPT]
    assert find_period(table, "Apr 2024", column="Twice", at_most=20, **MAX).state is CANNOT_TELL


@pytest.mark.parametrize(("cells", "state"), [("200,1", State.BREACHED), ("200,", CANNOT_TELL), (",", KEPT)])
def test_a_sample_whose_formula_lacks_a_part_is_unknown(cells, state):
    """TKN is weekly, and NOx daily. With a TKN of 200, April's five samples average over 40."""
    rows = [
        f"{day},{'' if number % 7 else 4 + number % 3 / 10},{number % 5}.5" for number, day in enumerate(DAYS)
    ]
    rows[DAYS.index("2024-04-08")] = f"2024-04-08,{cells}"
    data, permit = text("Date,TKN (mg/L),NOx (mg/L)", *rows), {"calc": "TN (mg/L) = [TKN] + [NOx]"}
    assert [find_period(data, f"{m} 2024", permit=permit).state for m in ("Mar", "Apr")] == [KEPT, state]


def test_a_part_that_is_still_in_the_laboratory_raises_no_doubt():
    rows = [
        f"{day},{4 + number % 3 / 10},{number % 4 if number < 140 else ''}" for number, day in enumerate(DAYS)
    ]
    data = text("Date,TKN (mg/L),NOx (mg/L)", *rows[:143])
    may = find_period(data, "May 2024", on=None, permit={"calc": "TN (mg/L) = [TKN] + [NOx]"})
    assert may.state is State.ON_COURSE


def test_a_table_with_its_dates_along_a_row_loses_a_column():
    cells = [row.split(",") for row in [HEADER, *log("2024-04-99,14,1000")]]
    data = text(*map(",".join, zip(*cells, strict=True)))
    assert [find_period(data, f"{m} 2024", **MAX).state for m in ("Apr", "May")] == [CANNOT_TELL, KEPT]
