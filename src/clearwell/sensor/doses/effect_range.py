"""A dose's effect as the engineer knows it: a rough range, a chemical's starting range, or a jar test."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from clearwell.errors import ClearwellError
from clearwell.language import join_sentences, say
from clearwell.messages import format_number, list_names, list_words
from clearwell.records import Column, Table, convert_unit, find_conversion, find_name
from clearwell.records.column_names import split_unit
from clearwell.sensor.levers.roles import is_chlorine_residual, is_lever, is_nitrate, is_phosphorus
from clearwell.sensor.task import Signal

_MAX_RATIO = 20  # of a range's ends: a wider one says nothing
_ONE_NUMBER, _JAR_TO_PLANT = 1.25, 1.5  # factors either way: for a lone number, and from a jar to the plant
_MIN_JARS = 3


@dataclass(frozen=True)
class EffectRange:
    """The change in the target for one unit more of dose, near today's dose. Both ends have one sign."""

    low: float
    high: float
    source: str = ""  # a sentence on where it comes from, and where it fails

    @classmethod
    def around(cls, effects: Sequence[float], factor: float, source: str = "") -> Self:
        ends = [end for effect in effects for end in (effect / factor, effect * factor)]
        return cls(float(min(ends)), float(max(ends)), source)

    @property
    def sign(self) -> int:
        return 1 if self.low > 0 else -1

    @property
    def sizes(self) -> tuple[float, float]:
        """The weakest and the strongest, without their sign."""
        return (self.low, self.high) if self.low > 0 else (-self.high, -self.low)

    @property
    def middle(self) -> float:
        return self.sign * math.sqrt(self.low * self.high)

    def spell(self) -> str:
        """As `read_effect` takes it."""
        return f"{self.low:.3g}..{self.high:.3g}"

    def describe(self) -> str:
        return say("{low} to {high}", low=format_number(self.low, 2), high=format_number(self.high, 2))


Effect = EffectRange | str | float | Sequence[float]


@dataclass(frozen=True)
class Chemical:
    label: str
    substance: str  # that its starting range is an effect on
    acts_on: Callable[[str], bool]  # whether a column's name is of that substance
    effect: EffectRange  # in mg/L of the target for each mg/L of the dose


_PRECIPITATION = say(
    "In Fytianos et al. (1998), each mole of iron beyond the first took out about 0.24 mole of phosphorus. "
    "That is the strong end, and the weak end is a sixth of it, since the last traces take far more. "
    "It fails under about 0.1 mg/L, where the phosphorus is in solids that do not settle, and where "
    "the pH falls."
)
_CHLORINATION = say(
    "The starting range is for a dose as chlorine, of which the residual can gain no more than all. "
    "It fails in water with ammonia: from about 5 mg of chlorine for each mg of nitrogen up to the "
    "breakpoint at 7.6 or more, a higher dose gives a lower residual. It is too strong for old "
    "hypochlorite, and where the dose does not meet the water's first demand."
)
_DENITRIFICATION = say(
    "The starting range is for a dose as COD, and nitrate as nitrogen. By the US EPA's equation of 1975, "
    "1 mg of nitrogen takes 2.47 mg of methanol, or 3.7 mg of COD. That is the strong end, and the weak "
    "end allows for oxygen and sludge taking over half. It fails once the anoxic zone has run out of "
    "nitrate, and for some days with a new kind of carbon."
)
_IRON = join_sentences(say("The starting range is for a dose as iron."), _PRECIPITATION)
_ALUMINIUM = join_sentences(
    say("The starting range is for a dose as aluminium, taken mole for mole."), _PRECIPITATION
)
CHEMICALS = {
    "hypochlorite": Chemical(
        say("hypochlorite"),
        say("the chlorine residual"),
        is_chlorine_residual,
        EffectRange(0.5, 1.0, _CHLORINATION),
    ),
    "ferric": Chemical(say("ferric"), say("phosphorus"), is_phosphorus, EffectRange(-0.13, -0.022, _IRON)),
    "alum": Chemical(say("alum"), say("phosphorus"), is_phosphorus, EffectRange(-0.28, -0.046, _ALUMINIUM)),
    "carbon": Chemical(
        say("carbon"),
        say("nitrate or total nitrogen"),
        is_nitrate,
        EffectRange(-0.27, -0.12, _DENITRIFICATION),
    ),
}


def read_effect(given: Effect, lever: Signal, target: Signal) -> EffectRange:
    """From "0.5..1", (0.5, 1), one number, or the name of a chemical."""
    if isinstance(given, EffectRange):
        return given
    if isinstance(given, str) and (chemical := CHEMICALS.get(given.strip().lower())):
        return _convert_starting_range(chemical, lever, target)
    ends = _read_ends(given)
    if not (1 <= len(ends) <= 2 and np.isfinite(ends).all()):
        raise ClearwellError(
            say(
                '"{given}" is not an effect. Write the change in {target} for one unit more of '
                "{lever}, such as 0.5..1 or -0.1..-0.02, or else {chemicals}.",
                given=str(given)[:40],
                target=target.label,
                lever=lever.label,
                chemicals=list_words(list(CHEMICALS), "or"),
            )
        )
    if not min(ends) * max(ends) > 0:
        raise ClearwellError(
            say(
                "The effect must say which way {lever} moves {target}, so give a range that is all "
                "above zero or all below it.",
                lever=lever.label,
                target=target.label,
            )
        )
    effect = EffectRange.around(ends, _ONE_NUMBER if min(ends) == max(ends) else 1)
    if effect.sizes[1] > _MAX_RATIO * effect.sizes[0]:
        raise ClearwellError(
            say(
                "An effect of {effect} is too rough to dose by. Its ends may differ {ratio} times at most.",
                effect=effect.describe(),
                ratio=_MAX_RATIO,
            )
        )
    return effect


