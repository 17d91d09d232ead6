import pytest

from clearwell.records import Flag


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("COD,Flag,TP,Flag", "1,N,2,D", [1, None]),
        ("COD,TP,TP flag,COD flag", "1,2,N,C", [None, 2]),
        ("w01-Min,w01-Avg,w01-Flag,w02-Avg,w02-Flag", "1,2,M,3,N", [None, None, 3]),
        ("COD,Quality,TP,Quality", "1,192,2,192\n2024-01-21,1,24,2,216", [None, 2]),
        ("COD,TP,Status", "1,2,Bad", [None, None]),
        ("COD,Status,TP", "1,Bad,2", [None, 2]),
        ("COD,TP,Status", "1,2,Provisional", [1, 2]),
        ("COD,Dead probe", "1,Bad", [1, None]),
        ("COD,Odour", "1,good\n2024-01-21,1,bad", [1]),
        ("COD,Pump status", "1,0", [1, 0]),
        ("COD,Pump status", "1,OFF", [1, 0]),
        ("Qualifier,TP", "<,0.1", [0.05]),
    ],
)
def test_a_number_is_blanked_only_by_its_own_status(text, header, row, expected):
    assert list(text(f"Date,{header}", f"2024-01-20,{row}").to_polars().row(-1)[1:]) == expected


def test_a_reading_over_its_range_is_kept_as_a_lower_bound(text):
    column = text("Date,COD,状态", "2024-01-20,300,T").column("COD")
    assert (column.values[0], column.flags[0]) == (300, Flag.ABOVE)


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("StatusCode", "0", "2150694912"),
        ("StatusCode", "0", "2 150 694 912"),
        ("StatusCode", "0", "2.15E+09"),
        ("Status", "0", "-2144272384"),
        ("Quality", "0x00000000", "0x80310000"),
        ("Quality", "192", "0"),
        ("COD quality", "192", "-2147483136"),
        ("Quality", "262336", "24"),
        ("Quality Code", "200", "255"),
        ("dataintegrity", "192", "0"),
        ("Quality", "true", "false"),
        ("Quality", "1", "0"),
        ("Quality", "0", "1"),
        ("Validity", "Y", "N"),
        ("Valid", "T", "F"),
        ("Questionable", "False", "True"),
        ("Flag", "N", "Y"),
        ("Qualifier", "d", "R"),
        ("Flag", "N", "D"),
    ],
)
def test_each_convention_loses_its_bad_readings(text, contents, name, good, bad):
    rows = (f"2024-01-2{k},{k},{mark}" for k, mark in enumerate([good, bad, good]))
    assert list(contents(text(f"Date,COD,{name}", ",-,-", *rows)).values())[1:] == [[0, None, 2]]


def test_a_convention_is_settled_for_the_whole_column_and_not_for_each_tag(text, contents):
    table = text("Time,Tag,Value,Quality", "2024-01-20,A,1,192", "2024-01-20,B,2,0")
    assert contents(table) == {"time": ["2024-01-20"], "A": [1], "B": [None]}


@pytest.mark.parametrize("name", ["Pump status", "Status", "Rain flag", "Water quality"])
@pytest.mark.parametrize("states", [("1", "0"), ("true", "false")])
def test_a_switch_is_a_measurement(text, contents, name, states):
    found = contents(
        text(f"Date,Rain,{name}", *(f"2024-01-2{k},5,{state}" for k, state in enumerate(states)))
    )
    assert (found["Rain"], found[name]) == ([5, 5], [1, 0])


@pytest.mark.parametrize(
    ("name", "good", "failed", "second"),
    [
        ("Status", "Pass", "Fail", 30),
        ("TN status", "OK", "FAILED", 30),
        ("Flag", "", "Fail", 30),
        ("Quality", "Good", "Poor", 30),
        ("QC", "Pass", "Fail", None),
        ("Status", "Good", "Failed", None),
        ("Status", "OK", "Comm Fail", None),
    ],
)
def test_a_result_that_fails_its_limit_is_kept_and_a_failed_reading_is_not(
    text, contents, name, good, failed, second
):
    table = text(f"Date,TN,{name}", f"2024-01-20,8,{good}", f"2024-01-21,30,{failed}")
    assert contents(table)["TN"] == [8, second]
    assert (f'Numbers marked "{failed}" are kept' in " ".join(table.decisions)) == bool(second)
