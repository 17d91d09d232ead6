"""The task and the choice of model, as stored."""

from typing import Annotated, Any, Self

from pydantic import Field, FiniteFloat, model_validator

from clearwell.records import Pace
from clearwell.sensor.ensemble.registry import ModelChoice
from clearwell.sensor.storage.objects import decode_object, encode_object
from clearwell.sensor.storage.schema.base import Duration, StoredRecord, Time, require
from clearwell.sensor.storage.schema.conventions import FormulaRecord
from clearwell.sensor.task import Calculation, Signal, Task
from clearwell.timegrid import TimeGrid
from clearwell.timeutils import DAY


class SignalRecord(StoredRecord):
    stores = Signal

    name: str
    unit: str
    delay: Duration
    spacing: Annotated[Duration, Field(gt=0)]
    daily: bool
    ahead: bool


class GridRecord(StoredRecord):
    stores = TimeGrid

    every: Annotated[Duration, Field(gt=0)]
    phase: Duration
    daily: bool
    lead: Duration

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(self.phase < self.every, "the phase should be shorter than a step")
        is_day = self.every == DAY >= self.lead and self.phase == self.lead % DAY
        require(is_day if self.daily else not self.lead, "only a step of a day should end after its stamp")
        return self


class PaceRecord(StoredRecord):
    stores = Pace

    spacing: Annotated[Duration, Field(gt=0)]
    dated: bool
    period: Duration


class CalculationRecord(StoredRecord):
    stores = Calculation

    formula: FormulaRecord
    paces: list[PaceRecord]


class TaskRecord(StoredRecord):
    stores = Task

    target: SignalRecord
    inputs: list[SignalRecord]
    horizons: Annotated[list[Duration], Field(min_length=1)]
    grid: GridRecord
    timed: bool
    limit: FiniteFloat | None
    floor: FiniteFloat | None
    false_alarms: Annotated[FiniteFloat, Field(ge=0)]
    watched_from: Time
    mended_at: Time
    changed_at: Time
    calculations: list[CalculationRecord] = Field(default_factory=list)
    parts: list[SignalRecord] = Field(default_factory=list)

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = [signal.name for signal in (self.target, *self.inputs)]
        require(len(set(names)) == len(names), "each signal should have a name of its own")
        require(self.horizons == sorted(set(self.horizons)), "the horizons should rise")
        require(not any(h % self.grid.every for h in self.horizons), "a horizon should be whole steps")
        require(
            self.horizons[0] + self.target.delay > 0, "a result should be known only after its prediction"
        )
        known = {part.name for part in self.parts}
        for calculation in self.calculations:
            formula = calculation.formula.restore()
            require(known.issuperset(formula.parts), "each part of a formula should have a signal")
            require(formula.name not in known, "each formula should have a name of its own")
            require(len(calculation.paces) == len(formula.parts), "each part should have its pace")
            known.add(formula.name)
        return self


class ModelRecord(StoredRecord):
    estimator: Any  # a name that `--model` takes, or an estimator's class and settings
    settings: dict[str, Any]
    seed: int

    @classmethod
    def of(cls, model: ModelChoice) -> Self:
        settings = {name: encode_object(value) for name, value in model.settings.items()}
        return cls(estimator=encode_object(model.estimator), settings=settings, seed=model.seed)

    def restore(self) -> ModelChoice:
        settings = {name: decode_object(value) for name, value in self.settings.items()}
        return ModelChoice(decode_object(self.estimator), settings, self.seed)
