"""All the plant's connections: those of `live.toml`, and those that are added on the page while it runs."""

import logging
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Self

from pydantic import SecretStr

from clearwell.errors import ClearwellError
from clearwell.language import join_sentences, say
from clearwell.live.config import Config, Files, Modbus, Mqtt, OpcUa, Sql
from clearwell.live.sensors.service import Service
from clearwell.live.sources.base import Connector
from clearwell.live.sources.files import FilesConnector
from clearwell.live.storage.database import NotFoundError
from clearwell.live.storage.secrets import Secrets
from clearwell.live.storage.sources import SavedSource, delete_source, read_saved_sources, save_source
from clearwell.messages import locate
from clearwell.records.column_names import distinct
from clearwell.settings import check_settings

ConnectionSettings = Files | Sql | Mqtt | OpcUa | Modbus

_KINDS: dict[str, type[ConnectionSettings]] = {
    "files": Files,
    "sql": Sql,
    "mqtt": Mqtt,
    "opcua": OpcUa,
    "modbus": Modbus,
}
# Who gets a password, and how. A stored one is never sent anywhere else.
_RECIPIENT = (
    "system",
    "host",
    "port",
    "url",
    "database",
    "username",
    "tls",
    "ca_certificate",
    "server_certificate",
    "trust_certificate",
)

log = logging.getLogger(__name__)


class Connections:
    """They work from `with` until the block ends. Any thread may go through them while another adds one."""

    def __init__(self, config: Config, service: Service) -> None:
        self._service, self._secrets = service, Secrets(service.folder)
        self._queries = _name_queries(config.sql)
        tables: list[ConnectionSettings] = [*config.files, *self._queries, *config.opcua, *config.modbus]
        tables += [config.mqtt] if config.mqtt else []
        self.configured = [_make_connector(settings, service) for settings in tables]
        self.saved = {each.id: (each, self._open(each)) for each in read_saved_sources(service.database)}
        self._changing = threading.Lock()

    def __enter__(self) -> Self:
        for connector in self:
            connector.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changing, ExitStack() as stopping:
            for connector in self:
                stopping.callback(connector.stop)

    def __iter__(self) -> Iterator[Connector]:
        return iter([*self.configured, *(connector for _, connector in self.saved.values())])

    def find(self, id: int) -> SavedSource:
        if id not in self.saved:
            raise NotFoundError(say("There is no such source. It may have been removed."))
        return self.saved[id][0]

    def check(
        self, source: SavedSource, password: str, labels: Mapping[str, str] | None = None
    ) -> ConnectionSettings:
        """Its settings. Without a `password` it keeps its stored one, if it has one."""
        settings = _read_settings(source, password or self._recall_password(source), labels)
        if isinstance(settings, Files):
            self._check_path(settings.path)
        if isinstance(settings, Sql):
            self._check_query(settings, source.id)
        return settings

    def try_out(self, settings: ConnectionSettings) -> Connector:
        """A connector that has had one look at what there is, and has stored nothing."""
        connector = _make_connector(settings, self._service, trial=True)
        connector.try_out()
        return connector

    def save(self, source: SavedSource, password: str) -> SavedSource:
        """Start it, in place of the one with its id. A new one has the id 0."""
        with self._changing:
            _make_connector(self.check(source, password), self._service, trial=True)  # which may refuse it
            old = self.find(source.id).secret if source.id else ""
            secret = self._secrets.add(password) if password else old * bool(self._recall_password(source))
            source = save_source(self._service.database, replace(source, secret=secret))
            if source.id in self.saved:
                self.saved[source.id][1].stop()
            self.saved = self.saved | {source.id: (source, connector := self._open(source))}
            connector.start()
            if old and old != secret:
                self._secrets.discard(old)
        return source

    def remove(self, id: int) -> None:
        """Its tags and readings stay."""
        with self._changing:
            secret, connector = self.find(id).secret, self.saved[id][1]
            delete_source(self._service.database, id)
            self.saved = {other: each for other, each in self.saved.items() if other != id}
            connector.retire()
            self._secrets.discard(secret)

    def _open(self, source: SavedSource) -> Connector:
        """One that can no longer be used must not keep the page, on which it is mended, from starting."""
        try:
            password = self._secrets.get(source.secret)
            if source.secret and not password:
                raise ClearwellError(say("Its password is not on this computer. Give it again."))
            label = say("(source {number})", number=source.id)
            return _make_connector(_read_settings(source, password), self._service, label=label)
        except ClearwellError as error:
            return _UnusableConnector(
                say("Source {number} ({kind})", number=source.id, kind=source.kind), self._service, str(error)
            )

    def _recall_password(self, source: SavedSource) -> str:
        if not (source.id and source.settings.get("username") and (old := self.find(source.id)).secret):
            return ""
        if any(source.settings.get(key) != old.settings.get(key) for key in _RECIPIENT):
            raise ClearwellError(
                say("The server, the user or the encryption has changed, so give the password again.")
            )
        return self._secrets.get(old.secret)

    def _check_path(self, path: Path) -> None:
        if not path.is_absolute():
            raise ClearwellError(
                say(r"Give the whole path, such as D:\Exports or \\office\laboratory\Results.xlsx.")
            )
        if self._service.folder.resolve() in (path.resolve(), path.resolve().parent):
            raise ClearwellError(
                say("That is Clearwell's own data folder. Keep the plant's files in another.")
            )

    def _check_query(self, settings: Sql, id: int) -> None:
        if settings.system == "sqlite":
            self._check_path(Path(settings.database or ""))
        saved = (each for each, _ in self.saved.values() if each.kind == "sql" and each.id != id)
        if settings.name in [
            *(each.name for each in self._queries),
            *(each.settings["name"] for each in saved),
        ]:
            raise ClearwellError(
                say('Another query is called "{name}". Give this one a name of its own.', name=settings.name)
            )


