"""All that a sensor knows, which is what its model file holds."""

from dataclasses import dataclass

from clearwell.records import FileConventions, Finding
from clearwell.sensor.ensemble.registry import ModelChoice
from clearwell.sensor.evaluation.results import Validation
from clearwell.sensor.online.engine import Engine
from clearwell.sensor.task import Task


@dataclass(frozen=True)
class ColumnUsage:
    """How much of one column a sensor could use."""

    name: str
    unit: str
    steps: int  # with a reading
    faulty: int  # of those, dead, frozen or impossible
    lowest: float
    highest: float


@dataclass(frozen=True)
class Provenance:
    """What `fit` was given, and what it made of it."""

    source: str
    version: str
    first: int
    last: int  # the end of the training period
    steps: int
    uses: tuple[ColumnUsage, ...]  # the target, then the inputs
    unused: tuple[str, ...]
    assumptions: tuple[str, ...]
    decisions: tuple[str, ...]
    findings: tuple[Finding, ...]

    def __repr__(self) -> str:
        counts = ", ".join(
            f"{name}: {len(each)}" for name, each in vars(self).items() if isinstance(each, tuple)
        )
        return f"<Provenance of {self.steps:,} steps, by Clearwell {self.version}; {counts}>"


@dataclass(repr=False, eq=False)
class SensorState:
    engine: Engine
    model: ModelChoice
    conventions: FileConventions
    provenance: Provenance
    validations: tuple[Validation, ...]  # one for each horizon
    reported: int  # steps up to here have been in a result, though they may still wait for an input

    @property
    def task(self) -> Task:
        return self.engine.task
