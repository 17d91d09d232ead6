"""What a value means beside those that are stored. Each case is worked out from the rules in the manual."""

from dataclasses import replace
from pathlib import PurePath

import pytest

from clearwell.live.record import changes, regroup
from clearwell.live.record.merging import Sender, find_open, name_file
from clearwell.live.record.messages import Scope, receive
from clearwell.live.record.record import Record
from clearwell.live.record.rows import spell_value
from clearwell.live.record.tables import list_rows, store_table
from clearwell.live.record.tags import Tag, Use
from clearwell.live.storage.database import Database
from clearwell.records import Loaded, read
from clearwell.timeutils import format_time
from tests.live import rig

PLANT = Scope(timezone="Europe/Madrid")
ANN = Sender("Ann", by_hand=True, corrects=True)


@pytest.fixture
def record(tmp_path):
    database = Database(tmp_path, {})
    yield Record(database, rig.Clock(), PLANT.timezone)
    database.close()


def sheet(text, name="TN"):
    """From "1=16 1=10 2T08:00=": days of March 2025, with their cells."""
    cells = [cell.split("=") for cell in text.split()]
    lines = [
        f"2025-03-{when.partition('T')[0]:0>2} {when.partition('T')[2]},{value},1" for when, value in cells
    ]
    content = "\n".join([f"Sampled,{name},Other", *lines]).replace("_", " ")
    return read(Loaded("lab.csv", content.encode()), timezone=PLANT.timezone)


def play(record, steps):
    """Each step is who says it, and what."""
    read_before = set()
    for step in steps.split("; "):
        who, text = step.split(": ")
        sender = {
            "Ann": ANN,
            "api": Sender("API"),
            "old": Sender("API", old=True),
            "upload": Sender("Upload"),
        }.get(who, replace(name_file(PurePath(who)), watched=True, repeats=who in read_before))
        read_before.add(who)
        with record.editing(sender) as edit:
            if text == "undo":
                changes.undo(edit, record.changes.list_newest(1)[0].id)
            elif text.startswith("second "):
                match = record.tags.require("TN")
                edit.add_samples(match.tag, list_rows(sheet(text.removeprefix("second ")).columns[0], match))
            elif text == "withdraw":
                tag = record.tags.require("TN").tag
                edit.withdraw(tag, record.read_newest_rows(tag, 9)[:1])
            else:
                store_table(edit, sheet(text), PLANT, origin="lab")
    return " ".join(edit.faults)


def held(record, name="TN"):
    results = record.read(record.tags.require(name).tag)
    times = [format_time(time)[8:].lstrip("0").replace(" ", "T") for time in results.times]
    return " ".join(map("=".join, zip(times, map(spell_value, results.numbers, results.flags), strict=True)))


