"""Watched files, as exports and people really write them."""

import os
import threading
from contextlib import contextmanager
from datetime import timedelta

import polars as pl
import pytest

from clearwell.live.config import Files
from clearwell.live.sensors.runner import SharedSettings
from clearwell.live.sensors.service import Service
from clearwell.live.sources import files
from clearwell.live.sources.files import FilesConnector
from clearwell.sensor.online.output import as_records
from tests.live import rig
from tests.live.rig import (
    assert_same,
    eventually,
    expected,
    later,
    list_changes,
    predictions,
    running,
    sensor,
)
from tests.live.sources.plant import add_renamed_tag, empty_plant, list_values
from tests.plants import plant, with_values

FRAME = plant(90).with_columns(pl.col("time").cast(pl.Date), pl.exclude("time").round(1))


@pytest.fixture(scope="module")
def model():
    return rig.fitted(FRAME[:80], target="y")


@contextmanager
def watching(folder, model, path):
    """Yields a function that looks twice, `seconds` apart, and gives the problems."""
    clock = rig.Clock()
    with Service(folder / "data", SharedSettings(clock)) as service:
        runner = service.runners.get("s") or service.install("s", model)
        connector = FilesConnector(Files(path=path, sensor="s"), service)

        def look(seconds=10):
            connector.look()
            clock.now += seconds
            connector.look()
            eventually(runner.wait_until_applied)
            return " ".join(connector.problems())

        look.runner, look.connector = runner, connector
        yield look


def save(frame, path):
    """Each saving has a later date, however coarse the disk's clock."""
    frame.write_excel(path) if path.suffix == ".xlsx" else frame.write_csv(path)
    save.count = getattr(save, "count", 0) + 1
    os.utime(path, (1.7e9 + save.count,) * 2)


def results(look):
    return rig.results(look.runner)


def test_an_export_and_a_workbook_in_one_folder_give_what_predict_gives(tmp_path, model):
    (share := tmp_path / "share").mkdir()
    (share / "~$laboratory.xlsx").write_bytes(b"\x05Ann" + b" " * 160)
    (share / "manual.pdf").write_bytes(b"%PDF")
    with watching(tmp_path, model, share) as look:
        save(with_values(FRAME, "a", 83, 5.0)[80:85].drop("y"), share / "export-1.csv")
        save(FRAME[:82].select("time", "y"), share / "laboratory.xlsx")
        assert look() == ""
        save(FRAME[82:].drop("y"), share / "export-2.csv")
        save(FRAME.select("time", "y"), share / "laboratory.xlsx")
        assert look(100) == ""
        assert_same(predictions(look.runner), as_records(model.predict(FRAME[80:])))
    with watching(tmp_path, model, share) as look:
        assert (look(), look.runner.stored) == ("", 0)


def test_a_half_written_file_gives_no_half_value_and_no_fault_until_it_stays_so(tmp_path, model):
    text, book = tmp_path / "lab.csv", tmp_path / "lab.xlsx"
    with watching(tmp_path, model, tmp_path / "lab.*") as look:
        text.write_text("time,y\n2024-03-21,141\n2024-03-22,15")
        assert (look(), results(look)) == ("", [141])
        text.write_text("time,y\n2024-03-21,141\n2024-03-22,152")
        assert (look(100), results(look)) == ("", [141, 152])
        save(FRAME[82:84], book)
        whole = book.read_bytes()
        book.write_bytes(whole[:900])
        assert look() == ""
        assert "lab.xlsx" in look(100)
        book.write_bytes(whole)
        assert (look(), len(results(look))) == ("", 4)


def test_a_file_that_is_locked_or_away_is_a_fault_only_if_that_lasts(tmp_path, model, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(13, "It is in use")

    path = tmp_path / "lab.csv"
    with watching(tmp_path, model, path) as look:
        assert "No such file" in look()
        save(FRAME[80:82], path)
        with monkeypatch.context() as patch:
            patch.setattr(type(path), "open", refuse)
            assert look() == ""
            assert "lab.csv: It is in use" in look(100)
        assert (look(400), len(results(look))) == ("", 2)
        path.unlink()
        assert look() == ""
        assert "the drive is away" in look(100)
        save(FRAME[80:83], path)
        assert (look(), len(results(look))) == ("", 3)
        assert "no new value" in look(6 * 86_400)


def test_only_news_in_a_file_overrides_a_correction_and_a_moved_result_leaves_its_old_date(tmp_path, model):
    path, rows = tmp_path / "lab.csv", FRAME[80:85].select("time", y=pl.Series([141, 900, 143, None, 145]))
    with watching(tmp_path, model, path) as look:
        save(rows, path)
        look()
        rig.accept(look.runner, {"time": "2024-03-22", "values": {"y": 142}}, by="Ann")
        save(rows.with_columns(y=pl.Series([151, 900, None, 143, 145])), path)
        assert (look(), results(look)) == ("", [151, 142, 143, 145])
        assert list_changes(look.runner)[0].by == "lab.csv"


def test_a_mistyped_year_and_unknown_columns_are_named(tmp_path, model):
    path = tmp_path / "lab.csv"
    with watching(tmp_path, model, path) as look:
        save(FRAME[80:83].select("time", other="y"), path)
        assert "No file has a column" in look()
        save(FRAME[80:83].with_columns(pl.col("time") + pl.Series([0, 9000, 0]) * timedelta(days=1)), path)
        assert "lab.csv: 2048-11-11 is in the future" in look()
        assert len(results(look)) == 2


def test_the_service_watches_what_live_toml_names(tmp_path):
    toml = '[[files]]\npath = "exports/*.csv"\nsensor = "cod"\nevery = "0.05s"\nsame = "FIT101=Flow"'
    (tmp_path / "exports").mkdir()
    with running(tmp_path, {"cod": sensor("cod")}, toml) as client:
        later("cod", 6).rename({"Flow (m3/h)": "FIT101"}).write_csv(tmp_path / "exports" / "outfall.csv")
        assert_same(eventually(lambda: client.predictions("cod")), expected("cod", 6))
        eventually(lambda: client.get("/health").status_code == 200)
        (source,) = client.get("/api/sources").json()
    assert (source["name"], source["fault"], source["age"] < rig.WAIT) == ("*.csv", None, True)


def test_without_a_sensor_files_feed_the_plant_and_a_renamed_tag_keeps_its_unit(tmp_path):
    (tmp_path / "export.csv").write_text(
        "Time,AI204,pH\n2025-01-07 07:00,0.308,7.1\n2025-01-07 08:00,0.31,7.2\n"
    )
    with empty_plant(tmp_path) as service:
        add_renamed_tag(service)
        connector = FilesConnector(Files(path=tmp_path / "export.csv"), service)
        connector.look(), connector.look()
        assert list_values(service) == {"SS (mg/L)": ["250", "308", "310"], "pH": ["7.1", "7.2"]}


@pytest.mark.parametrize("step", ["_list_versions", "_load"])
def test_a_drive_that_hangs_is_not_connected_until_it_answers(tmp_path, model, monkeypatch, step):
    save(FRAME, path := tmp_path / "export.csv")
    with watching(tmp_path, model, path) as look:
        connector, answers, real = look.connector, threading.Event(), getattr(files, step)
        connector.look()
        monkeypatch.setattr(files, "_PATIENCE", 0.05)
        monkeypatch.setattr(files, step, lambda *given, **options: answers.wait() and real(*given, **options))
        (looking := threading.Thread(target=connector.look, daemon=True)).start()
        eventually(lambda: "The drive does not answer" in connector.failure)
        answers.set()
        looking.join()
        assert connector.connected
