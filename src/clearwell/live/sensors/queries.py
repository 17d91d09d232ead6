"""Reading a sensor's stored predictions and models, for the page, the API and the exports."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from pydantic import BaseModel

from clearwell.language import say
from clearwell.language.stored import StoredText
from clearwell.live.storage.database import Database, NotFoundError
from clearwell.sensor import Sensor
from clearwell.sensor.distribution import QUANTILES, Distribution
from clearwell.sensor.online.output import OUTPUT_COLUMNS, output_columns
from clearwell.timeutils import FOREVER, NEVER, format_duration

MODEL_IN_USE = "FROM models WHERE sensor = ?1 ORDER BY number DESC LIMIT 1"

_AS_ISSUED = {f"first_{name}": f"iif(i.void, NULL, i.{name})" for name in ("prediction", "lower", "upper")}
# A prediction's columns as the database has them: times and the horizon are whole microseconds.
_COLUMNS = {
    "step": pl.Int64(),
    **{name: pl.Int64() if kind.is_temporal() else kind for name, kind in OUTPUT_COLUMNS.items()},
    "horizon": pl.Int64(),
    **dict.fromkeys(("last_value", "limit", "floor", *_AS_ISSUED), pl.Float64()),
}
# Those that the table `predictions` does not hold, and the SQL that gives them.
_COMPUTED = {"time": "p.step + p.horizon", "measured": "r.measured", **_AS_ISSUED}
STORED_COLUMNS = [*(name for name in _COLUMNS if name not in _COMPUTED), QUANTILES]
_TYPES = _COLUMNS | {QUANTILES: pl.Binary(), "void": pl.Int8()}


class ModelSummary(BaseModel):
    """What tells one of a sensor's models from another."""

    method: str
    source: StoredText  # the files that it was fitted on
    horizons: tuple[int, ...]
    delay: int
    every: int
    inputs: dict[str, tuple[int, bool]]  # each one's delay, and whether it is known ahead
    excluded: tuple[str, ...]
    first: int
    last: int
    restores: int | None  # the number of the model that it brings back


class Settlement(NamedTuple):
    """A person's last word on results that disagreed with the inputs. The times are as in `Task`."""

    mended_at: int = NEVER
    changed_at: int = NEVER
    person: str = ""


class Model(NamedTuple):
    number: int
    installed: int
    description: str  # in English, which is all that release 0.2 stored
    summary: ModelSummary | None


def summarize_model(sensor: Sensor, restores: int | None = None) -> ModelSummary:
    task = sensor.task
    return ModelSummary(
        method=sensor.model.name,
        source=sensor.provenance.source,
        horizons=task.horizons,
        delay=task.target.delay,
        every=task.grid.every,
        inputs={signal.name: (signal.delay, signal.ahead) for signal in task.inputs},
        excluded=tuple(map(str, sensor.conventions.exclude)),
        first=sensor.provenance.first,
        last=sensor.provenance.last,
        restores=restores,
    )


