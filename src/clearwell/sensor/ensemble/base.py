"""What a member is, and how several are trained and asked together. One that fails does not stop the rest."""

import logging
from abc import ABC, abstractmethod
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from clearwell.arrays import Floats
from clearwell.kernels.threads import parallel_map
from clearwell.learners.cautions import collecting_cautions
from clearwell.sensor.ensemble.notebook import Notebook, Recent
from clearwell.sensor.features.columns import FeatureSpec
from clearwell.sensor.features.lags import LagFeatures
from clearwell.sensor.features.view import AsOfView
from clearwell.sensor.task import Task

_FAILURES = (ArithmeticError, ValueError)  # NumPy's LinAlgError and our own error are ValueErrors
_WORTH_THREADS = 24  # rows

log = logging.getLogger(__name__)

_PROBED_ROWS = 48
_MAX_PROBES = 2400  # rows in all, with each input exchanged in turn


@dataclass(frozen=True)
class SearchSummary:
    """What a member's last search for settings did."""

    progress: Floats = field(default_factory=lambda: np.empty(0))  # the best fitness, or the training loss
    found: dict[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Member(ABC):
    """A model inside a sensor. It is immutable: learning returns a new one."""

    name: str  # model files know it by this, so a new name means learning again
    spec: FeatureSpec

    @property
    def reads_inputs_only(self) -> bool:
        return self.spec.columns == "wide"

    @property
    def is_bounded(self) -> bool:
        """Whether it stays near the results that it has learned, in conditions unlike any of theirs."""
        return False

    @abstractmethod
    def refit(self, task: Task, known: LagFeatures, *, tune: bool) -> "Member":
        """This member, trained on `known`. Slow searches for settings run only with `tune`."""

    @abstractmethod
    def predict(self, rows: LagFeatures, recent: Recent) -> Floats:
        """Predict `rows`, each from those of the `recent` results that it may use."""

    def summarize_search(self) -> SearchSummary:
        return SearchSummary()


@dataclass(frozen=True)
class FailedMember(Member):
    """Stands in for a member whose training failed, until a later refit succeeds."""

    member: Member

    def refit(self, task: Task, known: LagFeatures, *, tune: bool) -> Member:
        return self.member.refit(task, known, tune=True)

    def predict(self, rows: LagFeatures, recent: Recent) -> Floats:
        return np.full(len(rows), np.nan)

    @classmethod
    def replacing(cls, member: Member) -> Self:
        return member if isinstance(member, cls) else cls(member.name, member.spec, member)


def is_blend(members: tuple[Member, ...]) -> bool:
    """Whether several members read results. Else the first is a lone model, and the rest its stand-in."""
    return sum(not member.reads_inputs_only for member in members) > 1


def refit_members(
    members: tuple[Member, ...], task: Task, known: LagFeatures, trusted: LagFeatures, *, tune: bool
) -> tuple[Member, ...]:
    """Train each on `known` or, if it reads only the inputs, on the `trusted` part of it.

    The failure of a lone model is raised, since the user has asked for that one.
    """

    def refit(member: Member) -> Member:
        lone = member is members[0] and not is_blend(members)
        try:
            # A blend weighs a poor member down by itself, so the user need not hear of one.
            with nullcontext() if lone else collecting_cautions():
                return member.refit(task, trusted if member.reads_inputs_only else known, tune=tune)
        except _FAILURES as error:
            if lone:
                raise
            log.warning('The member "%s" could not be trained, and gets no weight: %s', member.name, error)
            return FailedMember.replacing(member)

    return tuple(parallel_map(refit, members))


def predict_members(members: tuple[Member, ...], rows: LagFeatures, recent: Recent) -> Floats:
    """A column for each member. Where one gives no finite number, it holds NaN."""

    def predict(member: Member) -> Floats:
        try:
            return member.predict(rows, recent)
        except _FAILURES as error:
            log.warning('The member "%s" could not predict, and gets no weight: %s', member.name, error)
            return np.full(len(rows), np.nan)

    said = parallel_map(predict, members) if len(rows) >= _WORTH_THREADS else list(map(predict, members))
    predictions = np.column_stack(said)
    return np.where(np.isfinite(predictions), predictions, np.nan)


@dataclass(frozen=True)
class LastValue(Member):
    """The last known result or, if `smoothed`, their moving mean. A table without times has only the mean."""

    spec: FeatureSpec = field(default_factory=FeatureSpec)
    smoothed: bool = False
    mean: float | None = None

    def refit(self, task: Task, known: LagFeatures, *, tune: bool) -> Self:
        return replace(self, mean=None if task.timed else float(known.target.mean()))

    def predict(self, rows: LagFeatures, recent: Recent) -> Floats:
        if self.mean is not None:
            return np.full(len(rows), self.mean)
        return rows.levels[:, 1] if self.smoothed else rows.results[:, 0]


def measure_influence(
    members: tuple[Member, ...], weights: Floats, known: LagFeatures, view: AsOfView
) -> Floats:
    """How far the latest predictions move, in RMS, when one input takes a random other row's values."""
    inputs = len(view.task.inputs)
    count = min(_PROBED_ROWS, _MAX_PROBES // (inputs + 1), len(known))
    probed = np.arange(len(known) - count, len(known))
    donors = np.random.default_rng(0).permutation(len(known))[:count]
    notebook = Notebook(view)
    swaps = np.eye(inputs + 1, inputs, -1, bool)  # of each row: a copy as it is, and one for each input
    blended = []
    for trials in known.split_trials(count * len(swaps)):
        row, swap = np.divmod(trials, len(swaps))
        rows = known[probed[row]].with_inputs_of(known[donors[row]], swaps[swap])
        starts, seen = np.full(len(rows), len(known) - count), view.count_known(known.times, rows.times)
        recent = Recent(notebook, known.times, known.target, starts, seen)
        blended.append(np.nan_to_num(predict_members(members, rows, recent)) @ weights)
    unswapped, swapped = np.split(np.concatenate(blended).reshape(count, -1), [1], axis=1)
    return np.asarray(np.sqrt(np.mean((swapped - unswapped) ** 2, axis=0)))
