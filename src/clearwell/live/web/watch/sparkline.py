"""A card's small trend: the latest results and predictions, against the limits."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.language import as_number
from clearwell.live.sensors.runner import OVERDUE, SensorRunner
from clearwell.messages import list_words
from clearwell.records import convert_unit
from clearwell.sensor.alarm_rule import Side
from clearwell.timeutils import DAY

_STEPS, _SHORTEST = 30, DAY // 4  # how far it looks back
_MARGIN = 5  # around the plot, so that no dot is cut
_COLUMNS = 100  # a fast signal is thinned to the lowest and highest value in each


class Dot(NamedTuple):
    x: float
    y: float
    is_beyond: bool


@dataclass(frozen=True)
class Sparkline:
    """In the coordinates of its picture. It ends now, so readings that have stopped leave a gap."""

    WIDTH: ClassVar = 300
    HEIGHT: ClassVar = 56

    span: int  # up to now
    predicted: str  # an SVG path
    measured: list[Dot]
    bounds: list[tuple[float, float]]  # each one's value and height

    @classmethod
    def of(cls, runner: SensorRunner) -> Self | None:
        """None if there is nothing to draw."""
        task, (tag, unit), now = runner.sensor.task, runner.target, runner.now()
        span = max(_STEPS * max(runner.step, task.target.spacing), _SHORTEST)
        first, last = now - span, now + task.horizons[0]
        results = runner.record.read_column(tag, first, now, recalled=True).present()
        values = convert_unit(results.values, tag.unit, unit)
        rows = runner.queries.predictions_ahead(
            task.horizons[0], first, last, ["time", "prediction"]
        ).drop_nulls("prediction")
        times, predictions = rows["time"].to_numpy(), rows["prediction"].to_numpy()
        if not len(values) + len(predictions):
            return None
        bounds = {side: bound for side in Side if (bound := side.bound(task)) is not None}
        shown = np.concatenate([values, predictions, list(bounds.values())])
        lowest, reach = shown.min(), np.ptp(shown) or 1

        def place(times: Ints) -> Floats:
            return np.round(_MARGIN + (times - first) / (last - first) * (cls.WIDTH - 2 * _MARGIN), 1)

        def lift(values: Floats) -> Floats:
            return np.asarray(
                np.round(cls.HEIGHT - _MARGIN - (values - lowest) / reach * (cls.HEIGHT - 2 * _MARGIN), 1)
            )

        kept = _thin((results.times - first) * _COLUMNS // (last - first), values)
        beyond = np.any(
            [np.zeros(len(kept), bool), *(s.breaks(b, values[kept]) for s, b in bounds.items())], axis=0
        )
        dots = map(Dot, place(results.times[kept]).tolist(), lift(values[kept]).tolist(), beyond.tolist())
        moves = np.where(np.diff(times, prepend=first - span) > OVERDUE * runner.step, "M", "L")
        path = "".join(map("{}{} {}".format, moves, place(times), lift(predictions)))
        heights = lift(np.array(list(bounds.values()), float)).tolist()
        return cls(span, path, list(dots), list(zip(bounds.values(), heights, strict=True)))

    def spell_bounds(self) -> str:
        return list_words([as_number(f"{bound:g}") for bound, _ in self.bounds])


def _thin(columns: Ints, values: Floats) -> Ints:
    """The rows of each column's lowest and highest value, so that no peak is lost."""
    order = np.lexsort((values, columns))
    sorted_columns = columns[order]
    is_end = (np.diff(sorted_columns, prepend=-1) > 0) | (np.diff(sorted_columns, append=_COLUMNS + 1) > 0)
    return np.sort(order[is_end])
