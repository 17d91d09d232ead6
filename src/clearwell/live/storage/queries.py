"""Reading a sensor's stored history, for the page, the API and the exports."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from clearwell.errors import ClearwellError
from clearwell.live.readings import format_reading, make_column
from clearwell.live.storage.database import MEASURED, MODEL_IN_USE, Database
from clearwell.records import Column, Flag
from clearwell.records.column_names import distinct
from clearwell.sensor import Sensor
from clearwell.sensor.online.output import OUTPUT_COLUMNS, output_columns
from clearwell.timeutils import FOREVER, NEVER, format_duration

_TIME = pl.Datetime("us")
_AS_ISSUED = {f"first_{name}": f"i.{name}" for name in ("prediction", "lower", "upper")}
# A prediction's columns as the database has them: times and the horizon are whole microseconds.
_COLUMNS = {
    "step": pl.Int64(),
    **{name: pl.Int64() if kind.is_temporal() else kind for name, kind in OUTPUT_COLUMNS.items()},
    "horizon": pl.Int64(),
    **dict.fromkeys(("last_value", "limit", "floor", *_AS_ISSUED), pl.Float64()),
}
# Those that the table `predictions` does not hold, and the SQL that gives them.
_COMPUTED = {"time": "p.step + p.horizon", "measured": "r.measured", **_AS_ISSUED}
STORED_COLUMNS = [name for name in _COLUMNS if name not in _COMPUTED]

_READING = {"t": pl.Int64, "value": pl.Float64, "flag": pl.UInt8}


class NotFoundError(ClearwellError):
    """There is no such sensor, model or upload."""


class Model(NamedTuple):
    number: int
    installed: int
    description: str


@dataclass(frozen=True)
class SensorQueries:
    """Times in its frames are whole microseconds.

    A prediction is its newest revision. `first_prediction`, `first_lower` and `first_upper` are what was
    issued, which is what is scored.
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

    def last_step(self) -> int:
        query = "SELECT coalesce(max(step), ?) FROM predictions WHERE sensor = ?"
        return int(self.database.query(query, NEVER, self.id)[0][0])

    def results(self, first: int, last: int = FOREVER) -> pl.DataFrame:
        """The target's mean in each of the present model's steps from `first` to `last`."""
        query = f"""SELECT time, measured FROM results
                    WHERE sensor = ?1 AND grid = (SELECT grid {MODEL_IN_USE})
                    AND time BETWEEN ? AND ? ORDER BY time"""
        rows = self.database.query(query, self.id, first, last)
        return pl.DataFrame(rows, {"time": pl.Int64, "measured": pl.Float64}, orient="row")

    def newest_readings(self, count: int = 1) -> dict[str, list[tuple[int, str]]]:
        """Each signal's latest readings, newest first, as they were given: with their own times and flags."""
        rows = self.database.query(
            f"""SELECT name, time, value, flag FROM signals JOIN readings ON signal = id AND time IN (
                    SELECT time FROM readings WHERE signal = id AND {MEASURED} ORDER BY time DESC LIMIT ?
                ) WHERE sensor = ? ORDER BY time DESC""",
            count,
            self.id,
        )
        found: dict[str, list[tuple[int, str]]] = {}
        for name, time, value, flag in rows:
            found.setdefault(name, []).append((time, format_reading(value, flag)))
        return found

    def signal_readings(
        self, name: str, first: int = NEVER, last: int = FOREVER, newest: int | None = None
    ) -> Column:
        """One signal's: all, or only the `newest`."""
        query = f"""SELECT time, value, flag FROM signals JOIN readings ON signal = id
                    WHERE sensor = ? AND name = ? AND time BETWEEN ? AND ? AND {MEASURED}
                    ORDER BY time DESC LIMIT ?"""
        return make_column(name, self.database.query(query, self.id, name, first, last, newest or -1)[::-1])

    def readings(self, first: int = NEVER, last: int = FOREVER) -> pl.DataFrame:
        """The stored readings, a column for each signal, spelled so that `fit` reads them back."""
        signals = self.database.query("SELECT id, name FROM signals WHERE sensor = ? ORDER BY id", self.id)
        query = """SELECT time, coalesce(fold, 0), iif(fold ISNULL, r.value, h.value),
                       coalesce(h.flag, r.flag)
                   FROM readings AS r LEFT JOIN repeated_hour AS h USING (signal, time)
                   WHERE signal = ? AND time BETWEEN ? AND ? AND (r.value NOTNULL OR r.flag)"""
        keys = {"t": pl.Int64, "fold": pl.Int64}
        wide = pl.DataFrame(schema=keys)
        for signal, _ in signals:
            frame = pl.DataFrame(
                self.database.query(query, signal, first, last), keys | _READING, orient="row"
            )
            cells = (
                _format_in_full(pl.col("value"), pl.col("flag")) if frame["flag"].sum() else pl.col("value")
            )
            wide = wide.join(frame.select(*keys, cells.alias(str(signal))), list(keys), "full", coalesce=True)
        wide = wide.sort(*keys).drop("fold").with_columns(pl.col("t").cast(_TIME))
        wide.columns = distinct(["time", *(name for _, name in signals)])  # polars reads ^...$ as a pattern
        return wide

    def models(self) -> list[Model]:
        """The newest, which is in use, comes first."""
        query = "SELECT number, installed, description FROM models WHERE sensor = ? ORDER BY number DESC"
        return [Model(*row) for row in self.database.query(query, self.id)]

    def model_file(self, number: int) -> bytes:
        if number not in [model.number for model in self.models()]:
            raise NotFoundError(f"This sensor has no model number {number}.")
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
        return pl.DataFrame(rows[::-1], {name: _COLUMNS[name] for name in columns}, orient="row")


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


def _format_in_full(value: pl.Expr, flag: pl.Expr) -> pl.Expr:
    """As `format_reading`, with every digit."""
    return (
        pl.when(flag == Flag.BELOW.value)
        .then("<" + (2 * value).cast(pl.String))
        .when(flag == Flag.ABOVE.value)
        .then(">" + value.cast(pl.String))
        .when(flag == Flag.NOT_DETECTED.value)
        .then(pl.lit("ND"))
        .otherwise(value.cast(pl.String))
    )
