"""The test's rows, and what the sensor was made from, as stored."""

from typing import Any, Self

from pydantic import Field, model_validator

from clearwell.language.stored import StoredText
from clearwell.records import Finding
from clearwell.sensor.evaluation.backtest import BacktestRows
from clearwell.sensor.evaluation.results import OutageScore, Validation
from clearwell.sensor.features.dynamics import InputDynamics
from clearwell.sensor.state import ColumnUsage, Provenance
from clearwell.sensor.storage.schema.base import (
    Duration,
    Marks,
    Numbers,
    Quantiles,
    RowsRecord,
    Shares,
    StoredRecord,
    Time,
    require,
)


class BacktestRecord(RowsRecord):
    stores = BacktestRows

    measured: Numbers
    above: Marks
    prediction: Numbers
    quantiles: Quantiles
    weights: Shares
    last_value: Numbers


class OutageRecord(StoredRecord):
    stores = OutageScore

    days: int
    count: int
    rmse: float
    mae: float


class DynamicsRecord(StoredRecord):
    stores = InputDynamics

    dead_time: Duration
    mixing: Duration
    found: bool


class ValidationRecord(StoredRecord):
    stores = Validation

    horizon: Duration
    scored: BacktestRecord
    linear: Numbers
    members: list[StoredText]
    influence: Numbers
    search: Numbers
    settings: dict[str, Any]
    left_out: int = 0
    outages: list[OutageRecord] = Field(default_factory=list)
    dynamics: list[DynamicsRecord] = Field(default_factory=list)

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(self.linear) == len(self.scored.times) > 0, "each tested row should have a baseline")
        require(self.scored.weights.shape[1] == len(self.members), "each member should have one column")
        return self


class UsageRecord(StoredRecord):
    stores = ColumnUsage

    name: str
    unit: str
    steps: int
    faulty: int
    lowest: float
    highest: float


class FindingRecord(StoredRecord):
    stores = Finding

    kind: str
    columns: list[str]
    message: StoredText


class ProvenanceRecord(StoredRecord):
    stores = Provenance

    source: StoredText
    version: str
    first: Time
    last: Time
    steps: int
    uses: list[UsageRecord]
    unused: list[str]
    assumptions: list[StoredText]
    decisions: list[StoredText]
    findings: list[FindingRecord]
