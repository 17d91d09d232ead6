"""Against PostgreSQL and MariaDB, which the tests start on loopback, through ODBC, and on an SQLite file."""

import os
import signal
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from urllib.parse import quote_plus

import numpy as np
import pytest

from clearwell import ClearwellError
from clearwell.live.config import Sql
from clearwell.live.record import changes
from clearwell.live.record.merging import Sender
from clearwell.live.sensors.intake import Intake
from clearwell.live.sources import databases, sql, stretches
from clearwell.live.sources.databases import OtherDatabase
from clearwell.timeutils import format_time
from tests.live import rig
from tests.live.sources.plant import empty_plant, list_values
from tests.live.sources.servers import PASSWORD, MariaDb, Postgres, require_file, run_statements

QUERY = "SELECT sampled, test, result FROM results WHERE sampled >= :since AND test NOT LIKE 'QC :a%'"
TABLE = "DROP TABLE IF EXISTS results", "CREATE TABLE results (sampled DATE, test TEXT, result TEXT)"


@pytest.fixture(scope="module")
def postgres():
    with Postgres.running() as server:
        yield server


@pytest.fixture(scope="module")
def mariadb():
    with MariaDb.running() as server:
        yield server


@pytest.fixture(params=["PostgreSQL", "MariaDB", "ODBC"])
def server(request, monkeypatch):
    server = request.getfixturevalue("mariadb" if request.param == "MariaDB" else "postgres")
    url = server.url.replace("+pymysql", "")
    if request.param == "ODBC":
        require_file("/usr/share/psqlodbc")
        login = f"Server=127.0.0.1;Port={server.port};Database=postgres;UID=plant;PWD={PASSWORD}"
        url = "odbc://?odbc_connect=" + quote_plus(f"Driver={{PostgreSQL Unicode}};{login}")
    monkeypatch.setenv("LIMS_URL", url)
    return server


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Statements on an SQLite file."""
    monkeypatch.setenv("LIMS_URL", url := f"sqlite:///{tmp_path / 'lims.db'}")
    run_statements(url, *TABLE)
    return partial(run_statements, url)


@contextmanager
def querying(folder, query=QUERY, clock=None, **settings):
    """Yields a function that looks once, and gives the problems."""
    with empty_plant(folder, clock) as service:
        connector = sql.SqlConnector(Sql(url_env="LIMS_URL", name="LIMS", query=query, **settings), service)

        def look():
            connector.look()
            return " ".join(connector.problems())

        look.service, look.connector = service, connector
        yield look


def insert(*rows):
    return "INSERT INTO results VALUES " + ", ".join(f"({row})" for row in rows)


def test_history_late_results_and_corrections_come_through_a_restart(server, tmp_path):
    old = "'2023-02-01', 'BOD', '7'", "'2026-05-20', 'BOD', '16'", "'2026-05-20', 'BOD', '10'"
    server.run(*TABLE, insert(*old, "'2026-05-28', 'TP', '<0.05'", "'2026-05-28', 'QC :a1', '5'"))
    with querying(tmp_path) as look:
        assert (look(), list_values(look.service)) == ("", {"BOD": ["7", "16", "10"], "TP": ["<0.05"]})
        server.stop()
        problem = look()
        server.start()
        assert "No connection" in problem
        assert PASSWORD not in problem
        server.run(insert("'2026-04-02', 'BOD', '9'"), "UPDATE results SET result = '12' WHERE result = '16'")
        assert (look(), list_values(look.service)["BOD"]) == ("", ["7", "9", "10", "12"])


def test_the_database_itself_refuses_a_change_and_a_slow_query(server):
    server.run("DROP SEQUENCE IF EXISTS numbers", "CREATE SEQUENCE numbers")
    is_postgres = isinstance(server, Postgres)
    advance = "SELECT nextval('numbers')" if is_postgres else "SELECT nextval(numbers)"
    slow = (
        "SELECT pg_sleep(60)" if is_postgres else "SELECT count(*) FROM seq_1_to_99999999999 WHERE rand() > 1"
    )
    for query, reason in ((advance, "(?i)read.only"), (slow, "gave nothing for 1s")):
        database = OtherDatabase(Sql(url_env="LIMS_URL", query=query, timeout="1s"), print)
        with pytest.raises(ConnectionError, match=reason):
            list(database.fetch(datetime(2026, 1, 1)))
    assert server.run(advance) == [(1,)]


def test_a_server_that_freezes_in_a_query_is_told_and_then_asked_again(postgres, tmp_path, monkeypatch):
    monkeypatch.setenv("LIMS_URL", postgres.url)
    restrict, frozen = OtherDatabase._restrict, []

    def freeze_once(database, connection):
        restrict(database, connection)
        if not frozen:
            frozen.append(connection.exec_driver_sql("SELECT pg_backend_pid()").scalar())
            os.kill(frozen[0], signal.SIGSTOP)

    monkeypatch.setattr(OtherDatabase, "_restrict", freeze_once)
    with querying(tmp_path, "SELECT date '2026-05-31' AS time, 7 AS bod", timeout="2s") as look:
        try:
            assert "gave nothing for 2s" in look()
        finally:
            os.kill(frozen[0], signal.SIGCONT)
        assert (look(), list_values(look.service)) == ("", {"bod": ["7"]})


def test_a_driver_that_cannot_be_interrupted_is_a_fault_while_it_hangs(run, tmp_path, monkeypatch):
    run(insert("'2026-05-20', 'TN', '9'"))
    with querying(tmp_path, timeout="1s") as look:
        seen = []

        def hang(*_):
            seen.append(rig.eventually(lambda: not look.connector.is_starting and look.connector.failure))

        monkeypatch.setattr(OtherDatabase, "_restrict", hang)
        look()
    assert "gave nothing for 1s" in seen[0]


def test_a_cell_that_is_no_result_is_a_fault_for_a_day_and_then_a_remark(run, tmp_path):
    run(insert(*(f"'2026-05-2{day}', 'TN', '1{day}'" for day in range(8)), "'2026-05-30', 'TN', 'see note'"))
    clock = rig.Clock()
    with querying(tmp_path, clock=clock, look_back="11d") as look:
        assert "see note" in look()
        clock.now += 86_000
        assert "see note" in look()
        clock.now += 86_400  # and the first rows have left the look-back
        assert (look(), "see note" in look.connector.remark) == ("", True)
        run(insert("'2026-05-31', 'TN', 'see note'"))
        assert "see note" in look()


def test_rows_in_any_order_are_fetched_in_batches_and_two_samples_stay_two(postgres, tmp_path, monkeypatch):
    monkeypatch.setenv("LIMS_URL", postgres.url)
    monkeypatch.setattr(databases, "BATCH_CELLS", 300)
    monkeypatch.setattr(stretches, "STRETCH_CELLS", 900)
    query = """SELECT timestamptz '2026-05-01 00:30Z' + hour * interval '1h' AS time,
                      tag, hour + more AS value
               FROM generate_series(0, 199) hour,
                    (VALUES ('Flow', 0), ('COD', 0), ('COD', 0.5)) samples (tag, more)
               WHERE :since::date < '2026-05-01' ORDER BY more, tag, md5(hour::text)"""
    with querying(tmp_path, query) as look:
        assert (look(), look()) == ("", "")
        record = look.service.record
        flow, cod = (record.read(record.tags.require(name).tag) for name in ("Flow", "COD"))
        assert record.changes.list_newest(10) == []
    assert format_time(flow.times[0]) == "2026-05-01 08:30"
    assert (flow.numbers.tolist(), sorted(cod.numbers)) == (list(range(200)), list(np.arange(400) / 2))


def test_saying_it_all_again_undoes_no_correction_fills_no_log_and_is_no_sign_of_life(run, tmp_path):
    run(insert(*(f"'2026-05-2{day}', 'TN', '1{day}'" for day in range(5)), "'2026-05-26', 'TN', NULL"))
    clock = rig.Clock()
    with querying(tmp_path, clock=clock) as look:
        look()
        record = look.service.record
        Intake(look.service).accept({"time": "2026-05-21", "values": {"TN": 21}}, "Ann")
        Intake(look.service).accept({"time": "2026-05-22", "values": {"TN": 22}})
        run(
            "UPDATE results SET result = NULL WHERE result = '10'",
            "UPDATE results SET result = '93' WHERE result = '13'",
        )
        assert (look(), list_values(look.service)) == ("", {"TN": ["21", "22", "93", "14"]})
        with record.editing(Sender("Ann", by_hand=True)) as edit:
            changes.undo(edit, record.changes.list_newest(1)[0].id)
    with querying(tmp_path, clock=clock) as look:
        for days, is_dead in ((2, False), (4, True)):
            clock.now += days * 86_400
            run(insert(f"'2026-06-0{days}', 'TN', NULL"))
            problems = look()
            assert "no new value" in problems if is_dead else not problems
        assert list_values(look.service) == {"TN": ["10", "21", "22", "13", "14"]}
        assert [change.by for change in look.service.record.changes.list_newest(10)] == [
            "Ann",
            "LIMS",
            "API",
            "Ann",
        ]


def test_a_large_query_goes_far_back_once_a_day_and_an_outage_leaves_no_gap(run, tmp_path, monkeypatch):
    monkeypatch.setattr(sql, "MANY_ROWS", 1)
    run(insert("'2026-05-01', 'TN', '1'", "'2026-05-02', 'TN', '2'"))
    clock = rig.Clock()
    with querying(tmp_path, clock=clock) as look:
        look(), look()
        run(insert("'2026-05-03', 'TN', '3'", "'2026-06-01', 'TN', '4'"))
        assert (look(), list_values(look.service)) == ("", {"TN": ["1", "2", "4"]})
        clock.now += 86_400
        assert (look(), list_values(look.service)) == ("", {"TN": ["1", "2", "3", "4"]})
    run(insert("'2026-06-05', 'TN', '5'"))
    clock.set("2027-06-01T12:00")
    with querying(tmp_path, clock=clock) as look:
        assert (look(), list_values(look.service)["TN"][-1]) == ("", "5")


def test_a_tag_keeps_its_name_when_only_one_sampling_point_is_left(run, tmp_path):
    run("CREATE TABLE lab (sampled TEXT, site TEXT, test TEXT, result REAL, unit TEXT)")
    for site, result in (("Inlet", 40), ("Outfall", 9)):
        run(f"INSERT INTO lab VALUES ('2025-01-01', '{site}', 'TN', {result}, 'mg/L')")
    for row in ("'2026-05-01', 'Outfall', 'TN', 8, 'mg/L'", "'2026-05-02', 'Outfall', 'TN', 7000, 'ug/L'"):
        with querying(tmp_path, "SELECT * FROM lab WHERE sampled >= :since") as look:
            look()
            run(f"INSERT INTO lab VALUES ({row})")
            assert look() == ""
            found = list_values(look.service)
    assert found == {"Inlet TN": ["40"], "Outfall TN": ["9", "8", "7"]}


def test_a_wide_table_in_utc_is_read_and_a_cell_that_is_no_result_is_named(run, tmp_path):
    run('CREATE TABLE trend (time TEXT, "Flow (m3/h)", pH)')
    for minute, cells in enumerate(["900, 7.1", "910, 7.2", "920.5, 'see note'"]):
        run(f"INSERT INTO trend VALUES ('2026-05-31 23:0{minute}', {cells})")
    with querying(tmp_path, "SELECT * FROM trend", utc=True) as look:
        assert "see note" in look()
        flow = look.service.record.read(look.service.record.tags.require("Flow").tag)
    assert (flow.numbers.tolist(), format_time(flow.times[0])) == (
        [900, 910, 920.5],
        "2026-06-01 07:00",
    )


def test_a_32_bit_number_is_stored_as_it_was_written(run, tmp_path):
    query = f"SELECT '2026-05-31' AS time, {float(np.float32(0.1))} AS TP, 123456792.0 AS Total"
    with querying(tmp_path, query) as look:
        look()
        record = look.service.record
        assert [record.read(tag).numbers[0] for tag in record.tags] == [0.1, 123456792]


def test_an_endless_query_on_a_file_is_given_up(run, tmp_path):
    query = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    with querying(tmp_path, query, timeout="1s") as look:
        assert "gave nothing for 1s" in look()


def test_a_missing_file_is_not_made_and_a_wrong_password_is_not_shown(
    postgres, tmp_path, monkeypatch, caplog
):
    for url, reason in (
        (f"sqlite:///{tmp_path / 'absent.db'}", "unable to open"),
        (postgres.url.replace("the-", "a-wrong-"), "password authentication failed"),
    ):
        monkeypatch.setenv("LIMS_URL", url)
        with querying(tmp_path) as look:
            assert reason in look()
    assert not (tmp_path / "absent.db").exists()
    monkeypatch.setenv("LIMS_URL", postgres.url.replace("%40", "@"))
    with pytest.raises(ClearwellError, match="write @ as %40") as caught:
        OtherDatabase(Sql(url_env="LIMS_URL", query=QUERY), print)
    assert "a-wrong-" not in caplog.text
    assert "127.0.0.1" not in str(caught.value)


@pytest.mark.parametrize(
    ("place", "added", "name", "fault"),
    [("point", "'Outfall', 'TP'", "Outfall TN", ""), ("site", "'Inlet', 'TN'", "TN", "would rename")],
)
def test_a_second_test_or_place_renames_no_tag_unnoticed(run, tmp_path, place, added, name, fault):
    run(f"CREATE TABLE lab (sampled TEXT, {place} TEXT, test TEXT, result REAL)")
    run("INSERT INTO lab VALUES ('2026-05-01', 'Outfall', 'TN', 8), ('2026-05-02', 'Outfall', 'TN', 9)")
    with querying(tmp_path, "SELECT * FROM lab WHERE sampled >= :since") as look:
        assert (look(), list_values(look.service)) == ("", {name: ["8", "9"]})
        run(f"INSERT INTO lab VALUES ('2026-05-02', {added}, 40)")
        assert fault in (problem := look())
        assert (bool(problem), list_values(look.service)[name]) == (bool(fault), ["8", "9"])


@pytest.mark.parametrize(("time", "fault"), [("'21/05/2026'", "is text"), ("1779321600", "gives no rows")])
def test_times_that_since_cannot_be_compared_with_are_a_fault(run, tmp_path, time, fault):
    run(insert(f"{time}, 'TN', '8'"))
    with querying(tmp_path) as look:
        assert fault in look()
