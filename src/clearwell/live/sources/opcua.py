"""Readings from an OPC UA server. This client subscribes and reads. It never writes, and calls no method."""

import asyncio
import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count, groupby
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from asyncua import ua
from asyncua.client.client import Client
from asyncua.common.node import Node as ServerNode
from asyncua.common.subscription import DataChangeEvent, Subscription
from asyncua.crypto import security_policies
from asyncua.crypto.uacrypto import CertProperties
from asyncua.ua.attribute_ids import AttributeIds
from asyncua.ua.uaerrors import UaError, UaStatusCodeError

from clearwell.errors import ClearwellError
from clearwell.language import join_items, join_with, say
from clearwell.live.config import Node, OpcUa
from clearwell.live.record.record import Record
from clearwell.live.sensors.service import Service
from clearwell.live.sources.base import FIRST_PAUSE, MAX_PAUSE, Connector, explain_no_connection
from clearwell.live.sources.opcua_history import Interval, cut_into_days, offers_history, read_history
from clearwell.live.sources.source import LiveSource
from clearwell.timeutils import SECOND, YEARS, format_time, plant_time

RETRY_NODES = 10.0  # seconds between attempts at a node that the server has refused
RETRY_HISTORY = 300.0  # and at history that it has

_PUBLISHING = 250  # milliseconds
_QUEUE = 1000  # changes of one node that the server keeps between two publishings
_MAX_CHANGES = 100_000  # taken at once
_LONGEST_HISTORY = timedelta(days=31)
_OVERLAP = timedelta(hours=1)  # with what is stored, of which the last may have come out of order
_DENIALS = ("BadUserAccessDenied", "BadNotReadable", "BadNodeIdUnknown")

log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Item:
    """One node of the settings."""

    node: Node
    source: LiveSource
    identity: ua.NodeId | None = None  # once the server has accepted it, in the present session
    heard: float | None = None
    missed: list[Interval] = field(default_factory=list)  # the history that is still to be fetched
    history_due: float = 0.0