@pytest.mark.parametrize(
    ("steps", "wanted", "questions"),
    [
        ("upload: 1=16 1=10", "1=16 1=10", 0),
        ("upload: 1=4 1=4; upload: 1=4 1=4", "1=4 1=4", 0),
        ("api: 1=16; upload: 1=16 1=10", "1=16 1=10", 0),
        ("upload: 1=16 1=10; upload: 1=12 1=10", "1=10 1=12", 0),
        ("upload: 1=16 1=10; api: 1=10", "1=16 1=10", 0),
        ("upload: 1=16 1=10; api: 1=12", "1=16 1=10 1=12", 1),
        ("api: 1=16; upload: 1=<2", "1=<2", 0),
        ("api: 1=16; api: 1=12; api: 1=16", "1=16", 0),
        # With and without a time of day
        ("api: 1=16; upload: 1T08:00=16", "1T08:00=16", 0),
        ("api: 1T08:00=16; upload: 1=16", "1T08:00=16", 0),
        ("api: 1=16; upload: 1T08:00=16 1T15:00=16", "1T08:00=16 1T15:00=16", 0),
        ("api: 1=16; upload: 1T08:00=16; api: 1T08:00=12", "1T08:00=12", 0),
        ("api: 1=16; api: 1T08:00=12", "1=16 1T08:00=12", 1),
        ("api: 1T08:00=12; upload: 1=16; upload: 1=12", "1T08:00=12", 0),
        ("api: 1=16; Ann: 1T08:00=12", "1T08:00=12", 0),
        ("api: 1=16 2=5; api: 2T00:30=16", "1=16 2=5 2T00:30=16", 1),
        # A person's word
        ("api: 1=900; Ann: 1=90; api: 1=900", "1=90", 0),
        ("api: 1=900; Ann: 1=90; upload: 1T08:00=900", "1=90", 0),
        ("api: 1=900; Ann: 1=90; api: 1=95", "1=95", 0),
        ("api: 1=900; Ann: 1=90; api: 1=95; api: 1=900", "1=900", 0),
        ("lab: 1=8 2=16 3=6 4=5; lab: 1=8 2=#N/A 3=pending 4=5", "1=8 2=16 3=6 4=5", 0),
        ("lab: 1=8 2=16; lab: 1=8 2=#REF!", "1=8 2=16 2=unreadable", 1),
        ("lab: 1=8 2=16; lab: 1=#REF! 2=#REF!; lab: 1=8 2=16", "1=8 2=16", 0),
        ("lab: 1=16; Ann: 1=9; lab: 1=9; lab: 1=16", "1=16", 0),
        ("lab-0302: 1=7 2=8; api: 1=17; lab-0303: 1=7 2=8 3=9", "1=17 2=8 3=9", 0),
        ("lab-0302: 1=7; lab-0303: 1=17; lab-0304: 1=7", "1=7", 0),
        ("lab: 1=16 1=10 2=8; lab: 1=10 2=8 3=9", "1=16 1=10 2=8 3=9", 0),
        ("lab: 1=8 2=9 14=4; lab: 1=8 2=9 4=4", "1=8 2=9 4=4", 0),
        ("api: 1=1 2=2 3=3 4=4 5=5; upload: 1=6 2=7 3=8 4=9 5=10", "1=6 2=7 3=8 4=9 5=10", 0),
        ("lab: 1=900; Ann: 1=90; lab: 1=900 1=7", "1=90 1=7", 0),
        ("lab: 1=16 1=10; Ann: withdraw; lab: 1=16 1=11; lab: 1=16 1=11", "1=11", 0),
        ("api: 1=16; Ann: withdraw; Ann: 1=16", "1=16", 0),
        ("api: 1=16; api: 1=12; Ann: undo; api: 1=12", "1=16", 0),
        ("api: 2=5; Ann: 1=300; Ann: undo; lab: 1=300", "1=300 2=5", 0),
        ("api: 1=16; api: withdraw; old: 1=16 2=5", "2=5", 0),
        # Watched files
        ("lab: 1=16; api: 1=12; lab: 1=16 2=5", "1=12 2=5", 0),
        ("monday: 1=16; tuesday: 1=12; monday: 1=16; wednesday: 1=16", "1=16", 0),
        ("lab: 1=16 2=5; lab: 1= 2=5", "2=5", 0),
        ("lab: 1=16 2=5; lab: 1= 2=5; lab: 1=16 2=5", "1=16 2=5", 0),
        ("lab: 1=16 2=5; lab: 1= 2=5; Ann: undo; lab: 1= 2=5 3=1", "1=16 2=5 3=1", 0),
        ("lab: 1=16 1=10; lab: 1=16 1=11; Ann: undo; lab: 1=16 1=11 2=1", "1=16 1=10 2=1", 0),
        ("lab: 1=16 2=5; Ann: second 1=10; lab: 1= 2=5; lab: 1=16 2=5", "1=10 1=16 2=5", 1),
        ("lab: 1=16 2=5; Ann: second 1=10; lab: 1=17 2=5", "1=10 1=17 2=5", 0),
        ("api: 1=16; lab: 1= 2=5", "1=16 2=5", 0),
        ("lab: 1=3 2=16 3=5; lab: 1=3 3=5; lab: 3=5", "1=3 2=16 3=5", 0),
        ("lab: 1=3 2=16 4=5; lab: 1=3 3=16 4=5", "1=3 3=16 4=5", 0),
        ("lab: 1=16 2=5 3=5; lab: 1=16_(confirmed) 2=5 3=5", "1=16 2=5 3=5", 0),
        ("lab: 1=16 2=5 3=6; lab: 1=see_note 2=5 3=6", "1=16 1=unreadable 2=5 3=6", 1),
        ("lab: 1=16 2=5 3=6; lab: 1=see_note 2=5 3=6; lab: 1=16 2=5 3=6", "1=16 2=5 3=6", 0),
        ("lab: 1=see_note 2=5 3=6; api: 1=16; lab: 1=see_note 2=5 3=6", "1=16 2=5 3=6", 0),
        # The clocks go forward at 02:00 on the 30th, and a logger's may not.
        ("upload: 30T01:30=1 30T02:30=2 30T03:30=3", "30T01:30=1 30T02:30=2 30T03:30=3", 0),
    ],
)
def test_each_sample_counts_once(record, steps, wanted, questions):
    play(record, steps)
    tag = record.tags.require("TN").tag
    assert (held(record), len(find_open(record.read_rows(tag), tag))) == (wanted, questions)