@dataclass(frozen=True)
class SensorQueries:
    """Times in its frames are whole microseconds.

    A prediction is its newest revision. `first_prediction`, `first_lower` and `first_upper` are what was
    issued, which is what is scored; they are null where a person has taken back a value that it rested on.
    The column `quantiles` is given only when it is asked for, as a `Distribution` reads it.
    """

    database: Database
    id: int

    def issued_since(self, first: int, columns: Collection[str] = _COLUMNS) -> pl.DataFrame:
        """The predictions of the steps from `first` on."""
        return self._predictions(columns, "p.step >= ?", first)

    def predictions_between(
        self, first: int, last: int = FOREVER, newest: int | None = None, *, as_issued: bool = False
    ) -> pl.DataFrame:
        """The predictions for the times from `first` to `last`, or only the `newest` of them."""
        condition = "p.step BETWEEN ? AND ? AND p.step + p.horizon BETWEEN ? AND ?"
        ((longest,),) = self.database.query("SELECT max(horizon) FROM models WHERE sensor = ?", self.id)
        table = "issued" if as_issued else "predictions"
        return self._predictions(
            _COLUMNS, condition, first - longest, last, first, last, newest=newest or -1, table=table
        )

    def predictions_ahead(
        self, horizon: int, first: int, last: int, columns: Collection[str]
    ) -> pl.DataFrame:
        """One horizon's predictions for the times from `first` to `last`."""
        condition = "p.horizon = ? AND p.step BETWEEN ? AND ?"
        return self._predictions(columns, condition, horizon, first - horizon, last - horizon)

    def first_issued(self, horizon: int, first: int, columns: Collection[str]) -> pl.DataFrame:
        """What the present model first predicted for the times from `first` on."""
        condition = """p.horizon = ? AND p.step >= ? AND p.prediction NOTNULL
                       AND p.model = (SELECT max(number) FROM models WHERE sensor = p.sensor)"""
        return self._predictions(columns, condition, horizon, first - horizon, table="issued")

    def last_step(self, model: int | None = None) -> int:
        """Of all its models, or else `NEVER` if it was not issued by this one."""
        query = "SELECT step, model FROM predictions WHERE sensor = ? ORDER BY step DESC LIMIT 1"
        found = self.database.query(query, self.id)
        return next((int(step) for step, by in found if model in (None, by)), NEVER)

    def find_applied(self) -> int:
        """The version of the record from which the stored predictions follow."""
        return int(self.database.query("SELECT applied FROM sensors WHERE id = ?", self.id)[0][0])

    def find_settlement(self) -> Settlement:
        query = "SELECT mended_at, changed_at, person FROM settlements WHERE sensor = ?"
        return next((Settlement(*row) for row in self.database.query(query, self.id)), Settlement())

    def results(self, first: int, last: int = FOREVER) -> pl.DataFrame:
        """The target's mean in each of the present model's steps from `first` to `last`."""
        query = f"""SELECT time, measured FROM results
                    WHERE sensor = ?1 AND grid = (SELECT grid {MODEL_IN_USE})
                    AND time BETWEEN ? AND ? ORDER BY time"""
        rows = self.database.query(query, self.id, first, last)
        return pl.DataFrame(rows, {"time": pl.Int64, "measured": pl.Float64}, orient="row")

    def models(self) -> list[Model]:
        """The newest, which is in use, comes first."""
        query = (
            "SELECT number, installed, description, note FROM models WHERE sensor = ? ORDER BY number DESC"
        )
        return [
            Model(number, installed, description, ModelSummary.model_validate_json(note) if note else None)
            for number, installed, description, note in self.database.query(query, self.id)
        ]

    def model_file(self, number: int) -> bytes:
        if number not in [model.number for model in self.models()]:
            raise NotFoundError(say("This sensor has no model number {number}.", number=number))
        query = "SELECT content FROM models WHERE sensor = ? AND number = ?"
        return bytes(self.database.query(query, self.id, number)[0][0])

    def _predictions(
        self,
        columns: Collection[str],
        condition: str,
        *values: int,
        newest: int = -1,
        table: str = "predictions",
    ) -> pl.DataFrame:
        selected = ", ".join(_COMPUTED.get(name, f'p."{name}"') for name in columns)
        rows = self.database.query(
            f"""SELECT {selected}
                FROM {table} AS p
                LEFT JOIN issued AS i ON (i.sensor, i.step, i.horizon) = (p.sensor, p.step, p.horizon)
                LEFT JOIN results AS r ON r.sensor = p.sensor AND r.time = p.step + p.horizon
                    AND r.grid = (SELECT grid FROM models WHERE sensor = p.sensor AND number = p.model)
                WHERE p.sensor = ? AND {condition} ORDER BY p.step DESC, p.horizon DESC LIMIT ?""",
            self.id,
            *values,
            newest,
        )
        frame = pl.DataFrame(rows[::-1], {name: _TYPES[name] for name in columns}, orient="row")
        return frame.with_columns(_read_distribution(frame).to_series()) if QUANTILES in frame else frame


def _read_distribution(frame: pl.DataFrame) -> Distribution:
    """For a prediction that release 0.2 stored, its interval stands in. So `frame` must have that too."""
    ends = (frame[name].to_numpy() for name in ("prediction", "lower", "upper"))
    distribution, stored = Distribution.from_interval(*ends), frame[QUANTILES]
    quantiles = np.frombuffer(b"".join(stored.drop_nulls().to_list()), "<f8")
    distribution.quantiles[stored.is_not_null().to_numpy()] = quantiles.reshape(
        -1, distribution.quantiles.shape[1]
    )
    return distribution


def as_predictions(issued: pl.DataFrame, sensor: Sensor) -> pl.DataFrame:
    """Rows from `SensorQueries`, with the columns of `predictions.csv` and any that an earlier model had."""
    wanted = set(output_columns(sensor.task))
    wanted.update(name for name in OUTPUT_COLUMNS if name != "horizon" and issued[name].count())
    horizons = {horizon: format_duration(horizon) for horizon in issued["horizon"].unique()}
    if len(horizons) > 1:
        wanted.add("horizon")
    spelled = pl.col("horizon").replace_strict(horizons, default=None, return_dtype=pl.String)
    columns = (pl.col(name).cast(kind) for name, kind in OUTPUT_COLUMNS.items() if name in wanted)
    # A chance is never given without its bound, where that is not the sensor's present one.
    bounds = {"limit": sensor.task.limit, "floor": sensor.task.floor}
    earlier = [name for name, bound in bounds.items() if issued[name].drop_nulls().ne_missing(bound).any()]
    return issued.with_columns(spelled).select(*columns, *earlier)
