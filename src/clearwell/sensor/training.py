"""A refit: what is learned at it, and when the next one is due."""

import zlib
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.kernels.threads import spread
from clearwell.sensor.members import Member
from clearwell.sensor.rows import Rows, View
from clearwell.sensor.task import Task

WINDOW = 10_000  # the most results that a refit learns from
UNTIMED_WINDOW = 30_000  # old rows do not go out of date there

_PROBES = 48  # rows on which each input's influence is measured


@dataclass(frozen=True)
class Training:
    """Members trained on the `rows` results up to the time `cutoff`."""

    members: tuple[Member, ...]
    cutoff: int
    rows: int
    digest: int  # of those results
    tuned_cutoff: int
    tuned_rows: int
    ranges: Floats  # (2, inputs): each input's lowest and highest value
    deviation: float  # of the target
    lowest: float  # that a prediction may be: zero, unless a result was negative
    influence: Floats  # how far a prediction moves, in RMS, when an input takes another day's value

    @classmethod
    def learn(
        cls, members: tuple[Member, ...], view: View, count: int, weights: Floats, before: Self | None = None
    ) -> Self:
        """Train on the first `count` results. Settings are searched afresh unless those of `before` serve."""
        known = view.results(count - window(view.task), count)
        members = tuple(spread(lambda member: member.refitted(view.task, known, tune=not before), members))
        now, cutoff = known.inputs[:, :, 0], int(known.times[-1])
        return cls(
            members,
            cutoff,
            len(known),
            _digest(view, count),
            before.tuned_cutoff if before else cutoff,
            before.tuned_rows if before else len(known),
            np.stack([np.fmin.reduce(now), np.fmax.reduce(now)]),
            float(known.target.std()) or 1e-9,
            0.0 if known.target.min() >= 0 else -np.inf,
            before.influence if before else _influence(members, weights, known, view.lag),
        )

    def next_refit(self, view: View) -> int:
        """The number of known results at which the next refit is due: sooner while refits are cheap."""
        growth = min(max(0.03, self.rows / 40_000), 0.15) if view.task.timed else 0.2
        return view.count(self.cutoff) + max(round(growth * self.rows), 1)

    def outdated(self, view: View) -> bool:
        """Whether a result from the time that it learned has since been corrected, or has come late."""
        return self.digest != _digest(view, view.count(self.cutoff))

    def needs_tuning(self, view: View, count: int) -> bool:
        """Settings are searched again once as many results are new as the last search had."""
        return count - view.count(self.tuned_cutoff) >= self.tuned_rows


def window(task: Task) -> int:
    return WINDOW if task.timed else UNTIMED_WINDOW


def member_predictions(
    members: tuple[Member, ...], rows: Rows, recent: Rows, start: int, seen: Ints
) -> Floats:
    """A column for each member, which reads `recent` from its own memory before row `start` on."""
    firsts = [max(start - member.memory, 0) for member in members]
    pairs = zip(members, firsts, strict=True)
    return np.column_stack(
        [m.predict(rows, recent[first:], (seen - first).clip(min=0)) for m, first in pairs]
    )


def _digest(view: View, count: int) -> int:
    return zlib.crc32(view.history[0].sound[1][max(count - window(view.task), 0) : count].tobytes())


def _influence(members: tuple[Member, ...], weights: Floats, known: Rows, lag: int) -> Floats:
    count, width = min(_PROBES, len(known)), known.inputs.shape[1]
    probes = known[np.repeat(np.arange(len(known) - count, len(known)), width + 1)]
    donors = known[np.random.default_rng(0).permutation(len(known))[:count]]
    swapped = probes.inputs.copy()
    for i in range(width):
        change = np.nan_to_num(donors.inputs[:, i, :1] - probes.inputs[:: width + 1, i, :1])
        swapped[i + 1 :: width + 1, i] += change
    recent = known[-count - max(member.memory for member in members) :]
    seen = np.searchsorted(recent.times, probes.times - lag, "right")
    each = member_predictions(members, replace(probes, inputs=swapped), recent, len(recent) - count, seen)
    blended = (each @ weights).reshape(count, width + 1)
    return np.asarray(np.sqrt(np.mean(np.nan_to_num(blended[:, 1:] - blended[:, :1]) ** 2, axis=0)))