def test_a_sources_replacements_and_withdrawals_are_traced_and_its_additions_are_not(record):
    play(record, "lab: 1=16 2=5; lab: 1=12 2= 3=7")
    (change,) = record.changes.list_newest(5)
    assert (change.by, change.by_hand) == ("lab", False)
    assert [(value.before, value.after) for value in change.parts[0].values] == [
        (["16"], ["12"]),
        (["5"], []),
    ]
    play(record, "Ann: undo")
    assert held(record) == "1=16 2=5 3=7"


def test_a_watched_file_that_contradicts_most_of_anothers_values_is_refused_until_a_person_takes_it(record):
    other = "1=40 2=41 3=42 4=43 5=44"
    assert "differs from what the plant has" in play(record, f"train1: 1=1 2=2 3=3 4=4 5=5; train2: {other}")
    assert held(record) == "1=1 2=2 3=3 4=4 5=5"
    assert play(record, f"Ann: {other}; train2: {other} 6=45") == ""
    assert held(record) == f"{other} 6=45"


def test_two_analysers_are_told_apart_although_their_times_never_coincide(record):
    east, west = (" ".join(f"1T0{h}:{m}={level + h}" for h in range(9)) for m, level in ((10, 30), (40, 15)))
    assert "differs from what the plant has" in play(record, f"east: {east}; west: {west}")
    assert held(record) == east


def test_a_column_that_is_emptied_whole_withdraws_nothing(record):
    days = range(1, 8)
    whole, emptied = " ".join(f"{day}={day}" for day in days), " ".join(f"{day}=" for day in days)
    assert "have become empty" in play(record, f"lab: {whole}; lab: {emptied} 8=8")
    assert held(record) == f"{whole} 8=8"


def test_a_tag_without_a_unit_takes_only_one_that_fits_its_values(record):
    def send(day, name, value):
        with record.editing(Sender("API")) as edit:
            receive(edit, [{"time": f"2025-03-0{day}", "values": {name: value}}], PLANT)
        return edit.faults

    send(1, "TN", 18)
    assert "cannot be in g/L" in send(2, "TN (g/L)", 0.008)[0]
    assert (send(3, "TN (mg/L)", 19), send(4, "TN (g/L)", 0.008)) == ([], [])
    assert held(record) == "1=18 3=19 4=8"


