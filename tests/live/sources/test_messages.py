"""The shapes of MQTT messages, and the health of a source, without a broker."""

import json
from contextlib import contextmanager

import pytest

from clearwell import ClearwellError
from clearwell.live.config import Mqtt, Topic
from clearwell.live.sensors.runner import SharedSettings
from clearwell.live.sensors.service import Service
from clearwell.live.sources.messages import TopicReader, read_samples
from clearwell.live.sources.source import LiveSource
from clearwell.live.sources.sparkplug import EdgeNode
from clearwell.timeutils import HOUR
from tests.live import rig
from tests.live.rig import COD, sensor
from tests.live.sources import sparkplug_messages as sparkplug

TIME, MILLISECONDS = "2025-01-07T07:00", 1736204400000
FLOW = "Flow (m3/h)"
KEPWARE = {
    "timestamp": MILLISECONDS + 900,
    "values": [
        {"id": "Works.Outfall.COD", "v": 25, "q": True, "t": MILLISECONDS},
        {"id": "Works.Inlet.COD", "v": 431, "q": True, "t": MILLISECONDS},
        {"id": "Works.Outfall.COD", "v": 0, "q": False, "t": MILLISECONDS + 60_000},
    ],
}


@contextmanager
def topic(folder, clock=None, broker=None, **settings):
    """Yields a function that takes a message, with the source and the runner as its attributes."""
    clock = clock or rig.Clock()
    with Service(folder, SharedSettings(clock)) as service:
        runner = service.runners.get("cod") or service.install("cod", sensor("cod"))
        mapping, mqtt = (
            Topic(topic="plant/AT101", sensor="cod", **settings),
            Mqtt(host="broker", **broker or {}),
        )
        source = LiveSource("MQTT", mapping.topic, mapping, service, mapping.column)
        reader = TopicReader(mapping, mqtt, source)

        def take(message):
            rows, fault = reader.read(
                read_samples(json.loads(json.dumps(message)), mqtt), "plant/AT101", clock()
            )
            source.deliver(rows)
            return fault or source.refusal

        take.source, take.runner = source, runner
        yield take


def stored(take):
    return {name: [text for _, text in rows] for name, rows in rig.list_stored(take.runner).items()}


@pytest.mark.parametrize(
    ("settings", "message", "wanted"),
    [
        ({"column": "COD", "tag": "Works.Outfall.COD"}, KEPWARE, {COD: ["25"]}),
        (
            {"column": "COD"},
            [{"id": n, "time": TIME, "value": v} for n, v in (("cod", 25), ("Q", 9))],
            {COD: ["25"]},
        ),
        ({"column": "COD"}, {"tag": "AT101", "Timestamp": MILLISECONDS, "Value": 25}, {COD: ["25"]}),
        ({"column": "Flow"}, {"time": TIME, "COD": 25, "flow (L/s)": 100}, {FLOW: ["360"]}),
        ({}, {"time": TIME, "COD": 25, "Flow": 1000, "T": 12, "site": "A"}, {COD: ["25"], FLOW: ["1000"]}),
        ({}, {"time": TIME, "values": {"COD": float("nan"), "Flow": 1000}}, {FLOW: ["1000"]}),
        (
            {},
            {"ts": TIME, "COD": {"value": 25, "quality": 203}, "Flow": {"value": 9, "quality": 0}},
            {COD: ["25"]},
        ),
        ({"column": "COD", "quality": "opc-ua"}, {"time": TIME, "value": 25, "quality": 0}, {COD: ["25"]}),
    ],
    ids=["Kepware", "list", "own topic", "flat, one", "flat, all", "NaN", "nested, OPC DA", "OPC UA"],
)
def test_each_shape_gives_its_own_values_and_no_other_tags(tmp_path, settings, message, wanted):
    with topic(tmp_path, **settings) as take:
        assert take(message) == ""
        assert stored(take) == wanted


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (KEPWARE, '"Works.Outfall.COD" and "Works.Inlet.COD", and none is known to be wanted'),
        ({"id": "Flow", "time": TIME, "value": 90500}, "Set this topic's tag"),
        ([{"point": n, "time": TIME, "value": 1} for n in ("COD", "Flow")], "several values for one time"),
        ({"time": TIME}, 'has no "value"'),
    ],
)
def test_a_message_whose_tags_are_unclear_is_refused(tmp_path, message, reason):
    with topic(tmp_path, column="COD") as take:
        with pytest.raises(ClearwellError, match=reason):
            take(message)
        assert stored(take) == {}


