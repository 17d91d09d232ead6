"""A limit is kept only with proof, which ordinary records give."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from clearwell.permits.standing import State
from clearwell.records import Flag, Reported, Table, read
from clearwell.timeutils import DAY
from tests.permits.rig import FLOW, HOUR, TN, find_period, sheet, text, wander

KEPT, CANNOT_TELL, BREACHED = State.KEPT, State.UNKNOWN, State.BREACHED
APRIL = 91  # days of 2024 before it
MAX, LOAD = {"statistic": "max"}, {"flow": "Flow", "unit": "kg/d"}
TOTAL = {"flow": "Flow", "statistic": "total", "unit": "kg"}
STOPS = {"permit": {"intermittent": True}}
FLOOR = {"statistic": "min", "at_most": None, "at_least": 2}


def daily(changes=(), days=range(7)):
    """January to May, about 7, with `changes` by the day of April."""
    cells = [f"{7 + day % 3 / 10}" if day % 7 in days else None for day in range(152)]
    for day, cell in dict(changes).items():
        cells[APRIL + day - 1] = cell
    return cells


def hourly(hours, cell, mean=7):
    """Thirty days, with `cell` in those `hours` of the 20th."""
    values = wander(720, 0.5, mean / 50, mean).tolist()
    return [cell if row - 19 * 24 in hours else value for row, value in enumerate(values)]


@pytest.mark.parametrize(
    ("cells", "limit", "state", "note"),
    [
        (daily(days=[0]), {}, KEPT, ""),
        (daily(days=[0]), MAX, KEPT, ""),
        (daily(days=range(5)), MAX, KEPT, ""),
        (daily({8: None, 9: "7"}, days=[0]), MAX, KEPT, ""),  # after a holiday
        ([7 if day % 14 == 7 else None for day in range(152)], MAX, KEPT, ""),
        ([7 if day % 30 == 5 else None for day in range(152)], MAX, KEPT, ""),
        ([7 if day % 11 == 1 else None for day in range(152)], {}, KEPT, ""),
        ([7 if day - APRIL in (0, 29) else None for day in range(152)], {}, CANNOT_TELL, "usual results"),
        (daily({9: "<0.5", 10: "ND"}), MAX, KEPT, "below the detection limit"),
        (daily({9: "<12"}), {}, KEPT, "counted as half"),
        (daily({9: "<12"}), MAX, CANNOT_TELL, "lower detection limit"),
        (daily({9: "ND"}), FLOOR, CANNOT_TELL, "write ND with its detection limit"),
        (daily({9: "<2"}), FLOOR, BREACHED, "1 result beyond the limit"),
        (daily({9: ">8"}), {}, CANNOT_TELL, "diluted"),
        (daily({9: ">800"}), {}, BREACHED, "over range"),
        (daily({9: "see note"}), {}, CANNOT_TELL, "correct the unreadable"),
        (daily({9: "see note"}), MAX | {"may_fail": 1}, KEPT, "unreadable"),
        (daily({9: "####"}), {}, CANNOT_TELL, "correct the unreadable"),
        (daily({9: "-999"}), {}, KEPT, "impossible"),
        (daily({9: "-999"}), MAX, CANNOT_TELL, "correct or withdraw"),
        (daily(dict.fromkeys(range(1, 8))), {}, KEPT, ""),
        (daily(dict.fromkeys(range(1, 9))), {}, CANNOT_TELL, "73% of the usual results, where 75%"),
        (daily(dict.fromkeys(range(1, 9))), {"complete": "70%"}, KEPT, ""),
        (daily(dict.fromkeys(range(3, 31))), {"complete": 2}, KEPT, ""),
        (daily(days=[0]), {"complete": 6}, CANNOT_TELL, "Results: 5, where 6 are needed"),
        (daily(dict.fromkeys(range(-89, 29))), {}, CANNOT_TELL, "usual results"),  # after a long outage
        (daily({9: None}), MAX, CANNOT_TELL, "add the missing results"),
        (daily({9: None}), MAX | {"complete": "75%"}, CANNOT_TELL, "add the missing results"),
        (daily({9: "-999"}), MAX | {"complete": "75%"}, CANNOT_TELL, "correct or withdraw"),
        (daily({9: None}), MAX | {"complete": 4}, KEPT, ""),
        (
            daily(dict.fromkeys(range(1, 9), "<12")),
            {"statistic": "95%"},
            CANNOT_TELL,
            "lower detection limit",
        ),
        (daily({9: None}), MAX | {"may_fail": 1}, KEPT, ""),
    ],
)
def test_a_month_of_laboratory_results(cells, limit, state, note):
    period = find_period(sheet(cells), "Apr 2024", **limit)
    assert period.state is state
    assert note in period.note if note else not period.note


def test_a_day_on_which_the_plant_never_samples_is_not_in_doubt():
    data = sheet(daily({9: None}, days=range(5)))
    states = [find_period(data, f"2024-04-0{day}", period="day").state for day in (7, 8, 9)]
    assert states == [State.NONE_DUE, KEPT, CANNOT_TELL]


@pytest.mark.parametrize(
    ("hours", "cell", "limit", "state"),
    [
        (range(9, 11), None, {}, KEPT),
        (range(9, 11), None, MAX, KEPT),
        (range(9, 15), None, {}, KEPT),
        (range(9, 15), None, MAX, CANNOT_TELL),
        (range(6, 24), None, {}, CANNOT_TELL),
        (range(6, 24), 0, {}, CANNOT_TELL),
        (range(6, 24), 7.123, {}, CANNOT_TELL),
        (range(9, 10), 0, MAX, CANNOT_TELL),
        (range(9, 10), 0, {"at_most": 6.9}, BREACHED),
    ],
)
def test_a_probes_day(hours, cell, limit, state):
    data = sheet(hourly(hours, cell), step=HOUR)
    assert find_period(data, "2024-01-20", period="day", **limit).state is state


def test_zero_chlorine_counts():
    data = sheet({"Chlorine": hourly(range(9, 20), 0)}, step=HOUR)
    assert find_period(data, "2024-01-20", period="day", column="Chlorine", **FLOOR).state is BREACHED


@pytest.mark.parametrize(("ceiling", "summer", "winter"), [(5, CANNOT_TELL, CANNOT_TELL), (8, KEPT, KEPT)])
def test_a_dead_thermometer_chooses_no_limit(ceiling, summer, winter):
    data = sheet({TN: hourly((), None), "Temperature": hourly(range(24), 0, mean=24)}, step=HOUR)
    for sign, state in ((">", summer), ("<=", winter)):
        limit = {"period": "day", "when": f"Temperature {sign} 12", "at_most": ceiling}
        assert find_period(data, "2024-01-20", **limit).state is state


def test_a_thermometer_that_is_read_once_a_day_may_be_dead_too():
    data = sheet({TN: daily(), "Temperature": [0 if day == 19 else 24 + day % 5 / 10 for day in range(152)]})
    period = find_period(data, "2024-01-20", period="day", when="Temperature > 12", at_most=5)
    assert (period.state, "give Temperature for that day" in period.note) == (CANNOT_TELL, True)


@pytest.mark.parametrize(
    ("result", "limit", "state"),
    [
        ("7", LOAD, CANNOT_TELL),
        ("7", LOAD | MAX, CANNOT_TELL),
        ("7", LOAD | {"at_most": 6}, BREACHED),  # even with no flow at all
        ("9", {"flow": "Flow", "statistic": "flow-weighted-mean"}, KEPT),  # at any flow
        ("11", {"flow": "Flow", "statistic": "flow-weighted-mean"}, CANNOT_TELL),
    ],
)
def test_a_missing_flow_may_have_been_any(result, limit, state):
    flows = [None if day == APRIL + 8 else 1000 for day in range(152)]
    assert find_period(sheet({TN: daily({9: result}), FLOW: flows}), "Apr 2024", **limit).state is state


@pytest.mark.parametrize(
    ("cells", "dry", "limit", "state"),
    [
        (daily({9: "200"}), [9], LOAD, CANNOT_TELL),
        (daily({9: "200"}), [9], LOAD | MAX, CANNOT_TELL),
        (daily({9: "200"}), [9], {"flow": "Flow", "statistic": "flow-weighted-mean"}, CANNOT_TELL),
        (daily({9: "200"}), [2, 9, 16, 23], LOAD, CANNOT_TELL),
        (daily({9: None}), [9], LOAD | MAX, KEPT),
        # Mondays' samples give 7.1 kg/d or so: 213 kg in 30 days, and 185 kg in 26.
        (daily(days=[0]), [9, 10, 11, 12], TOTAL | {"at_most": 200}, CANNOT_TELL),
        (daily(days=[0]), [9, 10, 11, 12], TOTAL | {"at_most": 220}, KEPT),
        (daily(days=[0]), [9, 10, 11, 12], TOTAL | {"at_most": 180}, BREACHED),
        (daily(days=[0]), [7, 14, 21, 28], TOTAL | {"at_most": 200}, CANNOT_TELL),  # the meter often fails
        (daily(days=[0]), [7, 14, 21, 28], TOTAL | {"at_most": 200} | STOPS, KEPT),  # it is shut on Sundays
        (daily({9: "200"}), [2, 9, 16, 23], LOAD | STOPS, CANNOT_TELL),
        (daily({15: None}, days=[0]), range(12, 20), TOTAL | {"at_most": 170}, KEPT),
    ],
)
def test_a_flow_of_zero_is_believed_only_where_the_sampling_bears_it_out(cells, dry, limit, state):
    flows = [0 if day - APRIL + 1 in dry else 1000 for day in range(152)]
    period = find_period(sheet({TN: cells, FLOW: flows}), "Apr 2024", **limit)
    assert period.state is state
    assert ("correct the flow" in period.note) == (state is CANNOT_TELL)


@pytest.mark.parametrize("dry", [[19], [5, 12, 19, 26], range(2, 30)])
def test_a_probe_stands_in_still_water_only_where_the_plant_is_said_to_stop(dry):
    flows = [0 if hour // 24 in dry else 1000 for hour in range(744)]
    data = sheet({TN: wander(744, 0.5, 0.1, 7), FLOW: flows}, step=HOUR)
    assert [find_period(data, "Jan 2024", **LOAD, **said).state for said in ({}, STOPS)] == [
        CANNOT_TELL,
        KEPT,
    ]


def test_a_logger_that_writes_zeros_for_four_weeks_shows_no_pause():
    values = wander(1440, 0.5, 0.1, 7)
    values[750:1430] = 0
    data = sheet({TN: values, FLOW: np.where(values, 1000, 0)}, step=HOUR)
    assert find_period(data, "Feb 2024", **TOTAL, at_most=100).state is CANNOT_TELL


@pytest.mark.parametrize(
    ("frozen", "thawed", "state"), [(7.123, 7, KEPT), (31.23, 40, CANNOT_TELL), (7.123, 40, CANNOT_TELL)]
)
def test_a_frozen_probe_hides_no_upset_that_it_showed_before_or_after(frozen, thawed, state):
    """Five days of 31 or more among 26 of 7 make over 10."""
    values = wander(744, 0.5, 0.1, 7)
    values[480:600], values[600] = frozen, thawed
    period = find_period(sheet({TN: values}, step=HOUR), "Jan 2024")
    assert (period.state, "frozen" in period.note, period.value < 8) == (state, True, True)


@pytest.mark.parametrize(
    ("day", "hours", "timezone", "mass"),
    [
        ("2024-10-27", [0, 1, 2, *range(2, 24)], "Europe/Madrid", 25),
        ("2024-10-27", [0, 1, 2, *range(2, 24)], None, 25),
        ("2024-10-27", range(24), "Europe/Madrid", 25),
        ("2024-03-31", [0, 1, *range(3, 24)], "Europe/Madrid", 23),
        ("2024-10-26", [*range(24)] * 2, None, 24),
    ],
)
def test_a_load_counts_the_hours_that_its_day_had(day, hours, timezone, mass):
    """10 mg/L in 100 m3/h is a kilogram an hour."""
    rows = text("Time,TN (mg/L),Flow (m3/h)", *(f"{day} {hour:02}:00,10,100" for hour in sorted(hours)))
    period = find_period(read(rows, timezone=timezone), day, period="day", **LOAD)
    assert period.value == pytest.approx(mass)


@pytest.mark.parametrize(
    ("top", "ceiling", "state"), [(20.47, 10, CANNOT_TELL), (20, 10, CANNOT_TELL), (20, 8, BREACHED)]
)
def test_an_analyser_at_the_top_of_its_range_read_at_least_that(top, ceiling, state):
    """Five days of 20 among 26 of 7 make 9.1."""
    values = wander(744, 0.5, 0.1, 7)
    values[480:600] = top
    assert find_period(sheet({TN: values}, step=HOUR), "Jan 2024", at_most=ceiling).state is state


@pytest.mark.parametrize(
    ("days", "hours", "ceiling", "state"),
    [
        ([19], 21, 20, CANNOT_TELL),
        ([19], 3, 16, CANNOT_TELL),  # 14.7 kg were measured, and it may have been 16.8
        ([19], 3, 17, KEPT),
        ([19], 3, 14, BREACHED),
        (range(31), 21, 3, CANNOT_TELL),
    ],
)
def test_a_flow_that_should_not_stop_may_have_run_on_while_its_meter_read_zero(days, hours, ceiling, state):
    flows = [0 if hour // 24 in days and hour % 24 < hours else 100 for hour in range(744)]
    data = sheet({TN: wander(744, 0.5, 0.01, 7), "Flow (m3/h)": flows}, step=HOUR)
    assert find_period(data, "2024-01-20", period="day", at_most=ceiling, **LOAD).state is state
    if state is CANNOT_TELL:
        assert find_period(data, "2024-01-20", period="day", at_most=ceiling, **LOAD, **STOPS).state is KEPT


@pytest.mark.parametrize(("cell", "state"), [("200", CANNOT_TELL), ("0", KEPT), (None, KEPT)])
def test_a_calculated_load_is_unknown_where_a_sample_was_taken_of_no_flow(cell, state):
    data = sheet({TN: daily({9: cell}), FLOW: [0 if day == APRIL + 8 else 1000 for day in range(152)]})
    permit = {"calc": "Load (kg/d) = [TN] * [Flow]"}
    assert find_period(data, "Apr 2024", column="Load", permit=permit).state is state


@pytest.mark.parametrize(
    ("dry", "ceiling", "state"),
    [
        ([9, 10, 11], 950, CANNOT_TELL),
        ([9, 10, 11], 1010, KEPT),
        ([9, 10, 11], 890, BREACHED),
        ([7, 14, 21], 950, CANNOT_TELL),
    ],
)
def test_a_meters_zeros_keep_no_limit_on_the_flow(dry, ceiling, state):
    flows = [0 if day - APRIL + 1 in dry else 1000 + day % 3 for day in range(152)]
    assert find_period(sheet({FLOW: flows}), "Apr 2024", column="Flow", at_most=ceiling).state is state


def test_a_count_of_results_is_no_excuse_for_the_influents():
    data = sheet({TN: daily(), "In (mg/L)": [None if day > APRIL else 90 + day % 5 for day in range(152)]})
    limit = {"removal_from": "In", "at_most": None, "at_least": 85}
    states = [find_period(data, "Apr 2024", complete=count, **limit).state for count in (1, 4)]
    assert states == [KEPT, CANNOT_TELL]


def test_a_dead_reading_may_have_been_the_highest_load():
    data = sheet({TN: hourly(range(9, 10), 0), FLOW: [1000] * 720}, step=HOUR)
    assert find_period(data, "2024-01-20", period="day", **LOAD).state is KEPT
    assert find_period(data, "2024-01-20", period="day", **LOAD | MAX).state is CANNOT_TELL


def spoil(cod, damage):
    """A table of daily results, of which some are blanked, censored or killed."""
    numbers, flags, kept = cod.copy(), np.zeros(len(cod), np.uint8), np.ones(len(cod), bool)
    for day, (how, factor) in damage.items():
        row = APRIL + day
        kept[row] = how != "blank"
        numbers[row], flags[row] = {
            "below": (cod[row] * factor, Flag.BELOW),
            "above": (cod[row] / factor, Flag.ABOVE),
            "unreadable": (np.nan, Flag.UNREADABLE),
        }.get(how, (0, Flag.MEASURED))
    reported = Reported((19723 + np.arange(len(cod))) * DAY, numbers, flags, np.ones(len(cod), bool))
    return Table((reported.select(kept).to_column("COD", "mg/L"),))


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    limit=st.sampled_from(
        [
            MAX | {"at_most": 60},
            MAX | {"at_most": 60, "may_fail": 1},
            MAX | {"at_most": 60, "may_fail": "5%"},
            {"statistic": "min", "at_most": None, "at_least": 30},
            *(
                {"statistic": name, "at_most": 42, "non_detects": "limit"}
                for name in ("mean", "geometric-mean", "95%")
            ),
        ]
    ),
    upsets=st.dictionaries(st.integers(0, 29), st.sampled_from([20, 200, 500]), min_size=2, max_size=4),
    how=st.sampled_from(["blank", "below", "above", "unreadable", "dead"]),
    others=st.dictionaries(
        st.integers(0, 29),
        st.tuples(st.sampled_from(["blank", "below", "above", "unreadable", "dead"]), st.floats(1.01, 5)),
        max_size=9,
    ),
)
def test_spoiling_a_breached_periods_results_never_proves_it_kept(limit, upsets, how, others):
    cod = wander(152, 0.3, 1, 40)
    cod[[APRIL + day for day in upsets]] = list(upsets.values())
    assume(find_period(spoil(cod, {}), "Apr 2024", column="COD", **limit).state is BREACHED)
    damage = dict.fromkeys(upsets, (how, 4.0)) | others
    if find_period(spoil(cod, damage), "Apr 2024", column="COD", **limit).state is KEPT:
        missing = sum(how in ("blank", "dead") for how, _ in damage.values())
        assert limit["statistic"] not in ("max", "min")
        assert 0 < missing <= 30 / 4
