"""The form of each kind of source. A field has the name of its setting in `live.toml`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import zip_longest
from typing import Any

from starlette.datastructures import FormData

from clearwell.language import say, say_as
from clearwell.records import FLAG_CONVENTIONS

ROW = "row."  # before the names of a row's fields


class Input(StrEnum):
    TEXT = "text"
    LONG_TEXT = "long text"
    LINES = "lines"  # a list, one item a line
    TICK = "tick"
    PASSWORD = "password"


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    hint: str = ""
    input: Input = Input.TEXT
    choices: Mapping[str, str] = field(default_factory=dict)  # by value
    required: bool = False
    systems: str = ""  # the database systems to which alone it applies

    def read(self, text: str) -> str | list[str]:
        if self.input is Input.LINES:
            return [line.strip() for line in text.splitlines() if line.strip()]
        # Windows puts quotation marks around a path that it copies.
        return text.strip() if self.input is Input.LONG_TEXT else text.strip().strip('"')


@dataclass(frozen=True)
class RowsOfFields:
    """The topics, nodes or registers of one connection."""

    name: str
    label: str  # of one
    another: str  # on the button that adds one
    lacking: str  # the refusal of a form that has none
    fields: tuple[Field, ...]


@dataclass(frozen=True)
class SourceForm:
    title: str
    purpose: str
    fields: tuple[Field, ...]
    more: tuple[Field, ...]  # that most people can leave
    rows: RowsOfFields | None = None

    @property
    def labels(self) -> dict[str, str]:
        """By the names of the settings."""
        labels = {each.name: each.label for each in (*self.fields, *self.more)}
        if rows := self.rows:
            labels |= {rows.name: rows.label} | {each.name: each.label for each in rows.fields}
        return labels

    def read(self, form: FormData) -> dict[str, Any]:
        """Its own fields alone, so that no request can name an environment variable to be sent somewhere."""
        system = str(form.get("system"))
        fields = [each for each in (*self.fields, *self.more) if system in (each.systems.split() or [system])]
        table = _read_fields(fields, (form.get(each.name, "") for each in fields))
        if rows := self.rows:
            columns = (form.getlist(ROW + each.name) for each in rows.fields)
            found = (_read_fields(rows.fields, row) for row in zip_longest(*columns, fillvalue=""))
            typed = {each.name for each in rows.fields if not each.choices}
            table[rows.name] = [row for row in found if typed & row.keys()]
        return table


def _read_fields(fields: Iterable[Field], texts: Iterable[object]) -> dict[str, Any]:
    """An empty field leaves its setting at the default."""
    return {
        each.name: value
        for each, text in zip(fields, texts, strict=True)
        if each.input is not Input.PASSWORD and (value := each.read(str(text)))
    }


def _if_empty(default: str) -> str:
    return say("{default}, if left empty", default=default)


def _every(default: str) -> Field:
    return Field("every", say("Look every"), _if_empty(default))


_SERVERS = "sqlserver postgresql mysql"
_WITH_LOGIN = f"{_SERVERS} odbc"
_SYSTEMS = {
    "sqlserver": "SQL Server",
    "postgresql": "PostgreSQL",
    "mysql": say("MySQL or MariaDB"),
    "odbc": say("An ODBC data source"),
    "sqlite": say("An SQLite file"),
}
_TYPES = {
    "float32": say("32-bit float"),
    "int16": say("16-bit, signed"),
    "uint16": say("16-bit, unsigned"),
    "int32": say("32-bit, signed"),
    "uint32": say("32-bit, unsigned"),
    "float64": say("64-bit float"),
    "int64": say("64-bit, signed"),
    "uint64": say("64-bit, unsigned"),
}
_ORDERS = {"": say("Not yet chosen")} | {order: order for order in ("ABCD", "CDAB", "BADC", "DCBA")}
_POLICIES = ("Basic256Sha256", "Aes128Sha256RsaOaep", "Aes256Sha256RsaPss")
_ON_SERVER = say("A file’s whole path, on Clearwell’s computer")
_TAG_HINT = say("With its unit, as in Flow (m3/h)")

_HOST = Field("host", say("Host"), say("Its name or IP address"), required=True)
_OVERDUE = Field(
    "overdue", say("Longest normal silence"), say("Such as 3d. By default it follows from the readings.")
)
_LOGIN = Field("username", say("User")), Field("password", say("Password"), input=Input.PASSWORD)
_IDENTITY = (
    Field("certificate", say("Clearwell’s certificate"), _ON_SERVER),
    Field("private_key", say("Its private key"), _ON_SERVER),
    Field(
        "allow_plain_password",
        say("Send the password unencrypted"),
        say("Only on a network that you trust"),
        Input.TICK,
    ),
)
_TABLE = (
    Field("time", say("Column of the time")),
    Field(
        "day_first",
        say("03/04/2025 is written"),
        choices={"": say("As the dates show"), "true": say("Day first"), "false": say("Month first")},
    ),
    Field("place", say("Column of the sampling point"), say("For a table with a row for each result")),
    Field("test", say("Column of the test or tag")),
    Field("result", say("Column of the result")),
    Field("unit", say("Column of the unit")),
    _OVERDUE,
    Field("same", say("Renamed columns"), say("One a line, as in FIT101=Flow"), Input.LINES),
)

FORMS = {
    "files": SourceForm(
        say("Watched folder"),
        say("Scheduled exports, or the laboratory’s workbook on a shared drive."),
        (
            Field(
                "path",
                say("Folder or file"),
                say(r"On Clearwell’s computer: D:\Exports, D:\Exports\*.csv or \\office\lab\Results.xlsx"),
                required=True,
            ),
        ),
        (_every("10s"), Field("sheet", say("Sheet")), *_TABLE),
    ),
    "sql": SourceForm(
        say("Database query"),
        say("A laboratory’s system or a historian, with its history and its late results."),
        (
            Field("name", say("Name"), say("Such as Laboratory"), required=True),
            Field("system", say_as("database", "System"), choices=_SYSTEMS),
            Field("host", say("Host"), say(r"Its name or IP address, or NAME\INSTANCE"), systems=_SERVERS),
            Field("port", say("Port"), say("The usual one, if left empty"), systems=_SERVERS),
            Field(
                "database",
                say("Database"),
                say("Its name, the ODBC data source’s, or the file’s path"),
                required=True,
            ),
            Field(
                "username",
                say("User"),
                say("One who may only read. With none, SQL Server takes the Windows account."),
                systems=_WITH_LOGIN,
            ),
            Field("password", say("Password"), input=Input.PASSWORD, systems=_WITH_LOGIN),
            Field(
                "trust_certificate",
                say("Trust the server’s own certificate"),
                say("If no authority has signed it"),
                Input.TICK,
                systems="sqlserver",
            ),
            Field(
                "query",
                say("Query"),
                say(
                    "Such as SELECT sampled, test, result, unit FROM results WHERE sampled >= :since. "
                    "Clearwell fills in :since. Compare it with the sample’s time."
                ),
                Input.LONG_TEXT,
                required=True,
            ),
            Field("utc", say("Its times are in UTC"), say("As many historians keep them"), Input.TICK),
        ),
        (
            _every("5min"),
            Field("history", say("History to fetch"), say("Five years, if left empty. Such as 365d.")),
            Field("look_back", say("Look for late results over"), _if_empty("90d")),
            Field("timeout", say("Time-out"), _if_empty("2min")),
            *_TABLE,
        ),
    ),
    "mqtt": SourceForm(
        say("MQTT topics"),
        say("A broker’s messages, in JSON or Sparkplug B."),
        (
            _HOST,
            Field("port", say("Port"), say("1883, or 8883 with TLS, if left empty")),
            *_LOGIN,
            Field("tls", say("Encrypt with TLS"), input=Input.TICK),
        ),
        (
            Field("ca_certificate", say("The authority’s certificate"), _ON_SERVER),
            *_IDENTITY,
            Field(
                "rebirth",
                say("Ask Sparkplug nodes for their births"),
                say("The only command that Clearwell sends"),
                Input.TICK,
            ),
            Field("time_field", say("Field of the time")),
            Field("value_field", say("Field of the value")),
            Field("tag_field", say("Field of the name")),
            Field("quality_field", say("Field of the quality")),
            Field(
                "quality",
                say("Quality marks"),
                choices={"": say("As the marks show")}
                | {name: each.title for name, each in FLAG_CONVENTIONS.items()},
            ),
        ),
        RowsOfFields(
            "topics",
            say("Topic"),
            say("Another topic"),
            say("Fill in at least one topic."),
            (
                Field("topic", say("Topic")),
                Field("column", say("Tag"), say("If left empty, each name in a message is a tag")),
                Field("tag", say("Its name in the messages"), say("If that differs")),
                Field(
                    "time",
                    say("Time of a value"),
                    choices={"": say("As the message says"), "arrival": say("When it arrives")},
                ),
                Field(
                    "on_change",
                    say("It is sent"),
                    choices={"": say("Regularly"), "true": say("Only when it changes")},
                ),
                _OVERDUE,
            ),
        ),
    ),
    "opcua": SourceForm(
        say("OPC UA nodes"),
        say("A control system’s values, with those that were missed in an outage."),
        (Field("url", say("Server"), say("Such as opc.tcp://scada:4840"), required=True), *_LOGIN),
        (
            Field("server_certificate", say("The server’s certificate"), _ON_SERVER),
            *_IDENTITY,
            Field(
                "policy",
                say("Security policy"),
                choices={"": _POLICIES[0]} | {name: name for name in _POLICIES[1:]},
            ),
            Field(
                "application_uri", say("URI in Clearwell’s certificate"), _if_empty("urn:clearwell:client")
            ),
        ),
        RowsOfFields(
            "nodes",
            say("Node"),
            say("Another node"),
            say("Fill in at least one node."),
            (
                Field("node", say("Node"), say("Such as ns=2;s=Outfall.COD")),
                Field("column", say("Tag"), _TAG_HINT),
                Field("repeat", say("Read a resting value every"), say("Such as 5min, for a target")),
                _OVERDUE,
            ),
        ),
    ),
    "modbus": SourceForm(
        say("Modbus registers"),
        say("A meter or a controller, over Modbus TCP."),
        (
            _HOST,
            Field("port", say("Port"), _if_empty("502")),
            Field("unit", say_as("Modbus", "Unit"), say("The device’s number: 1, if left empty")),
            _every("10s"),
        ),
        (Field("timeout", say("Time-out"), _if_empty("3s")), _OVERDUE),
        RowsOfFields(
            "registers",
            say("Register"),
            say("Another register"),
            say("Fill in at least one register."),
            (
                Field("tag", say("Tag"), _TAG_HINT),
                Field("address", say("Address"), say("From 0: a manual’s 40001 is 0")),
                Field(
                    "table",
                    say_as("Modbus", "Table"),
                    choices={"": say("Holding (4xxxx)"), "input": say("Input (3xxxx)")},
                ),
                Field("type", say_as("Modbus", "Type"), choices=_TYPES),
                Field("order", say("Byte order"), choices=_ORDERS),
                Field("scale", say("Multiply by"), say("Such as 0.1")),
                Field("offset", say("Then add")),
            ),
        ),
    ),
}
