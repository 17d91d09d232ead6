"""A message, and what every receiver does with one."""

import ssl
from abc import ABC, abstractmethod
from dataclasses import dataclass

from clearwell.language import join_with, say, say_as, translate
from clearwell.live.alarms.conditions import AlarmKind
from clearwell.live.alarms.states import Ending, Happening
from clearwell.live.config.alarms import Routing
from clearwell.messages import locate

TIMEOUT = 30  # seconds, for one attempt


_TONES = {  # as Apprise names them, and so as a webhook's `type`
    Happening.RAISED: "failure",
    Happening.ESCALATED: "failure",
    Happening.CLEARED: "success",
    Ending.RECOVERED: "success",
    Ending.LIMIT_CHANGED: "warning",
    Ending.UNWATCHED: "warning",
}
_HEADINGS = {Happening.RAISED: say_as("subject", "Alarm"), Happening.ESCALATED: say("Not acknowledged")}

NO_ENCRYPTION = say("The server does not offer that kind of encryption on this port.")


@dataclass(frozen=True)
class Message:
    """One event. A receiver may get it twice, and can tell by `event`."""

    event: int
    alarm: int | None
    time: str  # ISO 8601, on the plant's clock
    happening: Happening
    ending: Ending | None
    sensors: tuple[str, ...]
    person: str
    state: str
    title: str
    message: str
    kind: str | None
    comment: str = ""
    instruction: str = ""

    @property
    def subject(self) -> str:
        """On one line. Like `body`, it is in the reader's language."""
        heading = _HEADINGS.get(self.happening) or (self.ending or self.happening).label
        subject = self.title if self.happening is Happening.SUMMARY else locate(heading, self.title)
        return " ".join(translate(subject).split())

    @property
    def body(self) -> str:
        instruction = self.instruction and say(
            "The plant's instruction: {instruction}", instruction=self.instruction
        )
        signature = say("From Clearwell, at {time}.", time=self.time.replace("T", " "))
        return translate(join_with("\n\n", (self.message, instruction, signature)))

    @property
    def tone(self) -> str:
        return _TONES.get(self.ending or self.happening, "info")


class Receiver(ABC):
    name: str
    service: str  # its kind, for the page
    routing: Routing = Routing()
    recipients: tuple[str, ...] = ("",)  # each is sent to, and tried again, by itself
    is_for_people: bool = True  # who get only what is raised and what ends, and not too often

    @abstractmethod
    def send(self, message: Message, recipient: str) -> str:
        """Why it failed, with no secret in it; empty if it did not."""


def list_sensor_fields(kind: str | None, sensors: tuple[str, ...]) -> list[str | None]:
    """The `sensor` of each row that programs get of one alarm.

    They pick out a sensor's measured breaches by that field, so a breach has a row for each of its sensors.
    """
    named: list[str | None] = list(sensors if kind == AlarmKind.MEASURED else sensors[:1])
    return named or [None]


def explain_network_error(error: BaseException) -> str:
    """In words that quote no address."""
    if isinstance(error, TimeoutError):
        return say("It did not answer within {seconds} seconds.", seconds=TIMEOUT)
    if isinstance(error, ssl.SSLCertVerificationError):
        return say("Its certificate is not trusted by this computer ({reason}).", reason=error.verify_message)
    if isinstance(error, ssl.SSLError):
        return NO_ENCRYPTION
    return say(
        "It cannot be reached ({reason}). Check the address, the port and the firewall.",
        reason=getattr(error, "strerror", None) or type(error).__name__,
    )
