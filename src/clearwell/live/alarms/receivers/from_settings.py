"""The receivers of `live.toml`: its broker, and those given by an address as Apprise reads them."""

import json
import logging
import re
from typing import TYPE_CHECKING, Any

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.alarms.receivers.base import TIMEOUT, Message, Receiver, list_sensor_fields
from clearwell.live.alarms.receivers.posts import TeamsReceiver, WeComReceiver
from clearwell.live.config.alarms import MQTT_RECEIVER, Destination
from clearwell.live.storage.secrets import hide_secrets

if TYPE_CHECKING:
    from clearwell.live.sources.mqtt import MqttConnector


def open_destination(destination: Destination) -> Receiver:
    """Teams and WeCom refuse a long message, which Clearwell's own receivers send in parts."""
    receiver: Receiver
    url = destination.url()
    if TeamsReceiver.is_its_address(url):
        receiver = TeamsReceiver(url)
    elif _has_scheme(service := _open_service(destination), "wecombot"):
        receiver = WeComReceiver(service.api_url)
    else:
        receiver = AppriseReceiver(destination)
    receiver.name, receiver.routing = destination.name, destination.routing
    return receiver


class AppriseReceiver(Receiver):
    def __init__(self, destination: Destination) -> None:
        whole = _open_service(destination)
        self.service = str(whole.service_name)
        self._services = {"": whole}
        if _has_scheme(whole, "mailtos") and whole.targets:
            addresses = [address for _, address in whole.targets] + sorted(whole.cc | whole.bcc)
            self._services = {address: _open_service(destination) for address in addresses}
            for address, service in self._services.items():
                service.targets, service.cc, service.bcc = [(False, address)], set(), set()
        self.recipients = tuple(self._services)
        self._secrets = re.split(r"[:/@?&=,]", destination.url().partition("://")[2])

    def send(self, message: Message, recipient: str) -> str:
        from apprise import Apprise

        service = self._services[recipient]
        # Apprise escapes plain text for Markdown, and Teams shows the backslashes.
        form = "markdown" if _has_scheme(service, "workflows") else "text"
        with Apprise(service, asset=service.asset).notify(
            message.body, message.subject, message.tone, body_format=form, timeout=4 * TIMEOUT
        ) as result:
            if result:
                return ""
            pieces = " ".join(entry.message for entry in result.logs()).split(recipient or "\0")
        return recipient.join(hide_secrets(piece, self._secrets) for piece in pieces) or say(
            "It gave no reason."
        )


def _open_service(destination: Destination) -> Any:
    from apprise import Apprise, AppriseAsset

    logging.getLogger("apprise").propagate = False  # its lines may repeat parts of a URL
    asset = AppriseAsset(app_id="Clearwell", app_desc="Clearwell", image_url_mask="", image_url_logo="")
    if not (service := Apprise.instantiate(destination.url(), asset=asset)):
        raise ClearwellError(
            say(
                '[[alarms.send]] "{name}": the variable that url_env names does not hold an '
                "Apprise URL, such as mailtos://user:password@mail.example.org?to=duty@example.org.",
                name=destination.name,
            )
        )
    # Apprise would wait only 4 seconds, and a slower receiver would get each message again.
    service.socket_connect_timeout = max(service.socket_connect_timeout, TIMEOUT)
    service.socket_read_timeout = max(service.socket_read_timeout, TIMEOUT)
    return service


def _has_scheme(service: Any, scheme: str) -> bool:
    schemes = service.secure_protocol or ()
    return scheme in ([schemes] if isinstance(schemes, str) else schemes)


class MqttReceiver(Receiver):
    """It gets every event, for control systems."""

    is_for_people = False

    def __init__(self, connector: "MqttConnector", topic: str) -> None:
        self.name, self.service = MQTT_RECEIVER, say("topic {topic}", topic=topic)
        self._connector, self._topic = connector, topic

    def send(self, message: Message, recipient: str) -> str:
        if not self._connector.connected:
            return say("The broker is not connected.")
        sensors = list_sensor_fields(message.kind, message.sensors)
        payloads = [json.dumps(vars(message) | {"sensor": sensor}) for sensor in sensors]
        confirmed = self._connector.publisher.publish(self._topic, payloads, retain=False, timeout=TIMEOUT)
        return "" if confirmed else say("The broker did not confirm it.")