class _UnusableConnector(Connector):
    def __init__(self, name: str, service: Service, reason: str) -> None:
        super().__init__(name, service)
        self.failure = reason

    def problems(self) -> list[str]:
        return [locate(self.name, join_sentences(self.failure, say("Change it under Sources.")))]

    def _run(self) -> None:
        log.warning("%s: %s", self.name, self.failure)


def _read_settings(
    source: SavedSource, password: str, labels: Mapping[str, str] | None = None
) -> ConnectionSettings:
    table = source.settings | ({"page_password": SecretStr(password)} if password else {})
    if source.kind == "mqtt":
        table["publish"] = ""  # predictions go only to the broker of `live.toml`
    return check_settings(_KINDS[source.kind], table, say("This source"), labels=labels)


def _name_queries(queries: list[Sql]) -> list[Sql]:
    """Each with a name of its own, since the record tells senders apart by theirs."""
    tables = (re.search(r"(?i)\bfrom\s+([^\s(),]+)", each.query) for each in queries)
    names = [
        each.name or (table[1] if table else "query") for each, table in zip(queries, tables, strict=True)
    ]
    return [
        each.model_copy(update={"name": name}) for each, name in zip(queries, distinct(names), strict=True)
    ]


def _make_connector(
    settings: ConnectionSettings, service: Service, *, trial: bool = False, label: str = ""
) -> Connector:
    """Each protocol's library is slow to import, so only those in use are.

    `label` tells it from other connections to its server, since alarms and a broker's sessions go by name.
    """
    match settings:
        case Files():
            return FilesConnector(settings, service, trial=trial)
        case Sql():
            from clearwell.live.sources.sql import SqlConnector

            return SqlConnector(settings, service, trial=trial)
        case Mqtt():
            from clearwell.live.sources.mqtt import MqttConnector

            return MqttConnector(settings, service, trial=trial, label=label)
        case OpcUa():
            from clearwell.live.sources.opcua import OpcUaConnector

            return OpcUaConnector(settings, service, trial=trial, label=label)
        case Modbus():
            from clearwell.live.sources.modbus import ModbusConnector

            return ModbusConnector(settings, service, trial=trial, label=label)