def test_one_value_at_fault_is_reported_and_costs_no_other(tmp_path):
    with topic(tmp_path) as take:
        assert '"high" is not a value' in take({"time": TIME, "COD": "high", "Flow": 1000})
        assert '"opc-ua" (0 is good)' in take({"time": TIME, "COD": 25, "quality": 0})
        assert stored(take) == {FLOW: ["1000"]}


def test_a_source_that_is_dead_or_blank_is_a_fault_and_its_age_outlasts_a_restart(tmp_path):
    clock = rig.Clock(TIME)
    with topic(tmp_path, clock, column="COD") as take:
        assert (take.source.describe().age, take.source.find_fault()) == (None, "")
        clock.set("2025-01-07T08:16")
        assert "no new value for over 75min" in take.source.find_fault()
        take({"time": "2025-01-07T08:00", "value": 25})
        for time, fault in (("09:00", ""), ("10:00", 'only blanks (its quality is "Bad")')):
            clock.set(f"2025-01-07T{time}")
            take({"time": f"2025-01-07T{time}", "value": 25, "quality": "Bad"})
            assert fault in take.source.find_fault() if fault else not take.source.find_fault()
    clock.set("2025-01-07T21:16")
    with topic(tmp_path, clock, column="COD") as take:
        assert take.source.describe().age == 13 * HOUR
        for time, dead in (("07T22:00", False), ("08T02:16", True)):
            clock.set(f"2025-01-{time}")
            take({"time": "2025-01-07T21:00", "value": 25})  # a gateway that repeats its last message
            assert ("no new value" in take.source.find_fault()) == dead


def test_an_input_sent_on_change_stands_until_it_changes_and_is_averaged_by_time(tmp_path):
    clock = rig.Clock("2025-01-07T06:40")
    with topic(tmp_path, clock, column="Flow") as take:
        take({"time": "2025-01-07T06:40", "value": 1000})
        for time in ("07:10", "08:05", "08:10", "09:10"):
            clock.set(f"2025-01-07T{time}")
            take.source.repeat_resting()
        clock.set("2025-01-07T10:10")
        take([{"time": f"2025-01-07T09:{m}", "value": v} for m, v in ((54, 500), (56, 200), (58, 100))])
        take({"time": "2025-01-07T10:05", "value": None})
        clock.set("2025-01-07T12:10")
        take.source.repeat_resting()
        take.runner.wait_until_applied()
        means = take.runner.sensor.engine.history[1].bins.measured
        assert stored(take) == {FLOW: ["100", "200", "500", "1000", "1000", "1000"]}
    assert means[-3:] == pytest.approx([1000, 1000, (54 * 1000 + 2 * (500 + 200 + 100)) / 60], rel=0.005)


def test_an_input_that_is_always_late_is_never_taken_for_resting(tmp_path):
    clock = rig.Clock()
    with topic(tmp_path, clock, column="Flow") as take:
        for hour in (10, 11, 12):
            clock.set(f"2025-01-07T{hour + 1}:10")
            take.source.repeat_resting()
            take({"time": f"2025-01-07T{hour}:58", "value": hour})
        assert stored(take) == {FLOW: ["12", "11", "10"]}


def test_sparkplug_values_take_their_names_and_signs_from_the_birth():
    edge = EdgeNode()
    assert (edge.read("DDATA", "Outfall", sparkplug.DDATA), edge.lacks_birth) == ([], True)
    edge.read("NBIRTH", "", sparkplug.NBIRTH)
    assert [each.value for each in edge.read("DBIRTH", "Outfall", sparkplug.DBIRTH)] == [25.2, 1000, True]
    assert not edge.note_death(sparkplug.OLD_DEATH)
    assert [each[:4] for each in edge.read("DDATA", "Outfall", sparkplug.DDATA)] == [
        ("Analyser/COD", MILLISECONDS + 3_600_000, 26.4, 192),
        ("FIT101", MILLISECONDS + 3_600_000, -3, None),
    ]
    assert [each[:3] for each in edge.read("NDATA", "", sparkplug.UDT)] == [
        ("Outfall/COD", MILLISECONDS, 31.5)
    ]
    with pytest.raises(ClearwellError, match="not Sparkplug B"):
        edge.read("DDATA", "Outfall", b'{"value": 1}')
