"""Every event, for control systems."""

import json
from typing import TYPE_CHECKING

from clearwell.language import say
from clearwell.live.alarms.receivers.base import TIMEOUT, Message, Receiver, list_sensor_fields
from clearwell.live.config.alarms import MQTT_RECEIVER

if TYPE_CHECKING:
    from clearwell.live.sources.mqtt import MqttConnector


class MqttReceiver(Receiver):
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
