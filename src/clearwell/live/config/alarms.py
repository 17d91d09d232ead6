"""`[alarms]` in `live.toml`."""

import os
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from clearwell.errors import ClearwellError
from clearwell.language import find_language, list_languages, say, say_as
from clearwell.messages import list_names
from clearwell.sensor.alarm_rule import AlarmRule
from clearwell.settings import Duration, OneOrMore, Settings
from clearwell.timeutils import MINUTE

MQTT_RECEIVER = "MQTT"
MIN_CHANCE, MAX_CHANCE = 0.01, 0.99


def _check_chance(chance: float) -> float:
    if not MIN_CHANCE <= chance <= MAX_CHANCE:
        raise ValueError(
            say("it must be from {least} to {most}: write 0.3 for 30%", least=MIN_CHANCE, most=MAX_CHANCE)
        )
    return chance


def _check_topic(topic: str) -> str:
    if "+" in topic or "#" in topic:
        raise ValueError(say("it must hold no + or #"))
    return topic


def check_language(tag: str) -> str:
    """Its code, so that "zh-CN" is "zh". An empty one stays empty."""
    if not tag:
        return ""
    if not (language := find_language(tag)):
        choices = list_names(list_languages(), "or")
        raise ClearwellError(
            say('Clearwell has no language "{name}". Choose {choices}.', name=tag, choices=choices)
        )
    return language.code


LanguageCode = Annotated[str, AfterValidator(check_language)]


class Group(StrEnum):
    """The kinds of alarm among which a receiver chooses."""

    BREACHES = "breaches"
    WARNINGS = "warnings"
    BLIND_SPOTS = "blind-spots"

    @property
    def label(self) -> str:
        return {
            Group.BREACHES: say_as("alarms", "Breaches"),
            Group.WARNINGS: say_as("alarms", "Warnings"),
            Group.BLIND_SPOTS: say_as("alarms", "Blind spots"),
        }[self]


@dataclass(frozen=True)
class Routing:
    """What a receiver gets, and who is told if nobody acknowledges it."""

    gets: frozenset[Group] = frozenset(Group)
    summary_hour: int | None = None
    escalate_to: str = ""
    escalate_after: int = 30 * MINUTE
    language: str = ""  # of its messages; empty for that at the top of live.toml


class Destination(Settings):
    """One `[[alarms.send]]`. Its Apprise URL holds passwords and keys, so it comes from the environment."""

    name: Annotated[str, Field(min_length=1)]
    url_env: str
    gets: OneOrMore[Group] = Field(default_factory=lambda: list(Group))
    summary_hour: Annotated[int, Field(ge=0, le=23)] | None = None
    escalate_to: str = ""
    escalate_after: Duration = Routing.escalate_after
    language: LanguageCode = ""

    @property
    def routing(self) -> Routing:
        return Routing(
            frozenset(self.gets), self.summary_hour, self.escalate_to, self.escalate_after, self.language
        )

    @classmethod
    def explain_unknown(cls, key: str) -> str:
        if key == "url":
            return say("the URL holds secrets, so it comes from the environment (see url_env)")
        return super().explain_unknown(key)

    def url(self) -> str:
        return os.environ.get(self.url_env, "").strip()

    @model_validator(mode="after")
    def _require_url(self) -> Self:
        if not self.url():  # the setting is not repeated, in case someone wrote the URL itself there
            raise ValueError(say("the environment variable that url_env names is not set"))
        return self


class AlarmSettings(Settings):
    chance: Annotated[float, AfterValidator(_check_chance)] = AlarmRule.chance
    clear_after: Duration = AlarmRule.clear_after
    topic: Annotated[str, AfterValidator(_check_topic)] = "clearwell/alarms"  # "" for none
    send: OneOrMore[Destination] = Field(default_factory=list)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        names = [MQTT_RECEIVER, *(destination.name for destination in self.send)]
        if len(set(names)) < len(names):
            raise ValueError(
                say('give each [[alarms.send]] a name of its own, other than "{name}"', name=MQTT_RECEIVER)
            )
        return self
