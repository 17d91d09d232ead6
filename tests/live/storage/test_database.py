"""What was acknowledged is kept: through a kill, a full disk, a backup and a later release."""

import hashlib
import os
import sqlite3
import sys
import threading
from contextlib import closing, suppress

import httpx
import pytest

from clearwell import ClearwellError
from clearwell.live.sensors import runner as runners
from clearwell.live.sensors.service import Service
from clearwell.live.sensors.writer import SensorWriter
from clearwell.live.storage import database, migrations
from tests.live import rig
from tests.live.rig import assert_same, eventually, expected, later, readings, running, sensor


def test_a_service_killed_mid_write_goes_on_exactly_where_it_was(tmp_path):
    sensor("cod").save(tmp_path / "cod.cwm")
    tags = [
        {"time": row["time"], "values": {name: value}}
        for row in readings(later("cod", 70))
        for name, value in row["values"].items()
    ]
    acknowledged = []

    def stream(client):
        with suppress(httpx.TransportError):
            for tag in tags[len(acknowledged) :]:
                client.send_to("cod", tag)
                acknowledged.append(tag)

    for enough in (41, 90, None):
        with rig.process(tmp_path, "serve", "cod.cwm") as client:
            assert client.send_to("cod", acknowledged)["stored"] == 0
            sender = threading.Thread(target=stream, args=[client])
            sender.start()
            if enough:
                eventually(lambda enough=enough: len(acknowledged) >= enough)
                client.process.kill()
            sender.join()
            if not enough:
                assert_same(client.predictions("cod"), expected("cod", 70))
                assert client.get("/api/sensors/cod/model", params={"number": 2}).status_code == 404
                client.process.terminate()
                assert client.process.wait(rig.WAIT) == 0 or os.name == "nt"


@pytest.mark.parametrize("checkpoints", [True, False])
def test_a_restart_repeats_late_results_and_grace_periods_as_they_happened(
    tmp_path, monkeypatch, checkpoints
):
    if not checkpoints:
        monkeypatch.setattr(SensorWriter, "save_checkpoint", lambda *_: None)
    rows, clock = readings(later("cod", 16)), rig.Clock()
    parts = [
        [*rows[:4], {"time": rows[4]["time"], "values": {"COD": 25}}],
        [rows[4], *rows[6:9], rows[5], {"time": rows[9]["time"], "values": {}}, rows[10]],
        rows[11:],
    ]

    def play(client, part):
        for row in part:
            client.send_to("cod", row)
        clock.now += 3600 * (part is parts[0])
        client.service.find_runner("cod").tick()
        return client.predictions("cod")

    (tmp_path / "unbroken").mkdir()
    with running(tmp_path / "unbroken", {"cod": sensor("cod")}, clock=clock) as client:
        unbroken = [play(client, part) for part in parts]
    for part, wanted in zip(parts, unbroken, strict=True):
        with running(tmp_path, {"cod": sensor("cod")}, clock=clock) as client:
            assert_same(play(client, part), wanted)


def test_checkpoints_keep_up_with_the_record(tmp_path, monkeypatch):
    monkeypatch.setattr(runners, "CHECKPOINT_AFTER", 1e-9)
    with running(tmp_path, {"cod": sensor("cod")}) as client:
        for row in readings(later("cod", 5)):
            client.send_to("cod", row)
        newest = [(client.service.record.version,)]
        eventually(lambda: client.service.database.query("SELECT event FROM checkpoints") == newest)


def test_a_full_disk_is_an_error_and_then_all_goes_on(tmp_path):
    rows = readings(later("cod", 600))
    with running(tmp_path, {"cod": sensor("cod", "last-value")}) as client:
        client.send_to("cod", rows[:5])
        client.service.database.query_on_writer("PRAGMA max_page_count = 1")  # no more than it has
        response = client.post("/api/sensors/cod/readings", json=rows[5:])
        assert response.status_code == 507
        assert "disk is full" in response.json()["detail"]
        assert client.get("/health").status_code == 503
        client.service.database.query_on_writer("PRAGMA max_page_count = 1000000")
        assert client.send_to("cod", rows)["stored"] == 2 * 595
        assert_same(client.predictions("cod"), expected("cod", 600, "last-value"))
        assert client.get("/health").status_code == 200


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit another process's files")
def test_a_write_that_the_system_refuses_is_never_acknowledged(tmp_path):
    import resource

    sensor("cod").save(tmp_path / "cod.cwm")
    rows = readings(later("cod", 60))
    with rig.process(tmp_path, "serve", "cod.cwm") as client:
        client.send_to("cod", rows[:10])
        room = (tmp_path / "clearwell-data" / "clearwell.db-wal").stat().st_size + 200_000
        resource.prlimit(client.process.pid, resource.RLIMIT_FSIZE, (room, room))
        statuses = [client.post("/api/sensors/cod/readings", json=row).status_code for row in rows[10:]]
    assert set(statuses) == {200, 507}
    with running(tmp_path) as client:
        stored = [client.send_to("cod", row)["stored"] for row in rows[10:]]
    assert stored == [0 if status == 200 else 2 for status in statuses]


