from datetime import date, time
from pathlib import Path

import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from clearwell.errors import ClearwellError, ClearwellWarning
from clearwell.records import Flag, read

SAMPLES = Path(__file__).parents[1] / "samples"


def test_a_stray_far_cell_is_refused_before_it_takes_the_memory(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD900000"] = "Date", 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(ClearwellError, match="farthest"):
        read(tmp_path / "far.xlsx")


def test_formulas_without_stored_values_are_named(workbook):
    path = workbook(Lab=[["Date", "COD", "Load"], ["2024-01-20", 3, "=B2*2"], ["2024-01-21", 4, "=B3*2"]])
    with pytest.warns(ClearwellWarning, match="2 formulas, first in cell C2"):
        assert read(path).column("Load").reported().flags.tolist() == [Flag.UNREADABLE] * 2


@pytest.mark.parametrize("day", [date(2025, 1, 13), 44208])
def test_a_workbook_may_count_from_1904(tmp_path, contents, day):
    book = openpyxl.Workbook()
    book.epoch = CALENDAR_MAC_1904
    for row in (["Date", "Time", "COD"], [day, time(8, 30), 200], [day, time(9, 30), 210]):
        book.active.append(row)
    book.save(tmp_path / "mac.xlsx")
    assert contents(read(tmp_path / "mac.xlsx"))["time"] == ["2025-01-13 08:30", "2025-01-13 09:30"]


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_a_failed_formula_is_an_unknown_result_and_no_empty_cell(kind):
    """The cells are 31, #DIV/0!, #N/A, #VALUE!, an empty one and 33, as LibreOffice saved them."""
    column = read(SAMPLES / f"errors.{kind}").column("COD")
    assert column.reported().flags.tolist() == [
        Flag.MEASURED,
        Flag.UNREADABLE,
        Flag.UNREADABLE,
        Flag.MEASURED,
    ]
    assert column.excused.tolist() == column.times[1:4].tolist()


def test_a_pasted_error_in_an_xls_file_is_refused():
    with pytest.raises(ClearwellError, match="pasted errors"):
        read(SAMPLES / "pasted-error.xls")
