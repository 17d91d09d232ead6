import subprocess
import sys
from datetime import date

import pytest

from clearwell.errors import ClearwellError
from clearwell.records import Loaded, read


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows of numbers"),
        ("Date,COD", "no rows of numbers"),
        ("Date,COD,TP\n2024-01-20,300,4,5\n2024-01-21,310,5,5", "more cells than the header's 3 in row 2"),
        ('Date,Note,COD\n2024-01-20,"wet,300\n2024-01-21,dry,310\n', "row 2 opens a quotation mark"),
        ("\x01\x02\x03" * 99, "not text"),
        ("PK\x03\x04 and no more", "cannot be opened as a workbook"),
        (",".join(f"c{k}" for k in range(2001)) + "\n" + "1," * 2001, "the limit is 2,000"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(text, content, message):
    with pytest.raises(ClearwellError, match=f"plant.csv: .*{message}"):
        text(content)


def test_notes_and_summary_sheets_are_left_out_unless_asked_for(workbook, contents):
    header = ["Date", "COD"]
    path = workbook(
        Limits=[["Substance", "Limit"], ["COD", 50]],
        Data=[header, [date(2024, 1, 1), 300], [date(2024, 1, 2), 310]],
        Summary=[header, [date(2024, 1, 1), 305]],
    )
    assert contents(read(path))["COD"] == [300, 310]
    assert contents(read(path, conventions=read(path, sheet="summary").conventions))["COD"] == [305]
    with pytest.raises(ClearwellError, match='no sheet "March"'):
        read(path, sheet="March")


def test_a_month_that_cannot_be_read_is_an_error_and_not_a_gap(workbook):
    path = workbook(Jan=[["Date", "COD"], [date(2024, 1, 1), 1]], Feb=[["Date", "COD"], ["first", 2]])
    with pytest.raises(ClearwellError, match='sheet "Feb"'):
        read(path)


def test_the_lock_file_of_an_open_workbook_is_passed_over(file):
    table = read(file("~$lab.xlsx", "\x05Maria"), file("lab.csv", "Date,COD", "2024-01-20,3"))
    assert table.names == ["COD"]
    assert "~$lab.xlsx" in " ".join(table.decisions)


@pytest.mark.parametrize(("start", "kind"), [(b"\x89PNG\r\n", "a picture"), (b"%PDF-1.7", "a PDF")])
def test_a_picture_or_a_document_is_called_one(start, kind):
    with pytest.raises(ClearwellError, match=f"it is {kind}"):
        read(Loaded("lab", start + bytes(range(256))))


def test_a_small_csv_loads_no_library_that_it_does_not_need(tmp_path):
    path = tmp_path / "lab.csv"
    path.write_text("Date,Temperature (°C)\n2024-01-20,12.5\n2024-01-21,13\n", "utf-8")
    script = "import sys, clearwell; clearwell.read(sys.argv[1]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=True)
    assert not {"fastexcel", "matplotlib", "numba", "pint", "scipy"} & set(done.stdout.split())
