from contextlib import contextmanager
from dataclasses import replace

import pytest

from clearwell.live.permit.watch import PermitWatch
from clearwell.live.record.merging import Sender
from clearwell.live.record.regroup import add_formula, join, rename
from clearwell.live.record.tables import store_table
from clearwell.live.sensors.intake import Intake
from clearwell.live.sensors.runner import SharedSettings
from clearwell.live.sensors.service import Service
from clearwell.permits import read_permit
from clearwell.records import Loaded, read
from tests.live import rig
from tests.live.alarms.rig import watching
from tests.live.rig import BOD, COD

MONTHLY = {"name": "a", "column": "BOD5", "period": "month", "statistic": "mean", "at_most": 250}


@contextmanager
def judging(folder, **limit):
    """A service with the laboratory's sensor, on 10 June 2025, and its permit."""
    with Service(folder, SharedSettings(rig.Clock("2025-06-10T12:00"))) as service:
        if not (service.runners or service.damaged):
            service.install("bod", rig.sensor("bod"))
        watch = PermitWatch(service, None)
        watch.change(read_permit({"limit": MONTHLY | limit}), "Ana")
        yield service, watch


def send(runner, values, column=BOD, time=""):
    """`values` by the day of June."""
    rig.accept(
        runner, [{"time": f"2025-06-{day:02}{time}", "values": {column: v}} for day, v in values.items()]
    )
    rig.eventually(runner.wait_until_applied)


def upload(watch, values, column=BOD):
    rows = "".join(f"2025-06-{day:02},{value}\n" for day, value in values.items())
    Intake(watch._service).upload([Loaded("lab.csv", f"Date,{column}\n{rows}".encode())])


def june(watch):
    return watch.assess().to_polars().select("results", "value", "note").row(-1)


def withdraw(service, day):
    Intake(service, "bod").withdraw_result(f"2025-06-{day:02}")


def test_two_measurements_of_one_name_are_never_mixed(tmp_path):
    limit = {"period": "day", "statistic": "max", "at_most": 5}
    columns = "NH4", "uploaded: NH4", "NH4: NH4"
    with watching(tmp_path) as plant:
        watch = plant.monitor.permit
        plant.measure(*[2.0] * 8)
        Intake(watch._service).upload([Loaded("lab.csv", b"Date,NH4 (mg/L)\n2025-06-01,30")])
        watch.change(read_permit({"limit": [limit | {"name": c, "column": c} for c in columns]}), "Ana")
        assessment = watch.assess()
    assert 'Write "NH4: NH4 (mg/L)" or "uploaded: NH4 (mg/L)"' in assessment.mistakes[0]
    assert [each.periods["value"][0] for each in assessment.limits] == pytest.approx([30, 2])
    assert [bool(each.estimates) for each in assessment.limits] == [False, True]


def test_a_breach_outlasts_the_renaming_of_its_column_and_the_stopping_of_its_sensor(tmp_path):
    limit = {"name": "a", "column": "AI204", "period": "day", "statistic": "max", "at_most": 5}
    with watching(tmp_path) as plant:
        watch, sensor = plant.monitor.permit, plant.runner.sensor
        plant.service.install("NH4", replace(sensor, conventions=sensor.conventions.adding(same="NH4=AI204")))
        plant.measure(2, 9, 2)
        watch.change(read_permit({"limit": limit}), "Ana")
        plant.service.retire("NH4")
        assert watch.assess().limits[0].periods.select("value", "breached").rows() == [(9, True)]


@pytest.mark.parametrize("time", ["", "T08:30"])
def test_a_result_counts_once_and_a_withdrawn_one_nowhere_until_that_is_undone(tmp_path, time):
    with judging(tmp_path) as (service, watch):
        runner = service.runners["bod"]
        for each in (runner, service.install("spare", rig.sensor("bod"))):
            send(each, {1: 200, 2: 220, 3: 180}, time=time)
        upload(watch, {1: 0.2, 2: 0.22, 3: 0.18}, "BOD5 (g/L)")
        watch.change(read_permit({"limit": MONTHLY | {"column": BOD}}), "Ana")
        assert june(watch)[:2] == (3, pytest.approx(200))
        withdraw(service, 3)
        assert june(watch)[:2] == (2, pytest.approx(210))
        service.retire("bod")
        june(watch)
        rig.undo(runner, rig.list_changes(runner)[0].id, "Ana")
        assert june(watch)[:2] == (3, pytest.approx(200))


def test_undoing_a_result_of_the_wrong_date_brings_back_that_dates_uploaded_one(tmp_path):
    with judging(tmp_path) as (service, watch):
        runner = service.runners["bod"]
        upload(watch, {2: 300})
        change = rig.accept(runner, {"time": "2025-06-02", "values": {BOD: 200}}, by="Ana").change
        assert june(watch)[:2] == (1, 200)
        rig.undo(runner, change, "Ana")
        assert june(watch)[:2] == (1, 300)


@pytest.mark.parametrize("damage", ["DELETE FROM checkpoints", "DELETE FROM checkpoints; DELETE FROM models"])
def test_results_count_and_go_on_coming_while_their_sensor_is_damaged(tmp_path, damage):
    with judging(tmp_path) as (service, watch):
        send(service.runners["bod"], {5: 240, 6: 220})
    rig.alter_database(tmp_path, damage)
    with judging(tmp_path) as (service, watch):
        Intake(service, "bod").accept({"time": "2025-06-07", "values": {"BOD5": 230}})
        assert (list(service.damaged), june(watch)[:2]) == (["bod"], (3, 230))


