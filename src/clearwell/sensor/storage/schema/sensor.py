"""A whole sensor, as stored, but for its fitted members."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from clearwell.sensor.state import SensorState
from clearwell.sensor.storage.schema.base import StoredRecord, Time, require
from clearwell.sensor.storage.schema.conventions import ConventionsRecord
from clearwell.sensor.storage.schema.history import PartsRecord, SeriesRecord
from clearwell.sensor.storage.schema.issued import IssuedRecord
from clearwell.sensor.storage.schema.task import ModelRecord, TaskRecord
from clearwell.sensor.storage.schema.validation import ProvenanceRecord, ValidationRecord
from clearwell.timeutils import NEVER


class SensorRecord(StoredRecord):
    task: TaskRecord
    model: ModelRecord
    conventions: ConventionsRecord
    history: list[SeriesRecord]  # the target, then the inputs
    issued: list[IssuedRecord]  # for each horizon
    last_issued: Time
    reported: Time
    validations: list[ValidationRecord]
    provenance: ProvenanceRecord
    parts: PartsRecord = Field(default_factory=lambda: PartsRecord(kept=[], until=NEVER))

    @classmethod
    def of(cls, state: SensorState) -> Self:
        engine = state.engine
        own = {
            "task": engine.task,
            "model": ModelRecord.of(state.model),
            "conventions": state.conventions,
            "history": engine.history,
            "issued": [IssuedRecord.of(model) for model in engine.horizon_models],
            "last_issued": engine.last_issued,
            "reported": state.reported,
            "validations": state.validations,
            "provenance": state.provenance,
            "parts": engine.parts,
        }
        return cls.model_validate(own)

    @model_validator(mode="after")
    def _check(self) -> Self:
        inputs, horizons = len(self.task.inputs), self.task.horizons
        require(
            len(self.history) == len(self.provenance.uses) == 1 + inputs, "each signal should have a history"
        )
        kept = [part.readings.name for part in self.parts.kept]
        require(kept == [part.name for part in self.task.parts], "each part should have its readings")
        require(len(self.issued) == len(horizons), "each horizon should have its predictions")
        require([each.horizon for each in self.validations] == horizons, "each horizon should have its test")
        require(
            all(len(each.influence) == inputs for each in self.validations), "each input should be tested"
        )
        results = self.history[0].bins
        usable = results.times[~np.isnan(results.screened)]
        for issued, horizon in zip(self.issued, horizons, strict=True):
            require(issued.input_states.shape[1] == inputs, "each input should have a status")
            require(issued.times[-1] <= self.last_issued + horizon, "predictions should end at the last step")
            require((usable <= issued.learned_until).any(), "the history should hold what was learned")
        return self
