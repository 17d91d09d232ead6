"""The files in `dist`, used as a plant would use them: `make test-windows`.

Installing is slow, so the tests of the installer share one computer, and each goes on from the one before.
"""

import json
import re
import shutil
import sqlite3
import ssl
import zipfile
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote

import httpx
import pytest
from playwright.sync_api import expect

from clearwell import __version__
from clearwell.live.storage.migrations import MIGRATIONS
from installer.tests.wine import PATIENCE, new_computer
from tests.live import rig
from tests.live.web import browser

PROJECT = Path(__file__).parents[2]
SETUP = PROJECT / "dist" / f"clearwell-{__version__}-setup.exe"
ZIP = PROJECT / "dist" / f"clearwell-{__version__}-windows.zip"
SCHEMA_2 = PROJECT / "tests" / "stored" / "2" / "plant.db"


@pytest.fixture(scope="module")
def computer(tmp_path_factory):
    with new_computer(tmp_path_factory.mktemp("wine")) as computer:
        shutil.copy(SETUP, computer.drive / "setup.exe")
        yield computer


def read_database(path):
    with closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0], list(db.iterdump())


def choose_port(home):
    """So that the tests never meet a Clearwell that runs on this computer."""
    home.mkdir(exist_ok=True)
    (home / "live.toml").write_text(f'data = "data"\nport = {rig.free_port()}\n')


def click_icon(computer, program):
    computer.opened.unlink(missing_ok=True)
    computer.run(program / "Clearwell.exe")
    rig.eventually(lambda: computer.opened.exists() and computer.opened.read_text().strip())
    return computer.opened.read_text().strip()


def run_command(computer, program, *words):
    return computer.run("cmd", "/c", program / "commands" / "clearwell.cmd", *words)


def uninstall(computer, program):
    """From a copy, as it runs itself, but in a way that can be waited for."""
    copy = Path(shutil.copy(program / "Uninstall.exe", computer.drive))
    script = computer.drive / "uninstall.cmd"
    script.write_text(f"{computer.name(copy)} /S _?={computer.name(program)}\r\n")
    computer.run("cmd", "/c", script)


def watch_the_simulated_plant(address):
    with (
        browser.launch() as chromium,
        rig.Client(address) as client,
        browser.visiting(chromium, client, browser.DESKTOP) as page,
    ):
        page.goto("/")
        page.get_by_role("button", name="Try the simulated plant").click()
        demo = page.get_by_role("link", name="Open it").get_attribute("href", timeout=1000 * PATIENCE)
        with rig.Client(demo) as other, browser.visiting(chromium, other, browser.DESKTOP) as tab:
            tab.goto("/")
            tab.get_by_role("link", name="simulated-bod5", exact=True).click()
            expect(tab.locator("#chart .predicted").first).to_be_attached()
            tab.goto("/language/zh")
            tab.goto("/sensors/simulated-bod5/report")
            report = tab.frame_locator("iframe")
            expect(report.locator("html")).to_have_attribute("lang", re.compile("^zh"))
            expect(report.locator("svg text", has_text=re.compile("[一-龥]")).first).to_be_visible()
        page.get_by_role("button", name="Stop it").click()
        expect(page.get_by_role("heading", name="Welcome to Clearwell")).to_be_visible()


def list_sensors(address, **options):
    return sorted(sensor["name"] for sensor in httpx.get(f"{address}/api/sensors", **options).json())


def list_stored_sensors():
    with closing(sqlite3.connect(f"file:{SCHEMA_2}?immutable=1", uri=True)) as db:
        return sorted(name for (name,) in db.execute("SELECT name FROM sensors WHERE running"))


def test_the_zip_holds_each_licence_and_nothing_that_needs_avx2_or_serves_wine():
    with zipfile.ZipFile(ZIP) as archive:
        names = "\n".join(archive.namelist())
        listed = re.sub(r"[-_.]", "", archive.read("Clearwell/licences/README.txt").decode().lower())
    libraries = set(re.findall(r"site-packages/(\w+)-[^/]+\.dist-info/\n", names))
    assert {"polars_runtime_compat", "numba", "sqlalchemy"} <= libraries
    assert not [name for name in libraries if f"\n{name.replace('_', '').lower()} " not in listed]
    assert "polars_runtime_32" not in names
    assert "bcryptprimitives" not in names


