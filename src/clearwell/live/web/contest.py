"""Which of two sets of predictions was the better, and whether that could be chance."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from clearwell.report.cautions import FEW_SCORED
from clearwell.report.scorecard import LAST_VALUE
from clearwell.report.wording import THE_SENSOR, describe_standing
from clearwell.sensor.evaluation.metrics import Comparison, Scores, overlap

_TONES = {"better": "good", "unclear": "mixed", "worse": "poor"}


@dataclass(frozen=True)
class Contest:
    count: int
    ours: Scores
    theirs: Scores
    comparison: Comparison

    @classmethod
    def of(cls, rows: pl.DataFrame, ours: str, theirs: str, lag: int) -> Self | None:
        """`rows` have `time`, `measured` and the two named columns. None if no row has them all."""
        rows = rows.select("time", "measured", ours, theirs).fill_nan(None).drop_nulls().sort("time")
        if rows.is_empty():
            return None
        times, measured, own, other = (column.to_numpy() for column in rows)
        comparison = Comparison.of(measured, own, other, overlap(times, lag))
        return cls(len(rows), Scores.of(measured, own), Scores.of(measured, other), comparison)

    @property
    def is_few(self) -> bool:
        return self.count < FEW_SCORED

    @property
    def against_last_value(self) -> str:
        return describe_standing(self.comparison, THE_SENSOR, [LAST_VALUE])

    @property
    def tone(self) -> str:
        return "mixed" if self.is_few else _TONES[self.comparison.outcome]
