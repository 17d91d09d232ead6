"""Against a real SMTP server, webhook and MQTT broker, all on loopback."""

import json
import threading
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from clearwell import ClearwellError
from clearwell.live.alarms.outbox import LONGEST_PAUSE
from clearwell.live.alarms.receivers.from_settings import AppriseReceiver, open_destination
from clearwell.live.config import Config
from clearwell.live.config.alarms import Destination
from tests.live.alarms.rig import ammonia_sensor, hourly, watching
from tests.live.alarms.services import KEY, UNKNOWN_ADDRESS, chat_services, mail_server
from tests.live.rig import Clock, eventually, free_port, process, running
from tests.live.sources.test_mqtt import PASSWORD, Broker
from tests.permits.rig import HOUR

TOML = """
[[alarms.send]]
name = "Mail"
url_env = "MAIL_URL"
[[alarms.send]]
name = "Hook"
url_env = "HOOK_URL"
"""


@pytest.fixture
def ports(monkeypatch):
    mail, hook = free_port(), free_port()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("MAIL_URL", f"mailto://127.0.0.1:{mail}?from=plant@example.org&to=duty@example.org")
    monkeypatch.setenv("HOOK_URL", f"json://127.0.0.1:{hook}/hook/{KEY}")
    return mail, hook


def deliveries(client, title):
    events = client.get("/api/alarms/history").json()
    return [delivery for event in events if title in event["title"] for delivery in event["deliveries"]]


def titles(received):
    return sorted(title for title, *_ in received)


def list_posts(chat):
    return [text.split("\n", 1) for text in chat.texts["webhook"]]


def test_each_alarm_is_delivered_across_an_outage_and_a_kill(tmp_path, ports):
    (tmp_path / "live.toml").write_text(TOML)
    ammonia_sensor().save(tmp_path / "NH4.cwm")
    hour = datetime.now(ZoneInfo("Asia/Shanghai")).replace(minute=0, second=0, microsecond=0, tzinfo=None)
    with process(tmp_path, "serve", "NH4.cwm", "--config", "live.toml") as client:
        client.send_to("NH4", hourly([2, 11, 11], hour - 3 * HOUR))
        eventually(lambda: sum(bool(each["failure"]) for each in deliveries(client, "measured")) == 2)
        pages = client.get("/").text, client.get("/alarms").text
        assert all("not reaching Mail" in page and "not reaching Hook" in page for page in pages)
        assert KEY not in "".join([*pages, (tmp_path / "log.txt").read_text("utf-8")])
    with (
        mail_server(ports[0]) as mails,
        chat_services(ports[1]) as chat,
        running(tmp_path, toml=TOML, clock=lambda: time.time() + LONGEST_PAUSE) as client,
    ):
        eventually(lambda: all(each["sent"] for each in deliveries(client, "")))
        raised = sorted(
            f"Alarm: {alarm['title']}" for alarm in client.get("/api/alarms").json() if not alarm["covered"]
        )
        assert titles(mails) == titles(list_posts(chat)) == raised
        assert "over the limit of 5 mg/L" in dict(list_posts(chat))["Alarm: NH4: measured over its limit"]


def test_a_receiver_that_hangs_holds_up_neither_predictions_nor_the_other(tmp_path, ports):
    answering, clock = threading.Event(), Clock("2025-06-01T01:00")
    with (
        mail_server(ports[0]) as mails,
        chat_services(ports[1]) as chat,
        running(tmp_path, {"总氮-co": ammonia_sensor()}, TOML, clock) as client,
    ):
        chat.answering = answering
        try:
            client.post("/alarms/test")
            eventually(lambda: list_posts(chat))
            client.send_to("总氮-co", hourly([2, 11]))
            assert len(client.predictions("总氮-co")) == 2
            eventually(lambda: "Alarm: 总氮-co: measured over its limit" in titles(mails))
            assert titles(list_posts(chat)) == ["Test: Clearwell"]
        finally:
            answering.set()


def test_one_bad_address_is_named_and_costs_the_good_one_neither_copies_nor_the_end(tmp_path, monkeypatch):
    port = free_port()
    to = f"to={UNKNOWN_ADDRESS},duty@example.org"
    monkeypatch.setenv("URL", f"mailto://127.0.0.1:{port}?from=plant@example.org&{to}")
    monkeypatch.setattr("apprise.url.URLBase.throttle", lambda *_, **__: None)
    receiver = open_destination(Destination(name="Mail", url_env="URL"))
    with mail_server(port) as mails, watching(tmp_path, others=[receiver]) as plant:
        plant.measure(11)
        plant.wait(LONGEST_PAUSE)
        plant.measure(2.0, 2.1, 1.9)
        assert [subject.split(":")[0] for subject, *_ in mails] == ["Alarm", "Cleared"]
        (problem,) = plant.monitor.problems()
        assert problem.startswith(f"Alarms are not reaching Mail ({UNKNOWN_ADDRESS})")


def test_a_url_comes_only_from_the_environment_and_is_never_repeated(tmp_path, monkeypatch):
    for line, advice in (("url", "see url_env"), ("url_env", "is not set")):
        (tmp_path / "live.toml").write_text(f'[[alarms.send]]\nname = "a"\n{line} = "json://127.0.0.1/{KEY}"')
        with pytest.raises(ClearwellError, match=advice) as refusal:
            Config.load(tmp_path / "live.toml")
        assert KEY not in str(refusal.value)
    monkeypatch.setenv("URL", KEY)
    with pytest.raises(ClearwellError, match="does not hold an Apprise URL") as refusal:
        AppriseReceiver(Destination(name="a", url_env="URL"))
    assert KEY not in str(refusal.value)


def test_each_change_of_state_is_published_over_mqtt(tmp_path, monkeypatch):
    monkeypatch.setenv("MQTT_PASSWORD", PASSWORD)
    broker, heard = Broker(tmp_path), []
    broker.start()
    listener = Client(CallbackAPIVersion.VERSION2)
    listener.username_pw_set("plant", PASSWORD)
    listener.tls_set(str(broker.certificate))
    listener.on_subscribe = lambda *_: heard.append({"kind": "subscribed"})
    listener.on_message = lambda _client, _data, message: heard.append(json.loads(message.payload))

    def measured():
        return [event for event in heard if event["kind"] == "measured breach"]

    try:
        listener.connect("127.0.0.1", broker.port)
        listener.subscribe("clearwell/alarms", 1)
        listener.loop_start()
        eventually(lambda: heard)
        toml = broker.toml(['topic = "plant/readings"'])
        with running(tmp_path, {"cod": ammonia_sensor()}, toml, Clock("2025-06-01T01:00")) as client:
            eventually(lambda: "Not yet connected" not in client.get("/").text)
            client.send_to("cod", hourly([2, 11]))
            client.post(f"/api/alarms/{eventually(measured)[0]['alarm']}/acknowledge")
            eventually(lambda: len(measured()) == 2)
    finally:
        listener.disconnect()
        listener.loop_stop()
        broker.stop()
    states = [(event["sensor"], event["time"], event["state"]) for event in measured()]
    assert states == [("cod", "2025-06-01T01:00:00", state) for state in ("unacknowledged", "acknowledged")]