def test_predictions_that_cannot_be_stored_wait_until_they_can(tmp_path, monkeypatch):
    monkeypatch.setattr(runners, "RETRY_AFTER", 0.1)
    with running(tmp_path, {"cod": sensor("cod")}) as client:
        run = client.service.database.query_on_writer
        run("CREATE TEMP TRIGGER full BEFORE INSERT ON predictions BEGIN SELECT raise(FAIL, 'no room'); END")
        assert client.send_to("cod", readings(later("cod", 3)))["waiting"]
        assert "no room" in client.get("/api/sensors/cod").json()["problem"]
        run("DROP TRIGGER full")
        assert_same(client.predictions("cod"), expected("cod", 3))
        assert client.get("/health").status_code == 200


def test_a_backup_taken_while_running_goes_on_elsewhere(tmp_path):
    rows, elsewhere = readings(later("cod", 12)), tmp_path / "elsewhere"
    (elsewhere / "clearwell-data").mkdir(parents=True)
    with running(tmp_path, {"cod": sensor("cod")}) as client:
        client.send_to("cod", rows[:6])
        (elsewhere / "clearwell-data" / "clearwell.db").write_bytes(client.get("/api/backup").content)
    with running(elsewhere) as client:
        client.send_to("cod", rows[6:])
        assert_same(client.predictions("cod"), expected("cod", 12))


def test_a_later_release_migrates_and_an_earlier_one_refuses(tmp_path, monkeypatch):
    with running(tmp_path, {"cod": sensor("cod")}) as client:
        client.send_to("cod", readings(later("cod", 4)))
    with monkeypatch.context() as patch:
        patch.setattr(
            migrations,
            "MIGRATIONS",
            (*migrations.MIGRATIONS, migrations.Migration("ALTER TABLE sensors ADD note TEXT")),
        )
        with running(tmp_path) as client:
            assert_same(client.predictions("cod"), expected("cod", 4))
            assert client.service.database.query_on_writer("SELECT note FROM sensors") == [(None,)]
    file = tmp_path / "clearwell-data" / "clearwell.db"
    before = file.read_bytes()
    with pytest.raises(ClearwellError, match=r"from a newer Clearwell.*Upgrade"):
        database.Database(file.parent, {})
    assert file.read_bytes() == before


def test_released_migrations_never_change():
    """Users' databases have run them. To change the schema, add a file to the next version's folder."""
    digests = [
        hashlib.sha256("".join(m.script.split()).encode()).hexdigest()[:12] for m in migrations.MIGRATIONS
    ]
    assert digests[:2] == ["425978fd5906", "d1cb508e50c8"]


def test_one_damaged_sensor_leaves_the_others_running(tmp_path):
    with running(tmp_path, {"bod": sensor("bod"), "cod": sensor("cod")}) as client:
        client.service.database.query_on_writer("UPDATE checkpoints SET content = x'00' WHERE sensor = 1")
    with running(tmp_path) as client:
        assert [each["name"] for each in client.get("/api/sensors").json()] == ["cod"]
        assert '"bod" is damaged' in client.get("/health").json()["problems"][0]
    with running(tmp_path, {"bod": sensor("bod")}) as client:
        assert client.get("/health").status_code == 200


def test_a_folder_in_use_or_with_another_file_is_refused(tmp_path):
    with Service(tmp_path), pytest.raises(ClearwellError, match="already serving"):
        database.Database(tmp_path, {})
    (tmp_path / "clearwell.db").write_text("These are not the pages of a database.")
    with pytest.raises(ClearwellError, match="not a database"):
        database.Database(tmp_path, {})
    (tmp_path / "clearwell.db").unlink()
    with closing(sqlite3.connect(tmp_path / "clearwell.db")) as other:
        other.execute("CREATE TABLE orders (id)")
    with pytest.raises(ClearwellError, match="another program's"):
        database.Database(tmp_path, {})
