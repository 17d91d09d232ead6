"""One stored alarm, read by each person in their own language."""

import re

from clearwell.language import speaking, translate
from clearwell.live.alarms.monitor import SUMMARY_WAIT
from clearwell.live.alarms.receivers import posts
from tests.live.alarms.rig import ammonia_sensor, hourly, watching
from tests.live.alarms.services import SIGNING_SECRET, chat_services, mail_server
from tests.live.rig import Clock, eventually, free_port, running
from tests.live.web.pages import words

ENGLISH_PHRASE = re.compile(r"[A-Za-z]{2,}(?: [a-z]{2,}){2}")
CHINESE = {"accept-language": "zh-CN"}
BREACH = "NH4：实测值超过上限"
TOML = """
language = "zh"
[[alarms.send]]
name = "Abroad"
url_env = "MAIL_URL"
language = "en"
"""


def test_each_receiver_is_told_in_its_own_language_and_programs_in_english(tmp_path, monkeypatch):
    port, clock = free_port(), Clock("2025-06-01T01:00")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("MAIL_URL", f"mailto://127.0.0.1:{port}?from=plant@example.org&to=en@example.org")
    monkeypatch.setattr("apprise.url.URLBase.throttle", lambda *_, **__: None)
    monkeypatch.setattr(posts._RobotReceiver, "least_gap", 0)
    mail = {"host": "127.0.0.1", "port": port, "encryption": "none", "to": "zh@example.org"}
    with (
        mail_server(port) as mails,
        chat_services() as chat,
        running(tmp_path, {"NH4": ammonia_sensor()}, TOML, clock) as client,
    ):
        forms = {name: {"secret_address": address} for name, address in chat.addresses.items()}
        forms["mail"] = mail | {"sender": "plant@example.org", "gets": [], "summary_hour": ""}
        forms["wecom"]["escalate_to"] = "mail"
        for name in ("mail", *chat.addresses):
            usual = {"name": name, "gets": "breaches", "summary_hour": 1, "secret_key": SIGNING_SECRET}
            assert client.post(f"/alarms/receivers/new/{name}", data=usual | forms[name]).status_code == 303
        client.send_to("NH4", hourly([2, 11]))
        eventually(lambda: all(any(BREACH in text for text in texts) for texts in chat.texts.values()))
        clock.now += 30 * 60 + SUMMARY_WAIT
        eventually(lambda: all("本摘要每天发送" in texts[-1] for texts in chat.texts.values()))
        eventually(lambda: f"无人确认：{BREACH}" in [subject for subject, *_ in mails])

        in_chinese = [f"{subject}\n{text}" for subject, text, to in mails if to == "zh@example.org"]
        in_chinese += [text for texts in chat.texts.values() for text in texts]
        assert sum(text.startswith("测试：Clearwell") for text in in_chinese) == len(forms)
        assert [text for text in in_chinese if ENGLISH_PHRASE.search(text)] == []
        english = "NH4: measured over its limit"
        eventually(lambda: f"Alarm: {english}" in [each[0] for each in mails if each[2] == "en@example.org"])
        assert english in [alarm["title"] for alarm in client.get("/api/alarms", headers=CHINESE).json()]
        assert english in client.get("/alarms/history.csv", headers=CHINESE).text
        for page in ("/alarms", "/alarms/summary"):
            assert english in words(client.get(page))
            assert BREACH in words(client.get(page, headers=CHINESE))


def test_a_stored_alarm_and_a_failure_to_send_it_are_still_codes_after_a_restart(tmp_path):
    with watching(tmp_path) as plant:
        plant.inbox.failure = posts.explain_network_error(TimeoutError())
        plant.measure(11)
    with watching(tmp_path, plant.clock) as plant, speaking("zh"):
        (event,) = [each for each in plant.monitor.store.history() if "measured" in each.title]
        assert translate(event.title) == BREACH
        assert translate(event.deliveries[0].failure) == "对方在 30 秒内没有应答。"
