"""Readings from an MQTT broker, and predictions to it. Each side is confirmed only once it is safe."""

import hashlib
import logging
import math
import secrets
import socket
import ssl
import sys
import threading
import time
from collections import Counter, defaultdict
from contextlib import suppress

from paho.mqtt.client import Client, MQTTMessage, topic_matches_sub
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from clearwell.errors import ClearwellError
from clearwell.language import join_with, say
from clearwell.live.config import Mqtt, Topic
from clearwell.live.record.messages import MAX_BODY, parse_json
from clearwell.live.sensors.service import Service
from clearwell.live.sensors.writer import PublishingMark
from clearwell.live.sources.base import FIRST_PAUSE, LOST, MAX_PAUSE, Connector, explain_no_connection
from clearwell.live.sources.messages import MessageValue, TopicReader, read_samples
from clearwell.live.sources.publisher import Publisher
from clearwell.live.sources.sparkplug import EdgeNode, MissedBirthError, make_rebirth_request
from clearwell.live.storage.database import StorageError
from clearwell.live.storage.sources import forget_subscriptions, note_subscriptions

_REBIRTH_PAUSE = 60  # seconds between requests to one edge node

log = logging.getLogger(__name__)


class MqttConnector(Connector):
    def __init__(self, settings: Mqtt, service: Service, *, trial: bool = False, label: str = "") -> None:
        self._port = settings.port or (8883 if settings.encrypted else 1883)
        super().__init__(join_with(" ", (f"MQTT {settings.host}:{self._port}", label)), service, trial=trial)
        self._settings = settings
        self._edge_nodes: defaultdict[tuple[str, str], EdgeNode] = defaultdict(EdgeNode)
        self._asked: dict[tuple[str, str], float] = {}  # when each was last asked for its births
        self._published: dict[str, object] = {}  # the state of each sensor whose predictions are all sent
        self._readers: list[TopicReader] = []
        self._filters: dict[str, int] = {}
        uses = Counter(topic.topic for topic in settings.topics)
        for topic in settings.topics:
            detail = topic.tag or topic.column or ", ".join(topic.sensor)
            name = topic.topic if uses[topic.topic] == 1 else f"{topic.topic} ({detail})"
            self._readers.append(TopicReader(topic, settings, self._add_source(name, topic, topic.column)))
            for wanted in _list_filters(topic):
                # A broker keeps no QoS 0 message for later, when its arrival would be the wrong time.
                self._filters[wanted] = min(self._filters.get(wanted, 1), int(topic.time == "source"))
        # Under a steady name, the broker keeps the messages that come while Clearwell is away.
        place = hashlib.sha256(
            f"{socket.gethostname()} {service.folder.resolve()} {label}".rstrip().encode()
        ).hexdigest()
        self._client_id = settings.client_id or f"clearwell{secrets.token_hex(6) if trial else place[:12]}"
        self._session = f"{self.name} {self._client_id}"
        self._removed = [] if trial else note_subscriptions(service.database, self._session, self._filters)
        if settings.publish:
            for runner in service.runners.values():  # what came before publishing began is not sent
                PublishingMark(service.database, runner.queries.id).begin(runner.queries.last_step())
        self._client = self._make_client()
        self.publisher = Publisher(self._client, self._closing)

    def retire(self) -> None:
        """The broker would otherwise go on keeping messages for it."""
        self._removed = list(self._filters)
        self._client.unsubscribe(self._removed)
        super().retire()

    def _make_client(self) -> Client:
        settings = self._settings
        client = Client(
            CallbackAPIVersion.VERSION2, self._client_id, clean_session=self._trial, manual_ack=True
        )
        if settings.username:
            client.username_pw_set(settings.username, settings.password())
        if settings.encrypted:
            try:
                context = ssl.create_default_context(cafile=settings.ca_certificate)
                if settings.ca_certificate:  # Python 3.13 asks for fields that a self-made authority lacks
                    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
                if settings.certificate:
                    context.load_cert_chain(settings.certificate, settings.private_key, password="")
            except OSError as error:
                raise ClearwellError(
                    say(
                        "{name}: cannot use the certificates ({reason}). Give PEM files, with no passphrase.",
                        name=self.name,
                        reason=error,
                    )
                ) from error
            client.tls_set_context(context)
        client.reconnect_delay_set(FIRST_PAUSE, MAX_PAUSE)
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        client.on_message, client.on_unsubscribe = self._on_message, self._on_unsubscribe
        client.on_connect_fail = lambda *_: self._mark_disconnected(_explain(sys.exception()))
        client.on_disconnect = lambda *_: self._mark_disconnected(self.failure or LOST)
        return client

    def _run(self) -> None:
        self._client.connect_async(self._settings.host, self._port, keepalive=30)
        self._client.loop_start()
        issued = self.service.shared.issued if self._settings.publish else threading.Event()
        on_change = [each.source for each in self._readers if each.topic.on_change or each.topic.sparkplug]
        while not self._closing.is_set():
            issued.wait(0.25)
            issued.clear()
            self._repeat_resting(on_change)
            if self._settings.publish:
                self._publish_news()
        self._client.disconnect()
        self._client.loop_stop()

    def _publish_news(self) -> None:
        for name, runner in self.service.runners.items():
            state, topic = (runner, runner.revision), self._settings.publish.replace("{sensor}", name)
            if not self.connected or self._published.get(name) == state:
                continue
            try:
                if self.publisher.publish_predictions(topic, runner):
                    self._published[name] = state
            except StorageError:  # the service reports it; what was not marked is sent again
                self._closing.wait(MAX_PAUSE)
        if self.connected:
            with suppress(StorageError):
                self.publisher.publish_doses(self._settings.publish, self.service)

    def _on_connect(
        self, client: Client, _data: object, _flags: object, reason: ReasonCode, _: object
    ) -> None:
        if reason.is_failure:
            self._mark_disconnected(say("The broker refused the connection ({reason}).", reason=reason))
            return
        self._edge_nodes.clear()  # births may have been missed
        if self._removed:
            client.unsubscribe(self._removed)
        if self._filters:
            client.subscribe(list(self._filters.items()))
        else:
            self._mark_connected()

    def _on_subscribe(
        self, _client: Client, _data: object, _id: int, codes: list[ReasonCode], _: object
    ) -> None:
        denied = {wanted for wanted, code in zip(self._filters, codes, strict=False) if code.is_failure}
        for reader in self._readers:
            if denied.intersection(_list_filters(reader.topic)):
                reader.source.refuse(say("The broker refused the subscription. Check this user's rights."))
            elif reader.topic.sparkplug:
                _, group, _, node, *_ = reader.topic.topic.split("/")
                self._ask_for_births((group, node))
        self._mark_connected()

    def _on_unsubscribe(self, *_: object) -> None:
        with suppress(StorageError):  # then it is done again at the next start
            forget_subscriptions(self.service.database, self._session, self._removed)

    def _on_message(self, client: Client, _data: object, message: MQTTMessage) -> None:
        readers = [reader for reader in self._readers if _is_for(reader.topic, message.topic)]
        if not readers:  # from a subscription that was never put on record
            client.unsubscribe(message.topic)
        try:
            samples, readers, old = self._open(message, readers)
        except Exception as error:  # one that escaped would end the client's thread
            samples, old = [], False
            for reader in readers:
                reader.source.forget_standing()
                reader.source.refuse(str(error))
        for reader in readers:
            if not self._take(reader, samples, message, old=old):
                return
        client.ack(message.mid, message.qos)

    def _open(
        self, message: MQTTMessage, readers: list[TopicReader]
    ) -> tuple[list[MessageValue], list[TopicReader], bool]:
        """A message's values, the readers that they are for, and whether they may have been told before."""
        if len(message.payload) > MAX_BODY:
            raise ClearwellError(
                say("The message is over {size} MB. Send it in parts.", size=MAX_BODY // 10**6)
            )
        if not (readers and message.payload):
            return [], [], False
        if not any(reader.topic.sparkplug for reader in readers):
            return read_samples(parse_json(bytes(message.payload)), self._settings), readers, message.retain
        return self._open_sparkplug(message.topic, bytes(message.payload), readers)

    def _open_sparkplug(
        self, topic: str, content: bytes, readers: list[TopicReader]
    ) -> tuple[list[MessageValue], list[TopicReader], bool]:
        """`readers` are all those of the edge node, whichever of its devices they read."""
        _, group, kind, node, *device = topic.split("/")
        edge = self._edge_nodes[group, node]
        own = [reader for reader in readers if reader.topic.topic.split("/")[4:] == device]
        if kind == "NDEATH" and edge.note_death(content):
            _report_offline(readers)
        if not kind.endswith(("BIRTH", "DATA", "DDEATH")):
            return [], [], False
        if not edge.follow(kind, content):
            log.warning("%s: a message from %s/%s was lost.", self.name, group, node)
            self._ask_for_births((group, node))
            for reader in readers:
                reader.source.withdraw_repeats(edge.heard)
        edge.heard = self.service.shared.clock()
        if kind == "DDEATH":
            _report_offline(own)
            return [], [], False
        samples = edge.read(kind, "".join(device), content)
        if own and (edge.lacks_birth or any(isinstance(each.value, MissedBirthError) for each in samples)):
            self._ask_for_births((group, node))
        for reader in own:
            if edge.lacks_birth:  # the value without a name may be its own
                reader.source.forget_standing()
                reader.source.shortfall = str(MissedBirthError())
            elif kind.endswith("BIRTH"):
                reader.source.shortfall = ""
        return samples, own, kind.endswith("BIRTH")

    def _take(
        self, reader: TopicReader, samples: list[MessageValue], message: MQTTMessage, *, old: bool
    ) -> bool:
        """False if the service stops before the readings are safe."""
        if message.retain and reader.topic.time == "arrival":  # of unknown age
            return True
        try:
            rows, fault = reader.read(samples, message.topic, self.service.shared.clock())
            if rows and not self._deliver(reader.source, rows, old=old):
                return False
        except Exception as error:  # one that escaped would end the client's thread
            fault = str(error)
        if fault:
            reader.source.forget_standing()  # a value has changed, and it is not known to what
            reader.source.refuse(fault)
        return True

    def _ask_for_births(self, edge: tuple[str, str]) -> None:
        if self._settings.rebirth and time.monotonic() >= self._asked.get(edge, -math.inf) + _REBIRTH_PAUSE:
            self._asked[edge] = time.monotonic()
            request = make_rebirth_request(self.service.shared.clock())
            self.publisher.publish(
                "spBv1.0/{}/NCMD/{}".format(*edge), [request], retain=False, timeout=0, qos=0
            )


def _report_offline(readers: list[TopicReader]) -> None:
    for reader in readers:
        reader.source.forget_standing()
        reader.source.refuse(say("The edge node or its device has gone offline."))


def _list_filters(topic: Topic) -> list[str]:
    """A Sparkplug edge node numbers its messages across all its devices, so a loss shows only among all."""
    if not topic.sparkplug:
        return [topic.topic]
    namespace, group, _, node, *_ = topic.topic.split("/")
    return [f"{namespace}/{group}/+/{node}", f"{namespace}/{group}/+/{node}/+"]


def _is_for(topic: Topic, published: str) -> bool:
    """A shared subscription is `$share/GROUP/FILTER`, and its messages match the filter alone."""
    filters = (
        each.split("/", 2)[-1] if each.startswith("$share/") else each for each in _list_filters(topic)
    )
    return any(topic_matches_sub(each, published) for each in filters)


def _explain(error: BaseException | None) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return say(
            "The broker's certificate is not trusted ({reason}). Name the authority that signed "
            "it in ca_certificate, and give host as that certificate spells it.",
            reason=error.verify_message,
        )
    return explain_no_connection(error)
