"""Against an asyncua server that the test starts on loopback."""

import asyncio
import threading
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest
from asyncua import Server, ua
from asyncua.common.callback import CallbackType
from asyncua.crypto.permission_rules import User, UserRole

from clearwell.live.sources import opcua
from tests.live import rig
from tests.live.certificates import certificate
from tests.live.rig import COD, assert_same, eventually, expected, later, readings, running, sensor
from tests.live.sources.plant import ZONE, add_renamed_tag, list_values
from tests.live.web.pages import words

PASSWORD = "the-servers-password"
NODES = {COD: "ns=2;s=COD", "Flow (m3/h)": "ns=2;s=Flow"}


def measurement(time, value, status=ua.StatusCodes.Good):
    instant = datetime.fromisoformat(f"{time}+08:00").astimezone(UTC)
    return ua.DataValue(ua.Variant(float(value)), ua.StatusCode(status), SourceTimestamp=instant)


class Controller:
    """It asks for encryption and a password. Its clients would be allowed to write."""

    def __init__(self, folder):
        self.url, self.writes = f"opc.tcp://127.0.0.1:{rig.free_port()}", []
        self.identity = certificate(folder, "server")
        self.loop = asyncio.new_event_loop()
        self.server = Server(user_manager=self)

    def get_user(self, _server, username=None, password=None, certificate=None):
        return User(UserRole.User) if (username, password) == ("plant", PASSWORD) else None

    def call(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop).result(rig.WAIT)

    async def prepare(self):
        server = self.server
        await server.init()
        server.set_endpoint(self.url)
        server.set_security_policy([ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt])
        await server.load_certificate(self.identity[0])
        await server.load_private_key(self.identity[1])
        await server.register_namespace("urn:plant")
        for node in NODES.values():
            variable = await server.nodes.objects.add_variable(ua.NodeId.from_string(node), node[7:], 0.0)
            await variable.set_writable()
        server.subscribe_server_callback(
            CallbackType.PreWrite, lambda e, _: e.is_external and self.writes.append(e)
        )

    def set(self, column, time, value, status=ua.StatusCodes.Good):
        data = measurement(time, value, status)
        self.call(self.server.write_attribute_value(ua.NodeId.from_string(NODES[column]), data))

    def measure(self, rows):
        for row in rows:
            for column, value in row["values"].items():
                self.set(column, row["time"], value)

    @contextmanager
    def up(self):
        self.call(self.server.start())
        try:
            yield
        finally:
            self.call(self.server.stop())

    def toml(self, folder, nodes=NODES, extra=""):
        certificate(folder, "client", "urn:clearwell:client")
        tables = ", ".join(
            f'{{sensor = "cod", node = "{n}", column = "{c}"{extra}}}' for c, n in nodes.items()
        )
        return (
            f'[[opcua]]\nurl = "{self.url}"\nusername = "plant"\npassword_env = "OPCUA_PASSWORD"\n'
            f'certificate = "client.pem"\nprivate_key = "client-key.pem"\n'
            f"server_certificate = '{self.identity[0]}'\nnodes = [{tables}]"
        )


@pytest.fixture(scope="module")
def controller(tmp_path_factory):
    controller = Controller(tmp_path_factory.mktemp("controller"))
    thread = threading.Thread(target=controller.loop.run_forever, daemon=True)
    thread.start()
    controller.call(controller.prepare())
    yield controller
    controller.call(cancel_tasks())
    controller.loop.call_soon_threadsafe(controller.loop.stop)
    thread.join()
    controller.loop.close()


async def cancel_tasks():
    tasks = asyncio.all_tasks() - {asyncio.current_task()}
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv("OPCUA_PASSWORD", PASSWORD)


def test_it_follows_a_server_through_a_restart_and_writes_nothing(controller, tmp_path):
    rows = readings(later("cod", 12))
    controller.measure(rows[:1])
    with running(tmp_path, {"cod": sensor("cod")}, controller.toml(tmp_path)) as client:
        eventually(lambda: "No connection" in client.get("/health").text)
        for start in (0, 6):
            controller.measure(rows[start : start + 1])
            with controller.up():
                for row in range(start + 1, start + 6):
                    eventually(lambda row=row: len(client.predictions("cod")) == row)
                    controller.measure(rows[row : row + 1])
                eventually(lambda start=start: len(client.predictions("cod")) == start + 6)
                assert client.get("/health").status_code == 200
            eventually(lambda: client.get("/health").status_code == 503)
        assert_same(client.predictions("cod"), expected("cod", 12))
    assert controller.writes == []