class OpcUaConnector(Connector):
    def __init__(self, settings: OpcUa, service: Service, *, trial: bool = False, label: str = "") -> None:
        super().__init__(join_with(" ", (f"OPC UA {settings.url}", label)), service, trial=trial)
        self._settings = settings
        self._handles = count(1)
        self._items = []
        for node in settings.nodes:
            try:
                ua.NodeId.from_string(node.node)
            except UaError as error:
                raise ClearwellError(
                    say(
                        '{name}: "{node}" is not a node. Write one such as ns=2;s=Outfall.COD.',
                        name=self.name,
                        node=node.node,
                    )
                ) from error
            self._items.append(_Item(node, self._add_source(node.node, node, node.column)))
        # Its details can hold a login, and its failures reach the log through `_mark_disconnected`.
        logging.getLogger("asyncua").setLevel(logging.CRITICAL)

    def _run(self) -> None:
        pause = FIRST_PAUSE
        while not self._closing.is_set():
            try:
                asyncio.run(self._session())
            except (Exception, asyncio.CancelledError) as error:  # whatever the network or the server does
                pause = FIRST_PAUSE if self.connected else min(2 * pause, MAX_PAUSE)
                self._mark_disconnected(explain_no_connection(str(error) or type(error).__name__))
                self._closing.wait(pause)

    async def _session(self) -> None:
        for item in self._items:
            item.identity = item.heard = None
        async with await self._client() as client:
            subscription = await client.create_subscription(_PUBLISHING, queue_maxsize=0)
            retry_at = 0.0
            while not self._closing.is_set():
                if time.monotonic() >= retry_at:
                    await self._monitor(client, subscription)
                    for item in self._items:
                        if item.identity and item.missed and time.monotonic() >= item.history_due:
                            await self._fetch_history(client.get_node(item.identity), item)
                    retry_at = time.monotonic() + RETRY_NODES
                if not self.connected:
                    self._mark_connected()
                for identity, events in groupby(await _changes(subscription), lambda e: e.node.nodeid):
                    values = [event.data.monitored_item.Value for event in events]
                    for item in (item for item in self._items if item.identity == identity):
                        await self._take_changes(item, values)
                await self._repeat(client)

    async def _client(self) -> Client:
        settings = self._settings
        client = Client(settings.url, timeout=10, watchdog_intervall=5)
        client.name = client.description = "Clearwell"
        client.application_uri, client.session_timeout = settings.application_uri, 60_000
        if settings.username:
            client.set_user(settings.username)
        if password := settings.password():
            client.set_password(password)
        if settings.certificate and settings.private_key and settings.server_certificate:
            await client.set_security(
                getattr(security_policies, f"SecurityPolicy{settings.policy}"),
                _load_credential(settings.certificate),
                _load_credential(settings.private_key),
                server_certificate=_load_credential(settings.server_certificate),
            )
        return client

    async def _monitor(self, client: Client, subscription: Subscription) -> None:
        """Subscribe to the nodes that the server has not yet accepted, and note what they have missed."""
        waiting = [item for item in self._items if item.identity is None]
        if not waiting:
            return
        namespaces, wanted = await client.get_namespace_array(), dict[ua.NodeId, list[_Item]]()
        for item in waiting:
            if identity := _resolve(item.node.node, namespaces):
                wanted.setdefault(identity, []).append(item)
            else:
                item.source.refuse(
                    say("The server has no such namespace. It has {names}.", names=join_items(namespaces))
                )
        requests = [_make_request(identity, next(self._handles)) for identity in wanted]
        answers = await subscription.create_monitored_items(requests) if requests else []
        for (identity, items), answer in zip(wanted.items(), answers, strict=True):
            for item in items:
                if isinstance(answer, ua.StatusCode):
                    item.source.refuse(
                        say("The server refused this node ({reason}). Check its id.", reason=answer.name)
                    )
                else:
                    item.identity = identity
                    item.source.refuse("")
                    self._note_missed(item)

    def _note_missed(self, item: _Item) -> None:
        now = datetime.fromtimestamp(self.service.shared.clock(), UTC)
        start = max(_find_last_stored(item, self.service.record) - _OVERLAP, now - _LONGEST_HISTORY)
        earlier = [period for period in item.missed if period.start < start]
        item.missed, item.history_due = [] if self._trial else earlier + cut_into_days(start, now), 0.0

    async def _fetch_history(self, node: ServerNode, item: _Item) -> None:
        """A day that the server refuses costs no other, and is asked for again."""
        reason, asked = "", len(item.missed)
        for period in list(item.missed):
            if self._closing.is_set():
                return
            try:
                await self._store(item, await read_history(node, period), old=True)
                item.missed.remove(period)
            except UaStatusCodeError as error:
                reason = type(error).__name__
            except TimeoutError:
                reason = say("it did not answer")
                break
        has_history = len(item.missed) < asked or item.source.shortfall or await offers_history(node)
        if not has_history:  # as with many servers
            log.info("%s, %s: no history was fetched (%s).", self.name, item.node.node, reason)
            item.missed = []
        item.history_due, item.source.shortfall = time.monotonic() + RETRY_HISTORY, ""
        if item.missed:
            first = format_time(plant_time(item.missed[0].start.timestamp(), self.service.record.timezone))
            item.source.shortfall = say(
                "The server has not given all its history since {time} ({reason}).", time=first, reason=reason
            )

    async def _take_changes(self, item: _Item, values: list[Any]) -> None:
        """The first value of a session is the one that stood before it."""
        standing = int(item.heard is None)
        item.heard = self.service.shared.clock()
        await self._store(item, values[:standing], old=True)
        await self._store(item, values[standing:], old=False)

    async def _repeat(self, client: Client) -> None:
        now = self.service.shared.clock()
        await asyncio.to_thread(
            self._repeat_resting, [item.source for item in self._items if not item.node.repeat]
        )
        for item in self._items:
            rest = 0 if item.heard is None else (now - item.heard) * SECOND
            if item.identity and item.node.repeat and rest >= item.node.repeat:
                item.heard = now
                data = await client.get_node(item.identity).read_data_value(raise_on_bad_status=False)
                await self._store(item, [data], old=False, time=datetime.fromtimestamp(now, UTC))

    async def _store(
        self, item: _Item, values: Sequence[Any], *, old: bool, time: datetime | None = None
    ) -> None:
        """A value that is not good, be it bad or uncertain, is a blank."""
        if not values:
            return
        now, rows = datetime.fromtimestamp(self.service.shared.clock(), UTC), []
        for data in values:
            good = data.StatusCode is None or data.StatusCode.is_good()
            value = data.Value.Value if good and data.Value else None
            if isinstance(value, float) and not math.isfinite(value):
                value = None
            item.source.bad_quality = "" if good else data.StatusCode.name
            cell = int(value) if isinstance(value, bool) else value
            rows.append(
                {"time": (time or _find_time(data) or now).isoformat(), "values": {item.node.column: cell}}
            )
        await asyncio.to_thread(self._deliver, item.source, rows, old=old)
        if item.source.bad_quality in _DENIALS:
            item.source.refuse(
                say("The server does not let this node be read ({reason}).", reason=item.source.bad_quality)
            )


