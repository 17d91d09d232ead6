"""`[alarms]` in `live.toml`."""

import os
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from clearwell.sensor.alarm_rule import AlarmRule
from clearwell.settings import Duration, OneOrMore, Settings

MQTT_RECEIVER = "MQTT"
MIN_CHANCE, MAX_CHANCE = 0.01, 0.99


def _check_chance(chance: float) -> float:
    if not MIN_CHANCE <= chance <= MAX_CHANCE:
        raise ValueError(f"it must be from {MIN_CHANCE} to {MAX_CHANCE}: write 0.3 for 30%")
    return chance


def _check_topic(topic: str) -> str:
    if "+" in topic or "#" in topic:
        raise ValueError("it must hold no + or #")
    return topic


class Destination(Settings):
    """One `[[alarms.send]]`. Its Apprise URL holds passwords and keys, so it comes from the environment."""

    name: Annotated[str, Field(min_length=1)]
    url_env: str

    @classmethod
    def explain_unknown(cls, key: str) -> str:
        if key == "url":
            return "the URL holds secrets, so it comes from the environment (see url_env)"
        return super().explain_unknown(key)

    def url(self) -> str:
        return os.environ.get(self.url_env, "").strip()

    @model_validator(mode="after")
    def _require_url(self) -> Self:
        if not self.url():  # the setting is not repeated, in case someone wrote the URL itself there
            raise ValueError("the environment variable that url_env names is not set")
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
            raise ValueError(f'give each [[alarms.send]] a name of its own, other than "{MQTT_RECEIVER}"')
        return self