def test_doubtful_values_are_blanks_and_a_value_measured_again_counts(controller, tmp_path):
    controller.set(COD, "2025-01-07T07:00", 25)
    controller.set("Flow (m3/h)", "2025-01-07T07:00", 9999, ua.StatusCodes.Uncertain)
    with controller.up(), running(tmp_path, {"cod": sensor("cod")}, controller.toml(tmp_path)) as client:
        eventually(lambda: rig.list_stored(client.service.find_runner("cod")))
        controller.measure([{"time": "2025-01-07T08:00", "values": {COD: 25, "Flow (m3/h)": 1000}}])
        eventually(lambda: len(client.predictions("cod")) == 2)
        first, second = client.predictions("cod")
    assert (first["status"], first["measured"]) == ("input missing (Flow (m3/h))", 25)
    assert "missing" not in second["status"]


def test_a_resting_value_is_repeated_and_an_unknown_node_is_named(controller, tmp_path):
    clock = rig.Clock("2025-01-07T06:30")
    controller.set(COD, "2025-01-07T06:10", 25)
    toml = controller.toml(tmp_path, {COD: NODES[COD], "Flow": "ns=2;s=Absent"}, ', repeat = "5min"')
    with controller.up(), running(tmp_path, {"cod": sensor("cod")}, toml, clock) as client:
        eventually(lambda: rig.list_stored(client.service.find_runner("cod")))
        clock.set("2025-01-07T06:35")
        eventually(lambda: "2025-01-07T06:35:00,25.0" in client.get("/api/sensors/cod/readings.csv").text)
        (problem,) = client.get("/health").json()["problems"]
    assert "ns=2;s=Absent: The server refused this node (BadNodeIdUnknown)" in problem