def test_every_link_in_the_manual_leads_somewhere(tmp_path):
    with zipfile.ZipFile(ZIP) as archive:
        archive.extractall(tmp_path, [name for name in archive.namelist() if "Clearwell/manual/" in name])
    links = [
        (page, *unquote(link).partition("#")[::2])
        for page in tmp_path.rglob("*.html")
        for link in re.findall(r'(?:href|src)="([^":]+)"', page.read_text("utf-8"))
    ]
    broken = [
        (page.name, file, anchor)
        for page, file, anchor in links
        if not (target := page.parent / file if file else page).exists()
        or (anchor and f'id="{anchor}"' not in target.read_text("utf-8"))
    ]
    assert len(links) > 100
    assert not broken


def test_the_zip_runs_the_demo_with_nothing_installed(computer):
    with zipfile.ZipFile(ZIP) as archive:
        archive.extractall(computer.drive / "Kläranlage 水厂")
    program = computer.drive / "Kläranlage 水厂" / "Clearwell"
    choose_port(program / "plant")
    address = click_icon(computer, program)
    assert click_icon(computer, program) == address
    watch_the_simulated_plant(address)
    computer.run(program / "python" / "python.exe", "-I", "-m", "clearwell_windows", "stop")
    assert (program / "plant" / "clearwell.log").read_text("utf-8").strip().endswith("Stopped.")
    shutil.rmtree(program)


def test_a_silent_install_leaves_nothing_to_compile_for_the_first_sensor(computer):
    program = computer.local / "Programs" / "Clearwell"
    choose_port(computer.local / "Clearwell")
    computer.run(computer.drive / "setup.exe", "/S")
    assert len(list(computer.drive.glob("users/**/Clearwell.lnk"))) == 2
    compiled = sorted(program.rglob("*.nbc"))
    run_command(computer, program, "demo", "--out", r"C:\demo")
    assert (computer.drive / "demo" / "simulated-bod5.html").exists()
    watch_the_simulated_plant(click_icon(computer, program))
    assert compiled
    assert sorted(program.rglob("*.nbc")) == compiled


def test_an_upgrade_stops_the_service_and_backs_a_schema_2_database_up_first(computer):
    home, program = computer.local / "Clearwell", computer.local / "Programs" / "Clearwell"
    (home / "older").mkdir()
    shutil.copy(SCHEMA_2, home / "older" / "clearwell.db")
    (home / "live.toml").write_text((home / "live.toml").read_text().replace('"data"', '"older"'))
    (program / "python" / "of-the-old-release.py").touch()
    computer.run(computer.drive / "setup.exe", "/S")
    assert not (program / "python" / "of-the-old-release.py").exists()
    address = click_icon(computer, program)
    assert httpx.get(f"{address}/api/sensors").status_code == 401  # the stored plant has accounts
    (backup,) = (home / "backups").iterdir()
    assert read_database(backup) == read_database(SCHEMA_2)


def test_an_administrator_makes_it_start_at_boot_for_other_computers_too(computer):
    home, program = (
        computer.drive / "ProgramData" / "Clearwell",
        computer.drive / "Program Files" / "Clearwell",
    )
    computer.run(computer.drive / "setup.exe", "/S", "/FIREWALL")
    assert not (computer.local / "Programs" / "Clearwell").exists()
    assert read_database(computer.local / "Clearwell" / "older" / "clearwell.db")[0] == len(MIGRATIONS)

    computer.cut_the_power()
    (program / "state" / "address.txt").unlink()
    computer.boot()
    rig.eventually((program / "state" / "address.txt").exists)
    address = (program / "state" / "address.txt").read_text()
    token = json.loads((home / "older" / "secrets.json").read_text())["CLEARWELL_TOKEN"]
    trust = ssl.create_default_context(cafile=home / "older" / "https-certificate.pem")
    assert httpx.get(f"{address}/api/sensors", verify=trust).status_code == 401
    headers = {"authorization": f"Bearer {token}"}
    assert list_sensors(address, verify=trust, headers=headers) == list_stored_sensors()


def test_uninstalling_keeps_the_data(computer):
    home, program = (
        computer.drive / "ProgramData" / "Clearwell",
        computer.drive / "Program Files" / "Clearwell",
    )
    uninstall(computer, program)
    assert not program.exists()
    assert not list(computer.drive.rglob("Clearwell*.lnk"))
    computer.run("reg", "query", r"HKLM\System\CurrentControlSet\Services\Clearwell", status=1)
    assert (home / "clearwell.log").read_text("utf-8").strip().endswith("Stopped.")
