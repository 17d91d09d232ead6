"""The readings that a sensor remembers, as stored."""

from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from clearwell.kernels import binning
from clearwell.records import Column, DetectionLimit
from clearwell.sensor.data.bins import Bins
from clearwell.sensor.data.calculated import KeptPart, Parts
from clearwell.sensor.data.history import Series
from clearwell.sensor.storage.schema.base import (
    Codes,
    Marks,
    Numbers,
    RowsRecord,
    StoredRecord,
    Time,
    array_of,
    require,
)


class ReadingsRecord(RowsRecord):
    stores = Column

    name: str
    unit: str
    values: Numbers
    flags: Codes


class BinsRecord(RowsRecord):
    stores = Bins

    measured: Numbers
    usable: Numbers
    faults: Codes
    counts: Annotated[NDArray[np.int32], array_of(np.int32)]
    above: Marks
    shape: Annotated[NDArray[np.float32], array_of(np.float32, 2)]
    coverage: Annotated[NDArray[np.float32], array_of(np.float32)]
    screened: Numbers
    surprises: Codes

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(not np.isinf([self.usable, self.screened]).any(), "a usable value should be finite")
        require(self.shape.shape[1] == binning.SHAPES, "a step's shape should have three figures")
        return self

    def restore(self) -> Bins:
        bins: Bins = super().restore()
        return bins.compact()


class DetectionRecord(StoredRecord):
    stores = DetectionLimit

    limit: float
    smallest: float


class SeriesRecord(StoredRecord):
    stores = Series

    raw: ReadingsRecord
    bins: BinsRecord
    detection: DetectionRecord


class KeptPartRecord(StoredRecord):
    stores = KeptPart

    readings: ReadingsRecord
    whole_since: Time


class PartsRecord(StoredRecord):
    stores = Parts

    kept: list[KeptPartRecord]
    until: Time
