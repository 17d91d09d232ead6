"""Where readings come from, as `live.toml` or the page gives it."""

import os
import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, FiniteFloat, model_validator

from clearwell.language import say
from clearwell.live.config.login import Login, User
from clearwell.messages import list_names
from clearwell.records import FLAG_CONVENTIONS
from clearwell.settings import Duration, ExistingFile, OneOrMore, RelativePath, Settings
from clearwell.timeutils import DAY, MINUTE, SECOND

_TOPIC_FILTER = re.compile(r"((\+|[^+#/]*)/)*(\+|#|[^+#/]*)")
_SPARKPLUG_TOPIC = re.compile(r"spBv1\.0/[^+#/]+/[^#/]+(/[^+#/]+){1,2}")
_COMMENT = re.compile(r"--[^\n]*|/\*.*?(?:\*/|$)", re.DOTALL)
_LAST_REGISTER = 65535


def _check_topic_filter(topic: str) -> str:
    if not (topic and _TOPIC_FILTER.fullmatch(topic)):
        raise ValueError(say("this is no MQTT topic"))
    return topic


def _check_publishing_topic(topic: str) -> str:
    if topic and ("{sensor}" not in topic or "+" in topic or "#" in topic):
        raise ValueError(say("it must hold {mark}, and no + or #", mark="{sensor}"))
    return topic


def _check_convention(name: str) -> str:
    if name not in FLAG_CONVENTIONS:
        raise ValueError(say("it must be {choices}", choices=list_names([*FLAG_CONVENTIONS], "or")))
    return name


def _check_query(query: str) -> str:
    statement = _COMMENT.sub(" ", re.sub(r"'[^']*'", "''", query)).strip(" \t\r\n;")
    if not re.match(r"(?i)[\s(]*(select|with)\b", statement) or ";" in statement:
        raise ValueError(
            say("write one statement that begins with SELECT or WITH, since Clearwell only reads")
        )
    return query.strip().rstrip(";")


ByteOrder = Literal["ABCD", "CDAB", "BADC", "DCBA"]  # as they are sent, where A is the highest byte
NumberType = Literal["int16", "uint16", "int32", "uint32", "float32", "int64", "uint64", "float64"]
QualityConvention = Annotated[str, AfterValidator(_check_convention)]
Port = Annotated[int, Field(ge=0, le=65535)]


class SourceSettings(Settings):
    sensor: OneOrMore[str] = Field(default_factory=list)  # whose names it uses; by default, the plant's
    overdue: Duration | None = None  # this long without a good value is a fault


class Topic(SourceSettings):
    topic: Annotated[str, AfterValidator(_check_topic_filter)]
    column: str | None = None  # without one, a message holds readings as HTTP takes them
    tag: str | None = None  # the column's name in a message with several
    time: Literal["source", "arrival"] = "source"
    quality: QualityConvention | None = None
    on_change: bool = False  # whether the sender is silent while a value rests

    @property
    def sparkplug(self) -> bool:
        return self.topic.startswith("spBv1.0/")

    @model_validator(mode="after")
    def _validate(self) -> Self:
        if self.tag and not self.column:
            raise ValueError(say("tag needs a column"))
        if self.sparkplug and not _SPARKPLUG_TOPIC.fullmatch(self.topic):
            raise ValueError(say("name one edge node or device, as in spBv1.0/Plant/DDATA/Edge/Outfall"))
        return self


class TableSettings(SourceSettings):
    """As `fit` takes them."""

    time: str | None = None
    day_first: bool | None = None
    place: OneOrMore[str] | None = None
    test: OneOrMore[str] | None = None
    result: str | None = None
    unit: str | None = None
    same: OneOrMore[str] | None = None


class Files(TableSettings):
    path: RelativePath  # a file, a folder, or a pattern of names in one
    every: Duration = 10 * SECOND  # between looks
    sheet: str | None = None
    encoding: str | None = None
    header: int | str | None = None