def _load_credential(path: Path) -> CertProperties:
    """Its content says whether it is PEM or DER, whatever its name ends in."""
    content = path.read_bytes()
    return CertProperties(content, "pem" if b"-----BEGIN" in content else "der")


def _resolve(text: str, namespaces: list[str]) -> ua.NodeId | None:
    """A namespace that is named by its URI may have another number after each start of the server."""
    identity = ua.NodeId.from_string(text)
    if not (uri := getattr(identity, "NamespaceUri", None)):
        return identity
    if unquote(uri) not in namespaces:
        return None
    return ua.NodeId(identity.Identifier, ua.Int16(namespaces.index(unquote(uri))), identity.NodeIdType)


def _make_request(identity: ua.NodeId, handle: int) -> ua.MonitoredItemCreateRequest:
    """A new source time counts as a change, so a value that is measured again comes again."""
    return ua.MonitoredItemCreateRequest(
        ItemToMonitor=ua.ReadValueId(NodeId=identity, AttributeId=AttributeIds.Value),
        MonitoringMode=ua.MonitoringMode.Reporting,
        RequestedParameters=ua.MonitoringParameters(
            ClientHandle=handle,
            SamplingInterval=1000,
            Filter=ua.DataChangeFilter(Trigger=ua.DataChangeTrigger.StatusValueTimestamp),
            QueueSize=_QUEUE,
            DiscardOldest=True,
        ),
    )


def _find_last_stored(item: _Item, record: Record) -> datetime:
    """Up to when the record has the node's readings."""
    newest = [
        record.read_newest_rows(tag, 1)["time"].max(initial=0)
        for tag in item.source.find_tags(item.node.column)
    ]
    return datetime.fromtimestamp(int(min(newest, default=0)) / SECOND, UTC)


def _find_time(data: Any) -> datetime | None:
    """The source's time, or else the server's. A null time is absent, or the first instant of 1601."""
    times = (time for time in (data.SourceTimestamp, data.ServerTimestamp) if time and time.year in YEARS)
    return next((time.replace(tzinfo=time.tzinfo or UTC) for time in times), None)


async def _changes(subscription: Subscription) -> list[DataChangeEvent]:
    """Those that have come, node by node."""
    changes: list[DataChangeEvent] = []
    while len(changes) < _MAX_CHANGES and (event := await subscription.next_event(0.02 if changes else 0.25)):
        if not isinstance(event, DataChangeEvent):
            raise ConnectionError(say("the server ended the subscription"))
        changes.append(event)
    return sorted(changes, key=lambda event: event.node.nodeid.to_string())
