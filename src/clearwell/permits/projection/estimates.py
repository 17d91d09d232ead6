"""A sensor's estimates of results that are not yet known. They shape a projection, and never count."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
import polars as pl

from clearwell.arrays import Floats, Ints
from clearwell.permits.projection.process import PATHS
from clearwell.permits.projection.sampling import Slots
from clearwell.records.units import convert_unit
from clearwell.timegrid import bin_means

if TYPE_CHECKING:  # a permit without sensors starts in half the time without their libraries
    from clearwell.sensor import Sensor

_PERSISTENCE_RANGE = (0.2, 0.95)  # a backtest's estimate is rough, and independence would flatter


@dataclass(frozen=True)
class Estimates:
    """`rows` has the `COLUMNS`, with one row for each time."""

    COLUMNS: ClassVar = ("time", "prediction", "lower", "upper", "status", "quantiles")

    unit: str
    rows: pl.DataFrame
    error_times: Ints  # the sensor's errors in its backtest
    errors: Floats

    @classmethod
    def of(cls, sensor: "Sensor", predictions: pl.DataFrame) -> Self:
        """From rows in the order of their issue. Those that the sensor was trained on are no estimates.

        Nor are those after a dead or frozen reading, whose range allows for its being true.
        """
        from clearwell.sensor.distribution import Distribution
        from clearwell.sensor.online.status import TRAINING, StatusFlag, parse_status

        predictions = predictions.with_columns(Distribution.of(predictions).to_series()).select(cls.COLUMNS)
        statuses = predictions["status"].drop_nulls().unique()
        faulty = [each for each in statuses if StatusFlag.RESULT_FAULTY in parse_status(each).flags]
        rows = (
            predictions.filter(pl.col("prediction").is_not_null(), pl.col("status") != TRAINING)
            .cast({"time": pl.Int64})
            .unique("time", keep="last")
            .filter(~pl.col("status").is_in(faulty))
            .sort("time")
        )
        target, scored = sensor.task.target, sensor.validations[0].scored
        return cls(target.unit, rows, scored.times, scored.measured - scored.prediction)

    def after(self, time: int, unit: str) -> Self:
        rows = self.rows.filter(pl.col("time") > time)
        names = ("prediction", "lower", "upper", "quantiles")
        converted = (pl.Series(name, convert_unit(rows[name].to_numpy(), self.unit, unit)) for name in names)
        return replace(self, unit=unit or self.unit, rows=rows.with_columns(converted) if len(rows) else rows)

    def simulate(self, slots: Slots, random: np.random.Generator) -> dict[int, Floats]:
        """Each path's value by slot, drawn from the predictions' distributions with errors that persist."""
        from scipy.special import ndtr

        from clearwell.sensor.distribution import Distribution

        if self.rows.is_empty():
            return {}
        row_slots, quantiles = slots.of(self.rows["time"].to_numpy()), Distribution.of(self.rows).quantiles
        persistence = self._find_persistence(slots)
        normal, previous, values = random.standard_normal(PATHS), row_slots[0], {}
        for slot in np.unique(row_slots).tolist():
            kept = persistence ** (slot - previous)
            normal = kept * normal + np.sqrt(1 - kept**2) * random.standard_normal(PATHS)
            # The errors within a slot are taken to go together, so its mean has the mean of their quantiles.
            mean = Distribution(quantiles[row_slots == slot].mean(axis=0, keepdims=True))
            values[slot] = mean.quantile(ndtr(normal))
            previous = slot
        return values

    def _find_persistence(self, slots: Slots) -> float:
        """The correlation of the sensor's errors from one slot to the next."""
        sampled, errors, _ = bin_means(slots.of(self.error_times), self.errors)
        if len(errors) < 2 or not errors.any():
            return _PERSISTENCE_RANGE[1]
        correlation = max(errors[1:] @ errors[:-1] / (errors @ errors), 0)
        return float(np.clip(correlation ** (1 / np.median(np.diff(sampled))), *_PERSISTENCE_RANGE))
