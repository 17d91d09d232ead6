"""The total effect of holding a lever at another value."""

import math
import unicodedata
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from clearwell.errors import ClearwellError
from clearwell.language import join_sentences, say
from clearwell.messages import (
    format_number,
    format_quantity,
    format_whole,
    list_names,
)
from clearwell.sensor.levers.baseline import Baseline
from clearwell.sensor.levers.effect import count_steps, measure_effect
from clearwell.sensor.levers.record import LeverRecord
from clearwell.sensor.levers.trial import propose_trial
from clearwell.sensor.online.engine import Engine
from clearwell.sensor.online.output import as_records

_STEPS_TO_READ = 12
_RANGE_MARGIN = 0.25  # of the lever's range: how far beyond it an answer is still given, with a warning


@dataclass(frozen=True)
class WhatIf:
    lever: str
    present: float
    proposed: float
    steps: pl.DataFrame  # time, baseline, and change with its 90% interval from lower to upper
    moves: int  # past moves that the estimate rests on
    summary: str
    notes: tuple[str, ...]
    baseline: Baseline = field(repr=False)

    @property
    def status(self) -> str:
        """That of the prediction which the baseline starts from, and any weakness of the baseline."""
        start, weakness = self.baseline.status, self.baseline.weakness
        if weakness is None:
            return str(start)
        return weakness.value if start.is_ok else f"{start}; {weakness}"

    def as_record(self) -> dict[str, Any]:
        """As JSON can hold it."""
        shown = {name: value for name, value in vars(self).items() if name != "baseline"}
        return shown | {"steps": as_records(self.steps), "status": self.status}

    def some_steps(self) -> list[tuple[Any, ...]]:
        """Few enough rows to read, evenly spaced up to the last. Times are in microseconds."""
        stride = math.ceil(len(self.steps) / _STEPS_TO_READ)
        return self.steps.cast({"time": pl.Int64}).rows()[::-stride][::-1]


def what_if(engine: Engine, lever: str, change: str | float, hold: str) -> WhatIf:
    """From the step after the last one that `engine` has issued."""
    record = LeverRecord.of(engine, lever)
    count, proposed = count_steps(record, hold), apply_change(change, record.present)
    response = measure_effect(record, count, proposed - record.present)
    warnings = _check_range(record, proposed, count)
    baseline = Baseline.project(engine, record, response)
    effect, error = response.predict_change(record.present, proposed)
    margin = response.reach * error
    level = baseline.path.clip(min=baseline.lowest)
    least = baseline.lowest - level
    changes = {"change": effect, "lower": effect - margin, "upper": effect + margin}
    changes = {name: values.clip(min=least) for name, values in changes.items()}
    times = record.times[-1] + record.step * np.arange(1, count + 1)
    steps = pl.DataFrame({"time": times.view("datetime64[us]"), "baseline": level, **changes})
    if (effect < least).any():
        warnings.append(
            say(
                "{target} is too low at present to fall by as much as it did before.",
                target=record.target.label,
            )
        )
    summary = _summarize(record, proposed, steps)
    notes = (*warnings, describe_grounds(record, response.moves))
    return WhatIf(
        record.lever.name, record.present, proposed, steps, response.moves, summary, notes, baseline
    )


def apply_change(change: str | float, present: float) -> float:
    """The value that "+0.5", "-15%" or "2.0" leads to. A number, unlike a text, is always the new value."""
    text = unicodedata.normalize("NFKC", str(change)).replace("−", "-").replace(" ", "")
    relative, percent = isinstance(change, str) and text.startswith(("+", "-")), text.endswith("%")
    try:
        amount = float(text.removesuffix("%"))
    except ValueError:
        amount = math.nan
    if not math.isfinite(amount) or (percent and not relative):
        raise ClearwellError(
            say(
                '"{given}" is not a change. Write +0.5 or -0.5 for a step, +15% or -15% for a share '
                "of the present value, or 2.0 for a new value.",
                given=str(change)[:40],
            )
        )
    if percent:
        return present + abs(present) * amount / 100
    return present + amount if relative else amount


def describe_grounds(record: LeverRecord, moves: int) -> str:
    past = {"moves": format_whole(moves), "lever": record.lever.label}
    if inputs := list_names(list(record.independent)):
        basis = say(
            "This rests on {moves} past moves of {lever}, allowing for {inputs}.", inputs=inputs, **past
        )
    else:
        basis = say("This rests on {moves} past moves of {lever}.", **past)
    caveat = say("It is their average effect, which may differ in another season or at another load.")
    return join_sentences(basis, caveat)


def _check_range(record: LeverRecord, proposed: float, steps: int) -> list[str]:
    """A warning a little beyond the lever's range, and a refusal further out."""
    (low, high), lever = record.range, record.lever
    if proposed < 0 <= low:
        raise ClearwellError(
            say(
                '"{lever}" is at {present}, so that change would take it below zero.',
                lever=lever.name,
                present=record.present,
            )
        )
    beyond, margin = max(low - proposed, proposed - high), _RANGE_MARGIN * (high - low)
    if beyond <= 0:
        return []
    outside = say(
        '"{lever}" has been between {low} and {high}, and {proposed} is outside that range.',
        lever=lever.name,
        low=low,
        high=high,
        proposed=proposed,
    )
    if beyond > margin:
        tried = min(max(proposed, low - margin), high + margin)  # a trial must reach what is not on record
        raise propose_trial(record, outside, steps, tried - record.present)
    return [join_sentences(outside, say("The effect may differ by more than the interval says."))]


def _summarize(record: LeverRecord, proposed: float, steps: pl.DataFrame) -> str:
    lever, target, last = record.lever, record.target, steps.row(-1, named=True)
    values = {
        "lever": lever.label,
        "proposed": format_quantity(proposed, lever.unit),
        "present": format_number(record.present),
        "target": target.label,
        "size": format_quantity(abs(last["change"]), target.unit, 2),
        "hold": record.spell_steps(len(steps)),
        **{end: format_quantity(last[end], digits=2, signed=True) for end in ("lower", "upper")},
    }
    if last["lower"] <= 0 <= last["upper"]:
        return say(
            "With {lever} at {proposed} instead of {present}, the records cannot tell whether {target} would "
            "be higher or lower after {hold} (90% interval {lower} to {upper}).",
            **values,
        )
    if last["change"] > 0:
        return say(
            "With {lever} at {proposed} instead of {present}, {target} would be {size} higher after {hold} "
            "(90% interval {lower} to {upper}).",
            **values,
        )
    return say(
        "With {lever} at {proposed} instead of {present}, {target} would be {size} lower after {hold} "
        "(90% interval {lower} to {upper}).",
        **values,
    )