@pytest.mark.parametrize(
    ("days", "results"),
    [([["01"]], 1), ([["01", "02"]], 0), ([["02"], ["01"]], 1), ([["01", "02"], ["01"]], 0)],
)
def test_todays_value_is_a_plan_only_among_plans(record, days, results):
    """The clock stands at 1 June."""
    with record.editing(ANN) as edit:
        tag = edit.add_tag(
            Tag(0, "Flow", "", PLANT.timezone, "", daily=True, uses=(Use("s", "Flow", ahead=True),))
        )
    for value, message in enumerate(days):
        with record.editing(Sender("API")) as edit:
            receive(edit, [{"time": f"2026-06-{day}", "values": {"Flow": value}} for day in message], PLANT)
    assert len(record.read(tag).times) == results


def test_a_tables_equal_results_are_samples_unless_most_of_its_rows_are_polls(record):
    def store(text):
        with record.editing(Sender("Upload")) as edit:
            store_table(edit, sheet(text, "BOD5"), PLANT, origin="lab")

    store("1T08:00=40 1T10:00=40 2T08:00=40")
    store(" ".join(f"3T{hour:02}:00={12 if hour < 9 else 15}" for hour in range(1, 18)))
    store("3T19:00=15 3T20:00=15")
    assert held(record, "BOD5") == "1T08:00=40 1T10:00=40 2T08:00=40 3T01:00=12 3T09:00=15"


@pytest.mark.parametrize(("values", "stored"), [("556655665566556655", 12), ("555555555556666666", 2)])
def test_an_analyser_that_is_named_like_a_laboratory_test_keeps_its_repeats(record, values, stored):
    """Its repeats count from its sixth change on. A held result changes once a day or so."""
    for hour, value in enumerate(values):
        with record.editing(Sender("API")) as edit:
            receive(edit, {"time": f"2025-03-01T{hour:02}:30", "values": {"BOD": int(value)}}, PLANT)
    assert len(held(record, "BOD").split()) == stored


def test_two_files_that_split_the_hour_that_comes_twice_keep_both_passes(record):
    """The clocks go back from 03:00 to 02:00. Each file is read twice, and the first is corrected."""
    first, second = "01:30=1 02:00=2 02:30=3", "02:00=4 02:30=5 03:00=6"
    readings = [("a", first), ("b", second), ("a", first.replace("=3", "=7")), ("b", second)]
    for turn, (name, text) in enumerate(readings):
        lines = ["Time,TN", *(f"2025-10-26 {cell.replace('=', ',')}" for cell in text.split())]
        table = read(Loaded("log.csv", "\n".join(lines).encode()), timezone=PLANT.timezone)
        with record.editing(replace(name_file(PurePath(name)), watched=True, repeats=turn > 1)) as edit:
            store_table(edit, table, PLANT, origin="scada")
    assert held(record) == "26T01:30=1 26T02:00=2 26T02:00=4 26T02:30=7 26T02:30=5 26T03:00=6"


def test_undoing_a_join_returns_what_each_source_has_sent_since(record):
    def send(sender, name, day, value):
        with record.editing(name_file(PurePath(sender))) as edit:
            receive(edit, {"time": f"2025-03-0{day}", "values": {name: value}}, PLANT)

    send("inlet-0301", "TN in", 1, 40)
    send("outfall", "TN", 2, 10)
    with record.editing(ANN) as join:
        regroup.join(join, record.tags.require("TN").tag, record.tags.require("TN in").tag)
    send("outfall", "TN", 3, 11)
    send("inlet-0303", "TN in", 3, 41)
    send("inlet-0304", "TN in", 4, 42)
    send("outfall", "TN", 4, 12)
    send("inlet-0305", "TN in", 5, 43)
    with record.editing(ANN) as edit:
        changes.undo(edit, join.change)
    assert (held(record), held(record, "TN in")) == ("2=10 3=11 4=12", "1=40 3=41 4=42 5=43")
