import numpy as np
import pytest

from clearwell.errors import ClearwellError
from clearwell.records import FileConventions, Flag, read


def test_an_unreadable_cell_is_left_out_and_reported_with_its_place(text, contents):
    table = text(
        "Date,TP", "2024-01-01,31..5", "2024-01-02,1", "2024-01-03,46/5", "2024-01-04,2", "2024-01-05,3"
    )
    assert contents(table)["TP"] == [None, 1, None, 2, 3]
    assert 'row 2 "31..5", row 4 "46/5"' in " ".join(table.decisions)


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        (("1.234", "987,5"), {}, [1234, 987.5]),
        (("1.234", "987.5"), {}, [1.234, 987.5]),
        (("1,234", "987.5"), {}, [1234, 987.5]),
        (("1,234",), {}, [1.234]),
        (("1,234",), {"separator": ","}, [1234]),
        (("1.234",), {"conventions": FileConventions(decimal=",")}, [1234]),
        (("1.234",), {"conventions": FileConventions(decimal=".")}, [1.234]),
        (("1.234",), {"conventions": FileConventions(decimal=","), "separator": ","}, [1.234]),
        (("1.234", "0.5"), {"conventions": FileConventions(decimal=",")}, [1.234, 0.5]),
        (("1.5", "2.5", "3,5", "1,234"), {}, [1.5, 2.5, 3.5, np.nan]),
        (("5 mg/L", "6mg/l", "7 µg/L"), {}, [5, 6, np.nan]),
        (("1,001.00", "3 001.00"), {}, [1001, 3001]),
        (("ON", "off"), {}, [1, 0]),
    ],
)
def test_the_column_settles_its_marks(column, cells, options, values):
    np.testing.assert_array_equal(column(*cells, **options).values, values)


def test_a_mark_that_nothing_settles_is_an_error(column):
    with pytest.raises(ClearwellError, match="decimal mark or a thousands mark"):
        column("1.234")


def test_a_workbooks_number_keeps_its_point_beside_text_with_commas(workbook, contents):
    rows = [["2024-01-01", "12,5", "26.003"], ["2024-01-02", 1.234, "25.900,5"], ["2024-01-03", "2,5", "900"]]
    found = contents(read(workbook(Lab=[["Date", "TP", "Flow"], *rows])))
    assert (found["TP"], found["Flow"]) == ([12.5, 1.234, 2.5], [26003, 25900.5, 900])


def test_a_letter_after_a_few_numbers_is_no_unit(column):
    flagged, depths = column("20", "21 D", "22"), column("2 m", "3 m", "3 m", "4")
    np.testing.assert_equal((flagged.unit, flagged.values), ("", [20, np.nan, 22]))
    np.testing.assert_equal((depths.unit, depths.values), ("m", [2, 3, 3, 4]))


@pytest.mark.parametrize(
    ("status", "marks", "values"),
    [("Qualifier", "J U", [4, 2]), ("Validity", "1 0", [4, None]), ("OPCQuality", "192 0", [4, None])],
)
def test_a_status_is_read_by_the_convention_of_its_name(text, contents, status, marks, values):
    rows = (f"2024-01-2{k},BOD,4,{mark}" for k, mark in enumerate(marks.split()))
    assert contents(text(f"Date,Tag,Value,{status}", *rows))["BOD"] == values


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("Ammonia (mg/L)", "5.2 OFF 4.8", [5.2, None, 4.8]),
        ("Blower speed", "45 OFF 50", [45, 0, 50]),
        ("Flow", "45 OFF 50", [45, 0, 50]),
        ("DO probe", "ON OFF ON", [1, 0, 1]),
    ],
)
def test_an_analyser_that_is_off_does_not_read_zero(text, contents, name, cells, values):
    rows = (f"2024-01-2{k},{cell}" for k, cell in enumerate(cells.split()))
    assert contents(text(f"Date,{name}", *rows))[name] == values


def test_a_cell_may_spell_its_columns_unit_otherwise(text, contents):
    assert contents(text("Date,TN mg_per_l", "2024-01-20,12 mg/L"))["TN mg_per_l"] == [12]


@pytest.mark.parametrize("failure", ["#REF!", "#DIV/0!", "#NAME?", "Err:502", "inf", "-Infinity", "∞"])
def test_failed_calculations_are_unknown_results_even_where_they_are_most(text, failure):
    table = text("Date,COD", "2024-01-01,31.5", f"2024-01-02,{failure}", f"2024-01-03,{failure}")
    assert table.column("COD").reported().flags.tolist() == [Flag.MEASURED, Flag.UNREADABLE, Flag.UNREADABLE]