class Sql(TableSettings, User):
    query: Annotated[str, AfterValidator(_check_query)]
    name: str | None = None  # by default, that of the query's first table
    # The database is given whole, in SQLAlchemy's form, or in parts.
    url_env: str | None = None
    system: Literal["sqlserver", "postgresql", "mysql", "odbc", "sqlite"] | None = None
    host: str | None = None
    port: Annotated[Port, Field(gt=0)] | None = None
    database: str | None = None  # for ODBC the data source's name, and for SQLite the file
    trust_certificate: bool = False  # that SQL Server made for itself
    every: Duration = 5 * MINUTE
    history: Duration = 1826 * DAY  # five years: how far back the first reading goes
    look_back: Duration = 90 * DAY  # for late and corrected results
    timeout: Duration = 2 * MINUTE
    utc: bool = False  # whether times without an offset are in UTC, and not on the plant's clock

    def url(self) -> str | None:
        if self.url_env and not os.environ.get(self.url_env):
            # The setting is not repeated, in case someone wrote the address itself there.
            raise ValueError(say("the environment variable that url_env names is not set"))
        return os.environ[self.url_env] if self.url_env else None

    @model_validator(mode="after")
    def _validate(self) -> Self:
        if bool(self.url()) == bool(self.system):
            raise ValueError(say("give either url_env or system"))
        if self.system and not self.database:
            raise ValueError(say("give the name of the database"))
        if self.system not in (None, "odbc", "sqlite") and not self.host:
            raise ValueError(say("give the host on which the database runs"))
        return self


class Register(Settings):
    tag: Annotated[str, Field(min_length=1)]
    address: Annotated[int, Field(ge=0)]  # as it is sent, so the first is 0
    table: Literal["holding", "input"] = "holding"
    type: NumberType = "uint16"
    order: ByteOrder = "ABCD"
    scale: FiniteFloat = 1
    offset: FiniteFloat = 0  # added after scaling

    @property
    def count(self) -> int:
        """Of the 16-bit registers that its number takes."""
        return int(self.type[-2:]) // 16

    @model_validator(mode="after")
    def _validate(self) -> Self:
        if self.address + self.count - 1 > _LAST_REGISTER:
            raise ValueError(
                say("addresses run from 0 to {last}. A manual's 400001 is address 0", last=_LAST_REGISTER)
            )
        if not self.scale:
            raise ValueError(say("a scale of 0 would make every value the same"))
        return self


class Modbus(SourceSettings):
    host: Annotated[str, Field(min_length=1)]
    port: Annotated[Port, Field(gt=0)] = 502
    unit: Annotated[int, Field(ge=0, le=255)] = 1  # the device's number behind a gateway
    every: Duration = 10 * SECOND
    timeout: Duration = 3 * SECOND
    registers: Annotated[list[Register], Field(min_length=1)]

    @model_validator(mode="after")
    def _validate(self) -> Self:
        if len({register.tag.casefold() for register in self.registers}) < len(self.registers):
            raise ValueError(say("two registers have the same tag. Give each its own"))
        return self


class Mqtt(Login):
    host: Annotated[str, Field(min_length=1)]
    port: Annotated[Port, Field(gt=0)] | None = None
    tls: bool = False
    ca_certificate: ExistingFile | None = None
    client_id: Annotated[str, Field(min_length=1)] | None = None
    publish: Annotated[str, AfterValidator(_check_publishing_topic)] = "clearwell/{sensor}/prediction"
    time_field: str = "time"
    value_field: str = "value"
    quality_field: str = "quality"
    tag_field: str | None = None
    quality: QualityConvention | None = None
    rebirth: bool = False  # whether a Sparkplug edge node may be asked for its birth messages
    good: list[str | bool | int] | None = None  # by default, the qualities that are good in a file
    topics: list[Topic] = Field(default_factory=list)

    @property
    def encrypted(self) -> bool:
        return self.tls or bool(self.ca_certificate or self.certificate)

    @model_validator(mode="after")
    def _validate(self) -> Self:
        self._check_login(self.host, encrypted=self.encrypted)
        return self


class Node(SourceSettings):
    node: str
    column: str
    repeat: Duration | None = None  # for a value that the server reports only when it changes


class OpcUa(Login):
    url: str
    server_certificate: ExistingFile | None = None
    policy: Literal["Basic256Sha256", "Aes128Sha256RsaOaep", "Aes256Sha256RsaPss"] = "Basic256Sha256"
    application_uri: str = "urn:clearwell:client"
    nodes: Annotated[list[Node], Field(min_length=1)]

    @model_validator(mode="after")
    def _validate(self) -> Self:
        url = urlsplit(self.url)
        if "@" in self.url:
            raise ValueError(say("the url must hold no login. Use username and password_env"))
        if url.scheme != "opc.tcp" or not url.hostname or not url.port:
            raise ValueError(say("write the url as opc.tcp://host:4840"))
        if bool(self.certificate) != bool(self.server_certificate):
            raise ValueError(say("encryption needs certificate, private_key and server_certificate"))
        self._check_login(url.hostname, encrypted=bool(self.certificate))
        return self
