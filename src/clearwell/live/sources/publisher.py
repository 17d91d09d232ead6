"""Messages to an MQTT broker. One counts as sent only once the broker has confirmed it."""

import json
import math
import threading
import time
from collections.abc import Sequence

from paho.mqtt.client import Client

from clearwell.live.doses.next_dose import list_next_doses
from clearwell.live.sensors.queries import as_predictions
from clearwell.live.sensors.runner import SensorRunner
from clearwell.live.sensors.service import Service
from clearwell.live.sensors.writer import PublishingMark
from clearwell.sensor.online.output import as_records

_STEPS_AT_ONCE = 200
_DOSES_EVERY = 2.0  # seconds, since an answer takes some tenths of one
_CHECK_EVERY = 0.25  # seconds, for whether the service is stopping


class Publisher:
    """Any thread may call its methods. They give False if `closing` is set first."""

    def __init__(self, client: Client, closing: threading.Event) -> None:
        self._client, self._closing = client, closing
        self._unconfirmed: set[int] = set()  # the numbers of published messages
        self._early: set[int] = set()  # those confirmed before `publish` has noted them
        self._confirming = threading.Condition()
        self._doses: dict[str, str] = {}  # as last sent, by sensor
        self._doses_due = 0.0
        client.on_publish = self._on_publish

    def publish(
        self,
        topic: str,
        payloads: Sequence[str | bytes],
        *,
        retain: bool = True,
        timeout: float = math.inf,
        qos: int = 1,
    ) -> bool:
        """Send messages, and wait until the broker confirms them. False at the timeout.

        The client sends again after a reconnection, also when the wait is given up.
        """
        numbers = {self._client.publish(topic, payload, qos, retain).mid for payload in payloads}
        deadline = time.monotonic() + timeout
        with self._confirming:
            self._unconfirmed |= numbers - self._early
            self._early -= numbers
            while numbers & self._unconfirmed:
                if self._closing.is_set() or time.monotonic() >= deadline:
                    return False
                self._confirming.wait(_CHECK_EVERY)
        return True

    def publish_predictions(self, topic: str, runner: SensorRunner) -> bool:
        """Send those that the broker has not yet confirmed."""
        mark = PublishingMark(runner.queries.database, runner.queries.id)
        unsent = runner.queries.issued_since(mark.find_first_unsent())
        steps = unsent["step"].unique(maintain_order=True)
        for start in range(0, len(steps), _STEPS_AT_ONCE):
            some = steps[start : start + _STEPS_AT_ONCE]
            rows = unsent.filter(unsent["step"].is_between(some[0], some[-1]))
            records = as_records(as_predictions(rows, runner.sensor))
            if not self.publish(topic, [json.dumps({"sensor": runner.name, **row}) for row in records]):
                return False
            mark.move_to(some[-1])
        return True

    def publish_doses(self, pattern: str, service: Service) -> None:
        """Send each sensor's dose for the next shift if it has changed, and clear one that is given up."""
        if time.monotonic() < self._doses_due:
            return
        for_now = {dose.sensor: json.dumps(dose.as_record()) for dose in list_next_doses(service)}
        for name in for_now.keys() | self._doses.keys():
            topic = pattern.replace("{sensor}", name).removesuffix("/prediction") + "/dose"
            payload = for_now.get(name, "")
            if payload != self._doses.get(name) and self.publish(topic, [payload]):
                self._doses[name] = payload
        self._doses_due = time.monotonic() + _DOSES_EVERY

    def _on_publish(self, _client: Client, _data: object, number: int, *_: object) -> None:
        with self._confirming:
            if number in self._unconfirmed:
                self._unconfirmed.remove(number)
            else:
                self._early.add(number)
            self._confirming.notify_all()