def read_jar_test(table: Table, lever: Signal, target: Signal, present: float) -> EffectRange:
    """The slopes between the jars on each side of the `present` dose. Jars of one dose give their mean."""
    dosed, found = _find_jar_columns(table, lever, target)
    doses = convert_unit(dosed.values, dosed.unit, lever.unit)
    results = convert_unit(found.values, found.unit, target.unit)
    _, ours, theirs = np.intersect1d(dosed.times, found.times, return_indices=True)
    whole = ~np.isnan(doses[ours] + results[theirs])
    doses, jars = np.unique(doses[ours][whole], return_inverse=True)
    if len(doses) < _MIN_JARS:
        raise ClearwellError(
            say(
                "{source}: a jar test needs results at {least} doses or more.",
                source=table.source,
                least=_MIN_JARS,
            )
        )
    low, high = doses[0], doses[-1]
    if not low <= present <= high:
        raise ClearwellError(
            say(
                "{source} has doses from {low} to {high}, and {lever} is at {present}. "
                "Test on both sides of that.",
                source=table.source,
                low=low,
                high=high,
                lever=lever.label,
                present=present,
            )
        )
    slopes = np.diff(np.bincount(jars, results[theirs][whole]) / np.bincount(jars)) / np.diff(doses)
    nearest = int(np.abs(doses - present).argmin())
    near = slopes[max(nearest - 1, 0) : nearest + 1]
    if not near.min() * near.max() > 0:
        raise ClearwellError(
            say(
                "{source}: near a dose of {present}, {target} does not go steadily one way. "
                "A dose at a turning point, or where more does nothing, cannot be steered by its effect.",
                source=table.source,
                present=present,
                target=target.label,
            )
        )
    source = say(
        "That range is from a jar test with doses from {low} to {high}, widened since a plant is not a jar.",
        low=low,
        high=high,
    )
    return EffectRange.around(near.tolist(), _JAR_TO_PLANT, source)


def _read_ends(given: str | float | Sequence[float]) -> list[float]:
    text = unicodedata.normalize("NFKC", given).replace("−", "-") if isinstance(given, str) else ""
    try:
        if isinstance(given, str):
            return [float(end) for end in re.split(r"\.\.+|\bto\b|–|~|(?<=\d)-", text)]
        return [float(end) for end in np.ravel(given)]
    except (TypeError, ValueError):
        return []


def _convert_starting_range(chemical: Chemical, lever: Signal, target: Signal) -> EffectRange:
    """A column without a unit is taken to be in mg/L."""
    per_dose, of_result = find_conversion(lever.unit, "mg/L"), find_conversion("mg/L", target.unit)
    if per_dose is None or of_result is None:
        odd = lever if per_dose is None else target
        raise ClearwellError(
            say(
                'The starting range for {chemical} is for concentrations, and "{name}" is not one. '
                "Give the effect in your own units, such as 0.5..1.",
                chemical=chemical.label,
                name=odd.name,
            )
        )
    known, factor = chemical.effect, per_dose.factor * of_result.factor
    effect = EffectRange(known.low * factor, known.high * factor, known.source)
    if not chemical.acts_on(target.name):
        raise ClearwellError(
            say(
                'The starting range for {chemical} is its effect on {substance}, and "{target}" is not named '
                "as that. If it is that, write the effect as {numbers}. If not, state the effect on it.",
                chemical=chemical.label,
                substance=chemical.substance,
                target=target.name,
                numbers=effect.spell(),
            )
        )
    return effect


def _find_jar_columns(table: Table, lever: Signal, target: Signal) -> tuple[Column, Column]:
    """By the sensor's names or, where the table has no more than a dose and a result, by which is which."""
    names = [name for name in table.names if not re.match(r"(?i)jar|beaker|no\b|杯", name)]
    dose, result = (find_name(split_unit(s.name)[0], names, table.source) for s in (lever, target))
    others = [name for name in names if name not in (dose, result)]
    dose = dose or next((name for name in others if is_lever(name)), None)
    others = [name for name in others if name != dose]
    if result is None and len(others) == 1:
        result = others.pop()
    if dose is None and len(others) == 1:
        dose = others.pop()
    if dose is None or result is None:
        raise ClearwellError(
            say(
                "{source} has {names}. A jar test needs a row for each jar, and the "
                'columns "{lever}" and "{target}".',
                source=table.source,
                names=list_names(table.names),
                lever=lever.name,
                target=target.name,
            )
        )
    return table.column(dose), table.column(result)
