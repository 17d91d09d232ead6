"""Sources are added on the page, tried, saved and changed, with no restart."""

from contextlib import closing

from playwright.sync_api import expect

from tests.live import rig
from tests.live.rig import eventually, running
from tests.live.sources.plant import ZONE, list_values
from tests.live.sources.servers import meter, run_statements
from tests.live.sources.test_mqtt import PASSWORD, Broker
from tests.live.web.browser import PHONE, fits_the_screen, launch, visiting
from tests.live.web.pages import add_person, read_form, signed_in, words


def send(client, address, fields, do):
    return client.post(address, data=fields | {"do": do})


def test_a_folder_and_a_query_are_shown_without_storing_then_saved_and_outlast_a_restart(tmp_path):
    (share := tmp_path / "share").mkdir()
    (share / "export.csv").write_text("Time,Flow (m3/h)\n2026-05-30 07:00,900\n2026-05-30 08:00,910\n")
    url = f"sqlite:///{tmp_path / 'lims.db'}"
    run_statements(url, "CREATE TABLE lab (sampled, TP)", "INSERT INTO lab VALUES ('2025-05-30', '<0.05')")
    folder = {"path": f'"{share}"', "every": "0.05s"}
    query = {"name": "Lab", "system": "sqlite", "database": tmp_path / "lims.db", "every": "0.05s"}
    query["query"] = "SELECT * FROM lab WHERE sampled >= :since"
    with running(tmp_path, toml=ZONE, clock=rig.Clock()) as client:
        assert "Flow (m3/h) New tag 910 2026-05-30 08:00" in words(
            send(client, "/sources/new/files", folder, "show")
        )
        assert "TP New tag <0.05 2025-05-30" in words(send(client, "/sources/new/sql", query, "show"))
        assert list_values(client.service) == {}
        for kind, fields in (("files", folder), ("sql", query)):
            assert send(client, f"/sources/new/{kind}", fields, "save").status_code == 303
        eventually(lambda: list_values(client.service) == {"Flow (m3/h)": ["900", "910"], "TP": ["<0.05"]})
        for kind, fields, reason in (
            ("sql", query, 'Another query is called "Lab"'),
            ("sql", query | {"query": "DELETE FROM lab"}, "only reads"),
            ("files", {"path": client.service.folder / "*.json"}, "own data folder"),
            ("files", folder | {"every": "5"}, "not a duration"),
            ("modbus", {"host": "127.0.0.1"}, "at least one register"),
        ):
            refused = send(client, f"/sources/new/{kind}", fields, "save")
            assert (refused.status_code, reason in words(refused)) == (422, True)
    run_statements(url, "INSERT INTO lab VALUES ('2026-05-31', 0.2)")
    with running(tmp_path, toml=ZONE, clock=rig.Clock()) as client:
        eventually(lambda: list_values(client.service)["TP"] == ["<0.05", "0.2"])
        meter = {"host": "127.0.0.1", "row.tag": "Flow", "row.address": "x", "do": "show"}
        for language, reason in ("en", "Register no. 1, Address: it must be"), ("zh", "寄存器"):
            refused = client.post("/sources/new/modbus", data=meter, headers={"accept-language": language})
            assert reason in words(refused).partition("This source" if language == "en" else "此数据源")[2]
        assert read_form(client.get("/sources/1"), "/sources/1")["path"] == [str(share)]
        client.post("/sources/1/remove")
        assert [source["name"] for source in client.get("/api/sources").json()] == ["Lab"]
        assert list_values(client.service)["Flow (m3/h)"] == ["900", "910"]
        add_person(client, "Ann", "engineer")
        with closing(signed_in(client, "Ann")) as engineer:
            add_person(engineer, "Bo", "operator")
        with closing(signed_in(client, "Bo")) as operator:
            assert send(operator, "/sources/new/files", folder, "show").status_code == 403


def test_a_brokers_password_is_kept_apart_and_goes_nowhere_else(tmp_path):
    broker = Broker(tmp_path)
    login = {
        "host": "127.0.0.1",
        "port": broker.port,
        "username": "plant",
        "ca_certificate": broker.certificate,
    }
    fields = login | {"row.topic": ["outfall/cod", ""], "row.column": ["COD", ""]}
    broker.start()
    try:
        with broker.scada() as publish, running(tmp_path, toml=ZONE) as client:
            publish("outfall/cod", {"time": "2025-01-07T07:00", "value": 25}, retain=True)
            assert "Not authorized" in words(send(client, "/sources/new/mqtt", fields, "show"))
            shown = send(client, "/sources/new/mqtt", fields | {"password": PASSWORD}, "show")
            assert "COD New tag 25 2025-01-07 07:00" in words(shown)
            send(client, "/sources/new/mqtt", fields | {"password": PASSWORD}, "save")
            eventually(lambda: list_values(client.service) == {"COD": ["25"]})
            send(client, "/sources/1", fields | {"row.column": "Outfall COD"}, "save")
            eventually(lambda: list_values(client.service).get("Outfall COD") == ["25"])
            moved = send(client, "/sources/1", fields | {"port": rig.free_port()}, "show")
            assert "give the password again" in words(moved)
            for response in (shown, client.get("/sources/1"), client.get("/api/backup")):
                assert PASSWORD.encode() not in response.content
        (client.service.folder / "secrets.json").unlink()  # as when a backup is restored elsewhere
        with running(tmp_path, toml=ZONE) as client:
            assert "password is not on this computer" in client.get("/health").text
            send(client, "/sources/1", fields | {"password": PASSWORD}, "save")
            eventually(lambda: client.get("/health").status_code == 200)
            client.post("/sources/1/remove")
        assert PASSWORD not in (client.service.folder / "secrets.json").read_text()
    finally:
        broker.stop()


def test_in_a_browser_a_register_is_saved_in_the_byte_order_that_is_chosen(tmp_path):
    port = rig.free_port()
    with (
        meter(tmp_path, port),
        running(tmp_path, toml=ZONE) as client,
        launch() as browser,
        visiting(browser, client, PHONE) as page,
    ):
        page.goto("/sources/new/modbus")
        for name, text in {"host": "127.0.0.1", "port": port, "row.tag": "Flow", "row.address": 2}.items():
            page.locator(f'[name="{name}"]').fill(str(text))
        page.get_by_role("button", name="Another register").click()
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text('Choose the byte order of "Flow"')).to_be_visible()
        page.get_by_role("button", name="Show the values").click()
        expect(page.get_by_role("radio")).to_have_count(4)
        page.get_by_role("radio", name="1234.5 CDAB").check()
        assert fits_the_screen(page)
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text("Last good value")).to_be_visible()
        assert list_values(client.service)["Flow"][0] == "1234.5"
