"""Refusing a setting by name, for the optimisers and for the estimators that are built on them."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import NoReturn

from clearwell.errors import ClearwellError
from clearwell.language import join_items, say
from clearwell.messages import locate


def fail(reason: str, *, owner: str = "minimize") -> NoReturn:
    raise ClearwellError(locate(owner, reason))


def refuse(name: str, value: object, wanted: str, *, owner: str = "minimize") -> NoReturn:
    """`wanted` is a noun phrase, such as "a number above 0"."""
    reason = say("{setting} must be {wanted}, not {given}.", setting=name, wanted=wanted, given=repr(value))
    fail(reason, owner=owner)


def require_number(
    name: str,
    value: object,
    low: float,
    high: float = math.inf,
    *,
    above: bool = False,
    owner: str = "minimize",
) -> None:
    """With `above`, `low` itself is refused."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (math.isfinite(number) and low <= number <= high) or (above and number == low):
        refuse(name, value, _describe_number(low, high, above=above), owner=owner)


def require_integer(
    name: str, value: object, low: int, high: float = math.inf, *, owner: str = "minimize"
) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        refuse(name, value, _describe_integer(low, high), owner=owner)


def require_choice(name: str, value: object, choices: Collection[object], *, owner: str = "minimize") -> None:
    if value not in list(choices):
        refuse(name, value, say("one of {choices}", choices=join_items(map(str, choices))), owner=owner)


def _describe_number(low: float, high: float, *, above: bool) -> str:
    if above and math.isfinite(high):
        return say("a number above {low} and at most {high}", low=low, high=high)
    if above:
        return say("a number above {low}", low=low)
    if math.isfinite(high):
        return say("a number of at least {low} and at most {high}", low=low, high=high)
    return say("a number of at least {low}", low=low)


def _describe_integer(low: int, high: float) -> str:
    if math.isfinite(high):
        return say("a whole number of at least {low} and at most {high}", low=low, high=high)
    return say("a whole number of at least {low}", low=low)
