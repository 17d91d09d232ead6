import pytest

import clearwell
from clearwell.errors import ClearwellError
from clearwell.records import Exclusion, Source, read
from clearwell.sensor import Sensor

LOG = ("Time,COD,TP", "2024-03-01 08:00,1,5", "2024-03-02 23:00,2,6", "2024-03-03 00:00,3,7")


def test_an_excluded_period_runs_to_the_end_of_its_last_day(text, contents):
    table = text(*LOG, exclude="2024-03-01T09:00..2024-03-02")
    assert contents(table) == {"time": ["2024-03-01 08:00", "2024-03-03"], "COD": [1, 3], "TP": [5, 7]}


def test_one_column_is_excluded_with_its_reason(text, contents):
    table = text(*LOG, exclude=["cod=2024-03-02..2024-03-03: probe fouled"])
    assert (contents(table)["COD"], contents(table)["TP"]) == ([1, None, None], [5, 6, 7])
    assert '"COD" is excluded for 2024-03-02..2024-03-03 (probe fouled): 2 readings' in table.decisions[-1]


@pytest.mark.parametrize(
    "typed", ["2024-03-01..2024-03-02", "A=B=2024-03-01 08:00..2024-03-02 09:30: 2 leaks"]
)
def test_an_exclusion_is_shown_as_it_is_typed(typed):
    assert str(Exclusion.parse(typed)) == typed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exclude": "March"}, "write FROM..TO"),
        ({"exclude": "2024-03-01..2024-03-02 9:30"}, "write FROM..TO"),
        ({"exclude": "2024-03-02..2024-03-01"}, "ends before it starts"),
        ({"exclude": "CODD=2024-03-01..2024-03-02"}, 'Did you mean "COD"'),
        ({"exclude": "2024-01-01..2024-12-31"}, "all its rows"),
        ({"same": "COD"}, "write OLD=NEW"),
        ({"same": "A=B"}, 'no column "B"'),
    ],
)
def test_a_mistaken_amendment_is_refused(text, options, message):
    with pytest.raises(ClearwellError, match=message):
        text(*LOG, **options)


def test_a_renamed_tag_is_one_column_in_the_new_unit(file, contents):
    old = file("a.csv", "Date,FIT1 (m3/h)", "2024-03-01,10")
    new = file("b.csv", "Date,Flow (m3/d)", "2024-03-02,250")
    table = read(old, new, same="fit1=flow")
    assert contents(table) == {"time": ["2024-03-01", "2024-03-02"], "Flow (m3/d)": [240, 250]}
    assert table.column("FIT1").name == "Flow (m3/d)"


def test_each_file_may_have_its_own_options(file, contents):
    a, b = file("a.csv", "Date,A", "03/04/2024,1"), file("b.csv", "Date,B", "03/04/2024,2")
    table = read(Source(a, day_first=True), b, day_first=False)
    assert contents(table) == {"time": ["2024-03-04", "2024-04-03"], "A": [None, 1], "B": [2, None]}


def test_a_sensor_keeps_its_amendments_and_converts_units(file, plant):
    flow = [100 + 7 * day % 23 for day in range(80)]
    table = plant(Flow=flow, COD=[2 * value + day % 3 for day, value in enumerate(flow)])
    amended = read(table, exclude="2024-01-05..2024-01-06: flood", same="Flow=Inflow (m3/d)")
    sensor = Sensor.from_bytes(clearwell.fit(amended, "COD", "Flow", model="linear").to_bytes())
    assert sensor.conventions == amended.conventions
    rows = [("Inflow (m3/d)", 120), ("Flow", 120), ("Inflow (m3/h)", 5)]
    predictions = {
        sensor.predict(file("n.csv", f"Date,{n}", f"2024-03-21,{v}"))["prediction"][0] for n, v in rows
    }
    assert len(predictions) == 1
    assert predictions.pop() == pytest.approx(241, abs=5)


@pytest.mark.parametrize("end", ["2024-03-10", "2024-03-10 00:00", "2024-03-10 08:30"])
def test_an_exclusion_is_shown_as_it_would_be_typed(end):
    assert str(Exclusion.parse(f"COD=2024-03-01..{end}: fouled")) == f"COD=2024-03-01..{end}: fouled"


@pytest.mark.parametrize("same", ["SS (mg/L)=AI204 (g/L)", "AI204 (g/L)=SS (mg/L)"])
def test_a_name_without_a_unit_has_the_one_that_its_renaming_gives(text, same):
    column = text("Date,AI204", "2024-01-01,2", "2024-01-02,3", same=same).column("SS")
    assert (column.unit, column.values[0]) in [("g/L", 2), ("mg/L", 2000)]
