"""A model and its settings as one text: svr:C=2:gamma=0.2."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from clearwell.errors import ClearwellError
from clearwell.language import say

_WORDS = {"true": True, "false": False, "none": None}


def parse_model(text: str) -> tuple[str, dict[str, Any]]:
    """The name and the settings."""
    name, settings = split_model(text)
    return name, {key: parse_value(value) for key, value in settings.items()}


def split_model(text: str) -> tuple[str, dict[str, str]]:
    """The name, and each setting's text."""
    name, *pairs = text.split(":")
    settings: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not (equals and key) or key in settings:
            raise ClearwellError(
                say(
                    'The model "{model}": write each setting once, as in svr:C=2:gamma=0.2.',
                    model=text.strip(),
                )
            )
        settings[key] = value
    return name.strip(), settings


def parse_value(text: str) -> Any:
    """A number, true, false, none or a list (18,10) where it reads as one, and else text."""
    values = [_parse_item(part.strip()) for part in text.strip().strip("[]()").rstrip(",").split(",")]
    return values if "," in text else values[0]


def spell_model(name: str, settings: Mapping[str, Any]) -> str:
    return ":".join([name, *(f"{key}={spell_value(value)}" for key, value in settings.items())])


def spell_value(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(spell_value, value))
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def _parse_item(text: str) -> object:
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return _WORDS.get(text.lower(), text)