def test_results_count_after_a_new_model_has_dropped_their_column(tmp_path):
    with judging(tmp_path, column="COD") as (service, watch):
        upload(watch, {1: 400}, COD)
        send(service.runners["bod"], {2: 500}, COD)
        service.install("bod", rig.fitted(rig.PLANTS["bod"][0][:60].drop(COD), target="BOD5"))
        assert june(watch)[:2] == (2, 450)


def test_a_result_that_the_sensor_doubts_counts_with_a_note_until_the_next_bears_it_out(tmp_path):
    with judging(tmp_path) as (service, watch):
        send(service.runners["bod"], {1: 200, 2: 900})
        results, value, note = june(watch)
        assert (results, value) == (2, 550)
        assert "1 result counted, though doubted by the sensor as surprising." in note
        send(service.runners["bod"], {3: 880})
        assert "doubted" not in june(watch)[2]


def test_an_upload_in_another_unit_is_converted_although_the_first_named_none(tmp_path):
    with judging(tmp_path, column="TN") as (_, watch):
        for day, (column, value) in enumerate({"TN": 8, "TN (mg/L)": 10, "TN (g/L)": 0.012}.items(), 1):
            upload(watch, {day: value}, column)
        assert june(watch)[:2] == (3, pytest.approx(10))


@pytest.mark.parametrize("watched", [False, True])
@pytest.mark.parametrize("column", ["TN", "Twice"])
def test_a_row_with_an_unreadable_date_leaves_its_month_in_doubt_until_it_is_corrected(
    tmp_path, watched, column
):
    rows = "".join(f"2025-05-{day:02},{7 + day % 3}\n" for day in range(1, 32))
    with judging(tmp_path, column=column, statistic="max", at_most=20) as (service, watch):

        def judge(extra, **sender):
            content = "Date,TN (mg/L)\n" + rows.replace("2025-05-20", f"{extra}2025-05-20")
            with service.record.editing(Sender("lab.csv", watched=watched, **sender)) as edit:
                store_table(
                    edit, read(Loaded("lab.csv", content.encode())), Intake(service).scope, origin="lab"
                )
                if not edit.tags.find("Twice"):
                    add_formula(edit, "Twice (mg/L) = 2 * [TN]", "UTC")
            return watch.assess().limits[0].periods.select("results", "breached", "partial").row(0)

        assert judge("2025-05-91,25\n") == (31, False, True)
        assert judge("", place="another folder") == (31, False, watched)
        assert judge("2025-05-19,5\n") == (32, False, False)


def test_a_bare_limit_is_refused_once_its_name_has_passed_to_a_tag_of_another_unit(tmp_path):
    with judging(tmp_path, column="TP", at_most=1) as (service, watch):
        upload(watch, {1: 3}, "TP (mg/L)")
        upload(watch, {2: 0.003}, "P (g/L)")
        with service.editing(Sender("Ana", by_hand=True)) as edit:
            join(edit, edit.tags.require("P").tag, edit.tags.require("TP").tag)
            rename(edit, edit.tags.require("P").tag, "TP")
        assert "more than one unit" in watch.assess().mistakes[0]


def test_two_samples_of_one_date_are_each_judged(tmp_path):
    with judging(tmp_path, statistic="max", at_most=10) as (service, watch):
        Intake(service).upload([Loaded("lab.csv", f"Date,{BOD}\n2025-06-02,4\n2025-06-02,14".encode())])
        assert june(watch)[:2] == (2, 14)


def test_a_limit_from_before_there_were_tags_is_judged_on_each_tag_that_its_name_became(tmp_path):
    limit = {"name": "a", "column": "NH4", "period": "day", "statistic": "max", "at_most": 5}
    with watching(tmp_path) as plant:
        plant.measure(*[2.0] * 8)
        Intake(plant.service).upload([Loaded("lab.csv", b"Date,NH4 (mg/L)\n2025-06-01,30")])
        plant.monitor.permit.store.save(read_permit({"limit": limit}), 0, "Ana")
        assessment = PermitWatch(plant.service, None).assess()
    breached = {each.limit.name: each.periods["breached"][0] for each in assessment.limits}
    assert (breached, assessment.mistakes) == ({"a (NH4)": False, "a (uploaded)": True}, ())


def test_a_watched_files_row_that_is_dated_in_the_future_keeps_no_limit(tmp_path):
    rows = "".join(f"2025-05-{day:02},{7 + day % 3}\n" for day in range(3, 25, 7))
    with judging(tmp_path, column="TN", at_most=10, complete=4) as (service, watch):

        def judge(last):
            table = read(Loaded("lab.csv", f"Date,TN (mg/L)\n{rows}{last}\n".encode()))
            with service.record.editing(Sender("lab.csv", unattended=True, watched=True)) as edit:
                store_table(edit, table, Intake(service).scope, origin="lab")
            return watch.assess().limits[0].periods.select("results", "breached", "partial").row(0)

        assert judge("2025-07-31,40") == (4, False, True)
        assert judge("2025-05-31,9") == (5, False, False)
