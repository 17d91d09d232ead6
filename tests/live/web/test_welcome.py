"""What an empty service offers."""

import re

import httpx
import pytest

from clearwell.live import server
from tests.live.rig import Client, eventually, running, sensor
from tests.live.web.pages import TOKEN, put_live, words


@pytest.fixture
def small_demo(tmp_path, monkeypatch):
    """A second service with one sensor, since the whole simulated plant is slow to build."""
    model = tmp_path / "simulated.cwm"
    sensor("bod").save(model)
    config = server.Config.load(None, data=tmp_path / "demo", port=0)
    monkeypatch.setattr(server, "fit_laboratory", lambda language: None)
    monkeypatch.setattr(server, "serving_simulated", lambda *_, **__: server.serving(config, [model]))


def open_demo(client):
    assert client.post("/demo").headers["location"] == "/demo"
    eventually(lambda: "Open it" in client.get("/demo").text)
    return Client(re.search(r'href="(http://[^"]+)"', client.get("/demo").text)[1])


def test_an_empty_service_welcomes_until_it_holds_something(tmp_path):
    with running(tmp_path) as client:
        assert re.search("Try the simulated plant.*Drop your plant’s files", words(client.get("/")))
        put_live(client, "bod", sensor("bod"))
        assert "simulated plant" not in words(client.get("/"))


def test_the_simulated_plant_runs_apart_and_ends_when_stopped_or_with_the_service(tmp_path, small_demo):
    with running(tmp_path / "plant") as client:
        with open_demo(client) as demo:
            assert "simulated" in words(demo.get("/"))
            assert not client.service.record.tags
            client.post("/demo/stop")
            with pytest.raises(httpx.TransportError):
                demo.get("/")
        again = open_demo(client)
    with again, pytest.raises(httpx.TransportError):
        again.get("/")


def test_the_page_says_so_if_the_simulated_plant_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(server, "fit_laboratory", lambda language: 1 / 0)
    with running(tmp_path) as client:
        client.post("/demo")
        eventually(lambda: "The simulated plant failed" in client.get("/demo").text)


def test_another_computer_is_told_where_the_simulated_plant_opens(tmp_path, monkeypatch):
    monkeypatch.setenv("CLEARWELL_TOKEN", TOKEN)
    with running(tmp_path, toml='names = ["plant"]') as client:
        answer = client.post("/demo", headers={"host": "plant", "authorization": f"Bearer {TOKEN}"})
        assert "only on the computer that runs Clearwell" in answer.text
