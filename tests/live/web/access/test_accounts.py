"""People sign in and out, and may do what their role allows."""

import asyncio
import time

import httpx
import pytest
from argon2 import PasswordHasher

from clearwell.live.config import Config
from clearwell.live.server import serving
from clearwell.live.web.access import accounts, identity
from tests.live.rig import Client, later, readings, running, sensor
from tests.live.web.pages import PASSWORD, TOKEN, add_person, signed_in, words


@pytest.fixture(autouse=True)
def quick_hashes(monkeypatch):
    monkeypatch.setattr(accounts, "_hasher", PasswordHasher(time_cost=1, memory_cost=64))


@pytest.fixture
def eve(tmp_path):
    """An engineer's browser, at a plant that also has an operator and a viewer."""
    with running(tmp_path, {"cod": sensor("cod")}) as client:
        for name, role in (("Eve", "engineer"), ("Olu", "operator"), ("Vera", "viewer")):
            assert add_person(client, name, role).status_code == 303
        yield client


class LaterTime:
    """Stands in for the module `time`."""

    def __init__(self, seconds):
        self.time, self.monotonic = lambda: time.time() + seconds, lambda: time.monotonic() + seconds


def test_the_first_account_closes_the_open_door_and_no_password_is_stored(eve):
    with Client(eve.base_url) as stranger:
        assert stranger.get("/").headers["location"].startswith("/login")
        assert stranger.get("/api/sensors").status_code == 401
        assert add_person(stranger, "Mal", "engineer").headers["location"].startswith("/login")
    backup = eve.get("/api/backup").content
    assert b"$argon2id$" in backup
    assert PASSWORD.encode() not in backup
    assert eve.cookies["clearwell"].encode() not in backup


def test_each_role_may_do_only_its_own_work(eve):
    rows = readings(later("cod", 1))
    for name, may_enter in (("vera", False), ("OLU", True)):
        client = signed_in(eve, name)
        for path in ("/", "/sensors/cod", "/changes", "/api/sensors/cod/predictions.csv"):
            assert client.get(path).status_code == 200
        for path in ("/new", "/people", "/api/backup"):
            assert client.get(path).status_code == 403
        for path in ("/sensors/cod/stop", "/sensors/cod/delete", "/sensors/cod/rebuild", "/people/remove"):
            assert client.post(path, data={"name": "Eve"}).status_code == 403
        assert client.post("/api/sensors/cod/readings", json=rows).status_code == 403
        assert (client.post("/enter").status_code != 403) == may_enter
        assert ('href="/enter"' in client.get("/").text) == may_enter


def test_signing_out_ends_the_sign_in_on_the_server(eve):
    olu = signed_in(eve, "Olu")
    kept = dict(olu.cookies)
    olu.post("/logout")
    with Client(eve.base_url, cookies=kept) as copy:
        assert copy.get("/").headers["location"].startswith("/login")
    assert eve.get("/").status_code == 200


def test_a_sign_in_lasts_a_shift_but_a_viewers_lasts_longer(eve, monkeypatch):
    vera = signed_in(eve, "Vera")
    monkeypatch.setattr(identity, "time", LaterTime(13 * 3600))
    assert (eve.get("/").status_code, vera.get("/").status_code) == (303, 200)


def test_a_new_password_or_a_removal_signs_the_person_out(eve):
    olu, elsewhere, vera = signed_in(eve, "Olu"), signed_in(eve, "Olu"), signed_in(eve, "Vera")
    new = {"password": "another few words", "again": "another few words"}
    assert "is wrong" in words(olu.post("/account", data=new | {"current": "not it"}))
    olu.post("/account", data=new | {"current": PASSWORD})
    eve.post("/people/remove", data={"name": "Vera"})
    assert [client.get("/").status_code for client in (olu, elsewhere, vera)] == [200, 303, 303]
    signed_in(eve, "Olu", "another few words")


def test_an_account_that_would_be_unsafe_or_unclear_is_refused(eve):
    assert "at least 10 characters" in words(add_person(eve, "Sam", "viewer", "short"))
    assert "has an account already" in words(add_person(eve, "olu", "viewer"))
    assert "Give a name" in words(add_person(eve, "(the token)", "viewer"))
    assert "only engineer" in words(eve.post("/people/remove", data={"name": "Eve"}))
    assert "only engineer" in words(eve.post("/people/change", data={"name": "Eve", "role": "viewer"}))


def test_wrong_passwords_bring_a_wait_that_doubles(eve, monkeypatch):
    def attempt(password, seconds_later=0):
        monkeypatch.setattr(accounts, "time", LaterTime(seconds_later))
        with Client(eve.base_url) as client:
            return client.post("/login", data={"name": "Olu", "password": password}).status_code

    assert [attempt("wrong") for _ in range(5)] == [401] * 5
    assert attempt(PASSWORD, -100) == 429
    assert attempt("wrong", 200) == 401
    assert "Try again in 4 seconds" in words(eve.post("/login", data={"name": "Olu", "password": PASSWORD}))
    assert attempt(PASSWORD, 205) == 303


@pytest.mark.parametrize(
    ("asked", "reached"),
    [("/sensors/cod?period=week", "/sensors/cod?period=week"), ("//other.example", "/"), ("/\\other", "/")],
)
def test_signing_in_returns_to_the_page_asked_for_if_it_is_this_sites(eve, asked, reached):
    with Client(eve.base_url) as client:
        response = client.post("/login", params={"next": asked}, data={"name": "Olu", "password": PASSWORD})
    assert response.headers["location"] == reached


def test_signing_in_works_behind_a_proxy_that_passes_on_neither_host_nor_scheme(eve):
    browser = {
        "Origin": "https://plant.example",
        "Sec-Fetch-Site": "same-origin",
        "Upgrade-Insecure-Requests": "1",
    }
    with Client(eve.base_url, headers=browser) as client:
        response = client.post("/login", data={"name": "Olu", "password": PASSWORD})
    assert (response.headers["location"], "; Secure" in response.headers["set-cookie"]) == ("/", True)


def test_no_password_is_asked_for_through_a_proxy_without_https(eve):
    with Client(eve.base_url, headers={"Upgrade-Insecure-Requests": "1"}) as client:
        assert 'type="password"' not in client.get("/login").text


@pytest.mark.parametrize(
    ("scheme", "allowed", "asks"), [("http", False, False), ("https", False, True), ("http", True, True)]
)
def test_another_computer_signs_in_only_over_https_by_default(tmp_path, monkeypatch, scheme, allowed, asks):
    async def visit(application):
        in_memory = httpx.ASGITransport(application)
        async with httpx.AsyncClient(transport=in_memory, base_url=f"{scheme}://192.0.2.7") as client:
            assert ('type="password"' in (await client.get("/login")).text) == asks
            assert (await client.post("/login", data={"token": TOKEN})).status_code == (303 if asks else 403)
            assert (await client.get("/api/sensors", headers={"Authorization": f"Bearer {TOKEN}"})).is_success

    monkeypatch.setenv("CLEARWELL_TOKEN", TOKEN)
    with serving(Config.load(None, data=tmp_path, port=0, allow_plain_password=allowed)) as server:
        asyncio.run(visit(server.config.app))