def test_a_wrong_password_is_reported_and_not_logged(controller, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("OPCUA_PASSWORD", "a-wrong-password")
    with controller.up(), running(tmp_path, {"cod": sensor("cod")}, controller.toml(tmp_path)) as client:
        eventually(lambda: "BadUserAccessDenied" in client.get("/health").text)
    assert "BadUserAccessDenied" in caplog.text
    assert "a-wrong-password" not in caplog.text


def test_a_node_that_appears_later_is_found_by_its_namespace_with_any_file_names(
    controller, tmp_path, monkeypatch
):
    monkeypatch.setattr(opcua, "RETRY_NODES", 0.1)
    toml = controller.toml(tmp_path, {COD: "nsu=urn:late;s=COD"}).replace("client.pem", "client.crt")
    (tmp_path / "client.pem").rename(tmp_path / "client.crt")
    (tmp_path / "client-key.pem").rename(tmp_path / "client.key")
    toml, server = toml.replace("client-key.pem", "client.key"), controller.server
    with controller.up(), running(tmp_path, {"cod": sensor("cod")}, toml) as client:
        eventually(lambda: "no such namespace" in client.get("/health").text)
        index = controller.call(server.register_namespace("urn:late"))
        eventually(lambda: "BadNodeIdUnknown" in client.get("/health").text)
        controller.call(server.nodes.objects.add_variable(ua.NodeId("COD", index), "COD", 25.5))
        found = eventually(lambda: rig.list_stored(client.service.find_runner("cod")))
        eventually(lambda: client.get("/health").status_code == 200)
    assert found[COD][0][1] == "25.5"


def test_a_null_source_time_gives_way_to_the_servers_and_a_denial_is_a_fault(controller, tmp_path):
    node, null = ua.NodeId.from_string(NODES[COD]), datetime(1601, 1, 1, tzinfo=UTC)
    controller.call(
        controller.server.write_attribute_value(
            node,
            ua.DataValue(
                ua.Variant(25.0), SourceTimestamp=null, ServerTimestamp=datetime(2025, 1, 6, 23, tzinfo=UTC)
            ),
        )
    )
    controller.set("Flow (m3/h)", "2025-01-07T07:00", 0, ua.StatusCodes.BadUserAccessDenied)
    with controller.up(), running(tmp_path, {"cod": sensor("cod")}, controller.toml(tmp_path)) as client:
        eventually(lambda: "2025-01-07T07:00:00,25.0," in client.get("/api/sensors/cod/readings.csv").text)
        eventually(lambda: "does not let this node be read" in client.get("/health").text)


def test_what_was_missed_in_an_outage_is_fetched_from_the_servers_history(controller, tmp_path):
    rows, history = readings(later("cod", 30)), controller.server.iserver.history_manager.storage
    for column, name in NODES.items():
        controller.call(history.new_historized_node(node := ua.NodeId.from_string(name), None))
        historizing = controller.server.get_node(node).write_attribute(
            ua.AttributeIds.Historizing, ua.DataValue(True)
        )
        controller.call(historizing)
        for row in rows:
            controller.call(history.save_node_value(node, measurement(row["time"], row["values"][column])))
    controller.measure(rows[-1:])
    clock = rig.Clock(rows[-1]["time"])
    with (
        controller.up(),
        running(tmp_path, {"cod": sensor("cod")}, controller.toml(tmp_path), clock) as client,
    ):
        eventually(lambda: client.service.find_runner("cod").stored == 60)
        assert_same(client.predictions("cod"), expected("cod", 30))


@pytest.mark.parametrize("quiet", ["BadNoData", "GoodNoData", "BadTooManyOperations"])
def test_a_day_without_history_costs_no_other_and_a_refused_one_is_asked_for_again(
    controller, tmp_path, monkeypatch, quiet
):
    kept = [measurement(f"2025-01-0{day}T12:00", day) for day in (1, 3, 4, 6)]
    answer = {"status": getattr(ua.StatusCodes, quiet)}

    async def read_history(request):
        details = request.HistoryReadDetails
        values = [value for value in kept if details.StartTime <= value.SourceTimestamp < details.EndTime]
        if values:
            return [ua.HistoryReadResult(HistoryData=ua.HistoryData(values))]
        return [ua.HistoryReadResult(ua.StatusCode(answer["status"]))]  # with a null body

    monkeypatch.setattr(controller.server.iserver.history_manager, "read_history", read_history)
    monkeypatch.setattr(opcua, "RETRY_NODES", 0.1)
    monkeypatch.setattr(opcua, "RETRY_HISTORY", 0.1)
    controller.set(COD, "2025-01-07T07:00", 7)
    toml = ZONE + controller.toml(tmp_path, {"Level": NODES[COD]}).replace('sensor = "cod", ', "")
    with controller.up(), running(tmp_path, toml=toml, clock=rig.Clock("2025-01-07T07:00")) as client:
        eventually(lambda: list_values(client.service) == {"Level": ["1", "3", "4", "6", "7"]})
        if quiet == "BadTooManyOperations":
            assert "has not given all its history" in client.get("/health").text
            kept.append(measurement("2025-01-02T12:00", 2))
            answer["status"] = ua.StatusCodes.GoodNoData
            eventually(lambda: "2" in list_values(client.service)["Level"])
        eventually(lambda: client.get("/health").status_code == 200)


def test_a_node_is_tried_on_the_page_and_nothing_is_stored(controller, tmp_path):
    controller.set(COD, "2025-01-07T07:00", 25)
    own, key = certificate(tmp_path, "client", "urn:clearwell:client")
    fields = {"url": controller.url, "username": "plant", "password": PASSWORD}
    fields |= {"certificate": own, "private_key": key, "server_certificate": controller.identity[0]}
    fields |= {"row.node": [NODES[COD], "ns=2;s=Absent"], "row.column": ["COD", "pH"]}
    with controller.up(), running(tmp_path, toml=ZONE) as client:
        shown = words(client.post("/sources/new/opcua", data=fields))
        assert list_values(client.service) == {}
    assert "COD New tag 25 2025-01-07 07:00 ns=2;s=Absent: The server refused this node" in shown


def test_without_a_sensor_nodes_feed_the_plant_and_a_renamed_tag_keeps_its_unit(controller, tmp_path):
    controller.measure([{"time": "2025-01-07T07:00", "values": {COD: 0.308, "Flow (m3/h)": 1000}}])
    with running(tmp_path, toml=ZONE) as client:
        add_renamed_tag(client.service)
    nodes = {"AI204": NODES[COD], "Flow (m3/h)": NODES["Flow (m3/h)"]}
    toml = ZONE + controller.toml(tmp_path, nodes).replace('sensor = "cod", ', "")
    with controller.up(), running(tmp_path, toml=toml) as client:
        eventually(
            lambda: list_values(client.service) == {"SS (mg/L)": ["250", "308"], "Flow (m3/h)": ["1000"]}
        )
