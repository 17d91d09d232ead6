"""The month's return, as a spreadsheet program reads it."""

from datetime import datetime

import openpyxl
import pytest

from clearwell import ClearwellError
from clearwell.permits import write_return
from clearwell.records import read
from tests.permits.rig import FLOW, HOUR, TN, sheet

MEAN = {"column": "TN", "period": "month", "statistic": "mean"}
PERMIT = {
    "name": "Riverside",
    "limit": [
        MEAN | {"name": "=Mean", "at_most": 8},
        {"name": "Each", "column": "TN", "period": "sample", "at_most": 12},
        MEAN | {"name": "Week", "period": "week", "at_most": 20},
        MEAN
        | {"name": "Cap", "period": "year", "statistic": "total", "flow": "Flow", "unit": "t", "at_most": 9},
        MEAN | {"name": "Chlorine", "column": "Cl2", "statistic": "min", "at_least": 0.2},
        MEAN | {"name": "Zinc <b>", "column": "Zinc"},
    ],
}


def plant():
    """January to April. February has a high result, a non-detect and a missed day."""
    nitrogen, chlorine = ["6"] * 121, ["1"] * 121
    nitrogen[33:36] = "14", "<4", None
    nitrogen[60:], chlorine[40] = ["100"] * 61, "ND"
    zinc = [0.5 if day % 7 == 0 else None for day in range(121)]
    return sheet({TN: nitrogen, FLOW: [2000] * 121, "Cl2 (mg/L)": chlorine, "Zinc (mg/L)": zinc})


def read_sheets(folder):
    """Each sheet's rows, without the empty cells at their ends."""
    book = openpyxl.load_workbook(folder / "return.xlsx")
    assert all(cell.data_type != "f" for each in book for row in each for cell in row)
    rows = {each.title: [list(row) for row in each.values] for each in book}
    return {
        title: [[cell for cell in row if cell is not None] for row in each] for title, each in rows.items()
    }


def find_rows(rows, first):
    return [row[1:] for row in rows if row[:1] == [first]]


@pytest.fixture(scope="module")
def february(tmp_path_factory):
    folder = tmp_path_factory.mktemp("return")
    write_return(PERMIT, read(plant(), exclude="Zinc=2024-04-01..2024-04-02: spilt"), "2024-02", folder)
    return read_sheets(folder), (folder / "return.html").read_text("utf-8")


def test_each_limit_has_its_figure_and_state(february):
    limits = february[0]["Limits"]
    assert limits[1] == ["Of 5 limits: 1 breached, 1 that cannot be judged, 1 still open, 2 kept."]
    assert find_rows(limits, "=Mean")[0][1:] == ["Feb 2024", pytest.approx(172 / 28), 28, 0.96, "Kept"]
    assert find_rows(limits, "Each")[0][1:] == ["Worst of 28", 14, 28, 0.96, "Breached"]
    assert [row[1][-5:] for row in find_rows(limits, "Week")] == ["02-04", "02-11", "02-18", "02-25"]
    assert find_rows(limits, "Zinc <b>")[0][-1] == "Reported"
    assert find_rows(february[0]["Exceedances"], "Each") == [["at most 12 mg/L", "2024-02-03", 1, 14]]
    assert "write ND with its detection limit" in find_rows(february[0]["Cannot tell"], "Chlorine")[0][1]


def test_a_years_total_stops_at_the_months_end(february):
    (cap,) = find_rows(february[0]["Limits"], "Cap")
    assert cap[1:3] == ["2024, to 2024-02-29", pytest.approx(60 * (31 * 6 + 172) / 59 * 2 / 1000)]


def test_each_parameter_has_its_days_its_summary_and_its_substitutions(february):
    sheets = february[0]
    assert find_rows(sheets["Parameters"], "TN") == [
        ["mg/L", 28, 28, 0.96, "<4", pytest.approx(172 / 28), 14]
    ]
    assert find_rows(sheets["Loads"], "Zinc") == [["t/d", 0.001, 0.001, 0.001, pytest.approx(0.029), "t"]]
    days = [row for row in sheets["Daily values"] if row and isinstance(row[0], datetime)]
    assert (len(days), days[2][1:3], days[3][1], days[9][3]) == (29, [14, 0.028], "<4", "ND")
    assert find_rows(sheets["Substitutions and omissions"], TN) == [
        ["2024-02-04", 1, "not detected, counted as half the detection limit"],
        ["2024-02-05", "no result, though one is usual"],
    ]
    assert "spilt" in sheets["Left out of the files"][-1][0]


def test_the_page_says_when_it_was_made_and_can_be_signed(february):
    page = february[1]
    assert all(words in page for words in (f"Made on {datetime.now().year}", "Signature", "Zinc &lt;b&gt;"))
    assert "Provisional" not in page


@pytest.mark.parametrize("count", [31, 33])
def test_a_limit_on_each_sample_is_not_kept_by_taking_few_or_none(count, tmp_path):
    permit = {"limit": PERMIT["limit"][1]}
    monthly = write_return(permit, sheet([6] * count), "2024-02", tmp_path, on="2024-06-01")
    assert monthly.headline == "Of 1 limit: 1 that cannot be judged."


@pytest.mark.parametrize("period", ["day", "week", "7d"])
@pytest.mark.parametrize("first", [50, 121])
def test_the_days_before_a_columns_first_result_are_not_kept(period, first, tmp_path):
    data = sheet({TN: [None] * first + [6] * (121 - first), FLOW: [2000] * 121})
    limit = MEAN | {"name": "x", "period": period, "at_most": 8}
    assert write_return({"limit": limit}, data, "2024-02", tmp_path).headline.endswith(
        "1 that cannot be judged."
    )


def test_a_probes_exceedances_share_a_row_for_each_day(tmp_path):
    values = [20 + hour / 100 if 30 <= hour < 40 else 5 + hour % 7 / 10 for hour in range(72)]
    monthly = write_return({"limit": PERMIT["limit"][1]}, sheet(values, step=HOUR), "2024-01", tmp_path)
    (row,) = find_rows(read_sheets(tmp_path)["Exceedances"], "Each")
    assert row[1:] == ["2024-01-02 06:00 to 15:00", 10, pytest.approx(20.39)]
    assert monthly.cautions[0].startswith("Provisional")


@pytest.mark.parametrize(
    ("month", "message"),
    [
        ("March", "Write it as 2025-03"),
        ("2024-13", "not a month"),
        ("2024-06", "yet"),
        ("2023-12", "no result"),
    ],
)
def test_a_month_without_a_return_is_refused(month, message, tmp_path):
    with pytest.raises(ClearwellError, match=message):
        write_return(PERMIT, plant(), month, tmp_path)
