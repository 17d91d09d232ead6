"""What a member is, and how several are trained and asked together. One that fails does not stop the rest."""

import logging
from abc import ABC, abstractmethod
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cache
from typing import Self

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.kernels.threads import parallel_map
from clearwell.learners.cautions import collecting_cautions
from clearwell.sensor.features.lags import LagFeatures
from clearwell.sensor.features.spec import FeatureSpec
from clearwell.sensor.task import Task

_FAILURES = (ArithmeticError, ValueError)  # NumPy's LinAlgError and our own error are ValueErrors

log = logging.getLogger(__name__)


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
    def memory(self) -> int:
        """The recent results that it reads when it predicts."""
        return 0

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
    def predict(self, rows: LagFeatures, recent: LagFeatures, seen: Ints) -> Floats:
        """Predict `rows`. Row i may use the first `seen[i]` of `recent`; `seen` never falls."""

    def summarize_search(self) -> SearchSummary:
        return SearchSummary()


@dataclass(frozen=True)
class FailedMember(Member):
    """Stands in for a member whose training failed, until a later refit succeeds."""

    member: Member

    def refit(self, task: Task, known: LagFeatures, *, tune: bool) -> Member:
        return self.member.refit(task, known, tune=True)

    def predict(self, rows: LagFeatures, recent: LagFeatures, seen: Ints) -> Floats:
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


def predict_members(
    members: tuple[Member, ...], rows: LagFeatures, recent: LagFeatures, start: int, seen: Ints
) -> Floats:
    """A column for each member, which reads `recent` from its own memory before row `start` on.

    Where a member gives no finite number, its column holds NaN.
    """
    predictions = np.full((len(rows), len(members)), np.nan)

    @cache
    def read(memory: int) -> tuple[LagFeatures, Ints]:
        first = max(start - memory, 0)
        return recent[first:], np.maximum(seen - first, 0)

    for column, member in enumerate(members):
        try:
            predictions[:, column] = member.predict(rows, *read(member.memory))
        except _FAILURES as error:
            log.warning('The member "%s" could not predict, and gets no weight: %s', member.name, error)
    return np.where(np.isfinite(predictions), predictions, np.nan)
