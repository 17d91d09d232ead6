"""Against a Mosquitto broker that the test starts on loopback."""

import getpass
import json
import socket
import ssl
import subprocess
from contextlib import contextmanager
from datetime import datetime

import polars as pl
import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from clearwell import simulate
from tests.live import rig
from tests.live.certificates import certificate, sign_by_plain_authority
from tests.live.rig import COD, assert_same, eventually, expected, later, readings, running, sensor
from tests.live.sources import sparkplug_messages as sparkplug
from tests.live.sources.plant import ZONE, add_renamed_tag, list_values
from tests.live.web.pages import build, upload, words

PASSWORD = "the-brokers-password"
TOPICS = {COD: "plant/cod", "Flow (m3/h)": "plant/flow"}


class Broker:
    """It asks for TLS and a password, and keeps its sessions over a restart."""

    def __init__(self, folder):
        self.folder, self.port, self.process = folder, rig.free_port(), None
        self.certificate, key = certificate(folder, "broker")
        subprocess.run(
            [rig.program("mosquitto_passwd"), "-c", "-b", folder / "users", "plant", PASSWORD], check=True
        )
        (folder / "broker.conf").write_text(
            f"user {getpass.getuser()}\npersistence true\npersistence_location {folder}/\n"
            f"listener {self.port} 127.0.0.1\ncertfile {self.certificate}\nkeyfile {key}\n"
            f"password_file {folder}/users\nlog_type all\n"
        )

    def start(self):
        log = self.folder / "broker.log"
        with log.open("w") as stream:
            self.process = subprocess.Popen(
                [rig.program("mosquitto"), "-c", self.folder / "broker.conf"], stderr=stream
            )
        eventually(lambda: " running" in log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text()

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def toml(self, topics=None, trusted="broker.pem"):
        topics = topics or [f'topic = "{topic}", column = "{column}"' for column, topic in TOPICS.items()]
        tables = ", ".join(f'{{sensor = "cod", {topic}}}' for topic in topics)
        return (
            f'[mqtt]\nhost = "127.0.0.1"\nport = {self.port}\nca_certificate = "{trusted}"\n'
            f'username = "plant"\npassword_env = "MQTT_PASSWORD"\ntopics = [{tables}]'
        )

    @contextmanager
    def scada(self, heard=None, commands=None, topic="clearwell/cod/prediction"):
        """Yields a function that publishes. Predictions are put in `heard`, by their time."""
        client, subscribed = Client(CallbackAPIVersion.VERSION2, "scada", clean_session=False), []
        client.username_pw_set("plant", PASSWORD)
        client.tls_set(str(self.certificate))
        client.on_subscribe = lambda *_: subscribed.append(True)
        if heard is not None:
            client.on_message = lambda _c, _d, m: heard.update(
                {json.loads(m.payload)["time"]: json.loads(m.payload)}
            )
        if commands is not None:
            client.on_message = lambda _c, _d, m: commands.append((m.topic, m.payload))
        client.connect("127.0.0.1", self.port)
        client.subscribe(topic if commands is None else "spBv1.0/+/NCMD/#", 1)
        client.loop_start()
        try:
            eventually(lambda: subscribed)
            yield lambda topic, content, **options: client.publish(
                topic, content if isinstance(content, bytes) else json.dumps(content), 1, **options
            ).wait_for_publish(rig.WAIT)
        finally:
            client.disconnect()
            client.loop_stop()


@pytest.fixture
def broker(tmp_path, monkeypatch):
    monkeypatch.setenv("MQTT_PASSWORD", PASSWORD)
    broker = Broker(tmp_path)
    broker.start()
    yield broker
    broker.stop()


def connected(client):
    return "Not yet connected" not in (text := client.get("/health").text) and "Trying again" not in text


def send(publish, rows):
    for row in rows:
        for column, value in row["values"].items():
            publish(TOPICS[column], {"time": row["time"], "value": value, "quality": "Good"})


def test_nothing_is_lost_when_the_broker_and_then_the_service_restart(broker, tmp_path):
    rows, heard = readings(later("cod", 16)), {}
    with running(tmp_path, {"cod": sensor("cod")}, broker.toml()) as client:
        eventually(lambda: connected(client))
        with broker.scada(heard) as publish:
            send(publish, rows[:4])
            eventually(lambda: len(heard) == 4)
        broker.stop()
        eventually(lambda: not connected(client))
        client.send_to("cod", rows[4:8])  # predicted while there is no broker to tell
        broker.start()
        with broker.scada(heard) as publish:
            send(publish, rows[8:12])
            eventually(lambda: len(heard) == 12)
    with broker.scada(heard) as publish:
        send(publish, rows[12:])  # sent while there is no service to hear
        with running(tmp_path, toml=broker.toml()) as client:
            eventually(lambda: len(heard) == 16)
            assert_same(client.predictions("cod"), expected("cod", 16))
    assert_same(
        list(heard.values()), [{"sensor": "cod"} | row for row in expected("cod", 16)], but=["measured"]
    )


def test_source_times_and_quality_are_honoured_and_bad_messages_passed_over(broker, tmp_path):
    topics = ['topic = "plant/flow", column = "Flow"', 'topic = "rows/+"']
    instant = datetime.fromisoformat("2025-01-07T07:00+08:00").timestamp()
    with running(tmp_path, {"cod": sensor("cod")}, broker.toml(topics)) as client, broker.scada() as publish:
        eventually(lambda: connected(client))
        for message in (b"\xff{", {"time": instant}, {"time": 5, "value": 1}, 1000):
            publish("plant/flow", message)
        eventually(lambda: 'has no \\"time\\"' in client.get("/health").text)
        publish("plant/flow", {"time": instant, "value": 9999, "quality": "bad"})
        publish("plant/flow", {"time": 1000 * (instant + 3600), "value": 1000, "quality": 192})
        publish("rows/1", [{"time": "2025-01-07T08:00", "values": {"COD": 25}}])
        eventually(lambda: len(client.predictions("cod")) == 2)
        first, second = client.predictions("cod")
        assert (first["issued"], second["issued"]) == ("2025-01-07T07:00:00", "2025-01-07T08:00:00")
        assert ("input missing (Flow" in first["status"], "missing" in second["status"]) == (True, False)
        assert client.get("/health").status_code == 200
        publish("plant/flow", {"time": "2025-01-07T09:00", "value": 5000, "quality": "T"})
        eventually(lambda: "09:00:00,,>5000.0" in client.get("/api/sensors/cod/readings.csv").text)


def test_a_bare_number_takes_its_arrival_time_unless_it_is_an_old_retained_one(broker, tmp_path):
    toml = broker.toml([f'topic = "{t}", column = "{c}", time = "arrival"' for c, t in TOPICS.items()])
    with broker.scada() as publish:
        publish("plant/flow", 7, retain=True)
        with running(tmp_path, {"cod": sensor("cod")}, toml, rig.Clock("2025-01-07T06:30")) as client:
            eventually(lambda: connected(client))
            publish("plant/cod", 25.5)
            eventually(lambda: rig.list_stored(client.service.find_runner("cod")))
            exported = client.get("/api/sensors/cod/readings.csv").text
    assert exported.splitlines()[1:] == ["2025-01-07T06:30:00,25.5,"]


def test_a_retained_message_does_not_undo_a_correction(broker, tmp_path):
    with running(tmp_path, {"cod": sensor("cod")}) as client:
        client.send_to("cod", {"time": "2025-01-07T07:00", "values": {"COD": 25}})
    with broker.scada() as publish:
        publish("plant/cod", {"time": "2025-01-07T07:00", "value": 250}, retain=True)
        publish("plant/flow", {"time": "2025-01-07T07:00", "value": 1000}, retain=True)
    with running(tmp_path, toml=broker.toml()) as client:
        eventually(lambda: client.predictions("cod"))
        exported = client.get("/api/sensors/cod/readings.csv").text
    assert exported.splitlines()[1:] == ["2025-01-07T07:00:00,25.0,1000.0"]


@pytest.mark.parametrize(
    ("password", "trusted", "reason"),
    [
        ("a-wrong-password", "broker.pem", "Not authorized"),
        (PASSWORD, "other.pem", "certificate is not trusted"),
    ],
)
def test_a_failed_connection_says_why_and_logs_no_secret(
    broker, tmp_path, monkeypatch, caplog, password, trusted, reason
):
    caplog.set_level("DEBUG")
    monkeypatch.setenv("MQTT_PASSWORD", password)
    certificate(tmp_path, "other")
    with running(tmp_path, {"cod": sensor("cod")}, broker.toml(trusted=trusted)) as client:
        eventually(lambda: reason in client.get("/health").text)
    assert reason in caplog.text
    assert password not in caplog.text


@pytest.mark.parametrize(
    ("setting", "stored"), [("", ["6", "<5", "3", "2", "1"]), ('good = ["fine"]\n', ["<5", "4"])]
)
def test_qualities_are_those_of_a_file_unless_the_good_ones_are_listed(broker, tmp_path, setting, stored):
    toml = broker.toml(['topic = "plant/flow", column = "Flow"']).replace("[mqtt]\n", f"[mqtt]\n{setting}")
    message = [
        {"time": f"2025-01-07T07:0{value}", "value": value, "quality": quality}
        for value, quality in enumerate(["正常", 216, True, "fine", "<", "ok", "bad"], 1)
    ]
    with running(tmp_path, {"cod": sensor("cod")}, toml) as client, broker.scada() as publish:
        eventually(lambda: connected(client))
        publish("plant/flow", message)
        found = eventually(lambda: rig.list_stored(client.service.find_runner("cod")))
    assert [text for _, text in found["Flow (m3/h)"]] == stored


def test_a_sparkplug_device_is_followed_from_its_rebirth_to_its_death(broker, tmp_path):
    device, node, requests = "spBv1.0/Works/{}/Edge/Outfall", "spBv1.0/Works/{}/Edge", []
    tags = {"Analyser/COD": "COD", "FIT101": "Flow"}
    topics = [f'topic = "{device.format("DDATA")}", tag = "{t}", column = "{c}"' for t, c in tags.items()]
    toml = broker.toml(topics).replace("[mqtt]\n", "[mqtt]\nrebirth = true\n")
    with (
        broker.scada(commands=requests) as publish,
        running(tmp_path, {"cod": sensor("cod")}, toml, rig.Clock("2025-01-07T07:00")) as client,
    ):
        assert eventually(lambda: requests) == [(node.format("NCMD"), sparkplug.REBIRTH)]
        client.service.shared.clock.set("2025-01-07T09:00")
        publish(node.format("NBIRTH"), sparkplug.NBIRTH)
        publish(device.format("DBIRTH"), sparkplug.DBIRTH)
        publish(device.format("DDATA"), sparkplug.DDATA)
        publish(device.format("DDATA"), sparkplug.STALE)
        publish(node.format("NDEATH"), sparkplug.NDEATH)
        eventually(lambda: "has gone offline" in client.get("/health").text)
        exported = client.get("/api/sensors/cod/readings.csv").text
    assert exported.splitlines()[1:] == ["2025-01-07T07:00:00,25.2,1000.0", "2025-01-07T08:00:00,26.4,-3.0"]


def test_a_shared_subscription_is_read_and_a_removed_topic_is_given_up(broker, tmp_path):
    kept, removed = 'topic = "$share/sensors/plant/cod", column = "COD"', 'topic = "old/#"'
    with running(tmp_path, {"cod": sensor("cod")}, broker.toml([kept, removed])) as client:
        eventually(lambda: connected(client))
    with running(tmp_path, toml=broker.toml([kept])) as client, broker.scada() as publish:
        eventually(lambda: connected(client))
        publish("old/flow", {"time": "2025-01-07T07:00", "Flow": 1000})
        publish("plant/cod", {"time": "2025-01-07T07:00", "value": 25})
        assert list(eventually(lambda: rig.list_stored(client.service.find_runner("cod")))) == [COD]
    sent = [line for line in (tmp_path / "broker.log").read_text().splitlines() if "Sending PUBLISH" in line]
    assert [("old/flow" in line, "plant/cod" in line) for line in sent] == [(False, True)]


def test_messages_for_a_damaged_sensor_are_stored_for_its_next_model(broker, tmp_path):
    with running(tmp_path, {"cod": sensor("cod")}) as client:
        client.service.database.query_on_writer("UPDATE checkpoints SET content = x'00'")
    with running(tmp_path, toml=broker.toml()) as client, broker.scada() as publish:
        eventually(lambda: connected(client))
        send(publish, readings(later("cod", 3)))
        eventually(lambda: len(pl.read_csv(client.get("/api/readings.csv").content).drop_nulls()) == 3)
    with running(tmp_path, {"cod": sensor("cod")}) as client:
        assert_same(client.predictions("cod"), expected("cod", 3))


def test_a_revision_is_published_and_the_newest_step_stays_the_retained_one(broker, tmp_path):
    rows, heard = readings(later("cod", 3)), {}
    with running(tmp_path, {"cod": sensor("cod")}, broker.toml()) as client, broker.scada(heard):
        client.send_to("cod", [rows[0] | {"values": rows[0]["values"] | {COD: 40}}, *rows[1:]])
        first = eventually(lambda: len(heard) == 3 and dict(heard))
        client.send_to("cod", rows[0])
        eventually(lambda: all(heard[time] != row for time, row in first.items()))
    assert_same(list(heard.values()), [{"sensor": "cod"} | row for row in expected("cod", 3)])


def test_the_dose_for_the_next_shift_is_published(broker, tmp_path):
    tank, heard = simulate.chlorination(days=10), {}
    sensors = {
        "cod": sensor("cod"),
        "tank": rig.fitted(tank, target="Chlorine residual", delay="1h", floor=0.5),
    }
    with running(tmp_path, sensors, broker.toml(), rig.Clock("2025-01-11T00:00")) as client:
        client.post("/sensors/tank/advice", data={"lever": "Hypochlorite dose", "effect": "0.5..1"})
        with broker.scada(heard, topic="clearwell/tank/dose"):
            (message,) = eventually(lambda: list(heard.values()))
        assert message == client.get("/api/sensors/tank/dose").json()
    assert message["dose"] > 0


def test_a_plain_self_made_authority_is_trusted_where_python_is_strict(tmp_path, monkeypatch):
    def strict(**options):
        context = default(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT  # as from Python 3.13
        return context

    default, broker = ssl.create_default_context, Broker(tmp_path)
    sign_by_plain_authority(tmp_path, "broker")
    monkeypatch.setenv("MQTT_PASSWORD", PASSWORD)
    monkeypatch.setattr(ssl, "create_default_context", strict)
    broker.start()
    try:
        with socket.create_connection(("127.0.0.1", broker.port)) as plain, pytest.raises(ssl.SSLError):
            strict(cafile=tmp_path / "authority.pem").wrap_socket(plain, server_hostname="127.0.0.1")
        with running(tmp_path, {"cod": sensor("cod")}, broker.toml(trusted="authority.pem")) as client:
            eventually(lambda: connected(client))
    finally:
        broker.stop()


def test_a_sensor_built_on_the_page_is_fed_and_the_page_reports_a_lost_connection(broker, tmp_path):
    with running(tmp_path, toml=broker.toml()) as client:
        assert 'There is no sensor "cod"' in words(client.get("/"))
        draft = upload(client, ("outfall.csv", rig.PLANTS["cod"][0][: rig.TRAINED].write_csv()))
        build(client, draft, target=COD, inputs="Flow (m3/h)")
        client.post(f"{draft}/live", data={"name": "cod"})
        eventually(lambda: client.get("/health").status_code == 200)
        with broker.scada() as publish:
            send(publish, readings(later("cod", 3)))
            eventually(lambda: len(client.predictions("cod")) == 3)
        assert "less than a minute ago" in words(client.get("/"))
        broker.stop()
        eventually(lambda: f"MQTT 127.0.0.1:{broker.port}: " in words(client.get("/")))
        assert "Trying again" in words(client.get("/"))


def test_without_a_sensor_topics_feed_the_plant_and_a_renamed_tag_keeps_its_unit(broker, tmp_path):
    topics = ['topic = "ss", column = "AI204"', 'topic = "rows"', 'topic = "spBv1.0/Works/NDATA/Edge"']
    toml = ZONE + broker.toml(topics).replace('sensor = "cod", ', "")
    metrics = {"bdSeq": 1, "Node Control/Rebirth": 0, "Properties/Supply Voltage": 12, "Level": 3}
    with running(tmp_path, toml=toml) as client, broker.scada() as publish:
        add_renamed_tag(client.service)
        eventually(lambda: connected(client))
        publish("ss", {"time": "2025-01-07T07:00", "value": 0.308})
        publish("rows", {"time": "2025-01-07T08:00", "AI204": 0.31, "pH": "7.1", "site": "North works"})
        publish("spBv1.0/Works/NBIRTH/Edge", sparkplug.encode(0, "2025-01-07T08:00", metrics))
        eventually(lambda: "Level" in list_values(client.service))
        assert list_values(client.service) == {
            "SS (mg/L)": ["250", "308", "310"],
            "pH": ["7.1"],
            "Level": ["3"],
        }
        assert client.get("/health").status_code == 200


def test_a_resting_sparkplug_value_stands_until_a_message_is_lost(broker, tmp_path):
    device, clock = "spBv1.0/Works/DDATA/Edge/{}", rig.Clock("2025-01-07T06:40")
    topics = [f'topic = "{device.format("Outfall")}", column = "{name}"' for name in ("Flow", "COD")]
    with (
        running(tmp_path, {"cod": sensor("cod")}, broker.toml(topics), clock) as client,
        broker.scada() as publish,
    ):
        runner = client.service.find_runner("cod")

        def flows(count):
            return len(rig.list_stored(runner).get("Flow (m3/h)", ())) == count

        def tell(number, time, name, metrics):
            publish(device.format(name), sparkplug.encode(number, f"2025-01-07T{time}", metrics))

        eventually(lambda: connected(client))
        tell(254, "06:40", "Outfall", {"ORP": -120, "Flow": 1000})  # no birth has given the first one's sign
        eventually(lambda: flows(1))
        clock.set("2025-01-07T08:10")
        eventually(lambda: flows(2))
        tell(255, "08:10", "Inlet", {"Flow": 5})
        tell(0, "08:10", "Outfall", {"COD": 25})
        eventually(lambda: COD in rig.list_stored(runner))
        clock.set("2025-01-07T09:10")
        eventually(lambda: flows(3))
        tell(2, "09:10", "Inlet", {"Flow": 6})  # number 1 may have changed the flow
        eventually(lambda: flows(2))
        clock.set("2025-01-07T10:10")
        tell(3, "10:10", "Outfall", {"COD": -1})
        eventually(lambda: "birth message" in client.get("/health").text)
        assert flows(2)
