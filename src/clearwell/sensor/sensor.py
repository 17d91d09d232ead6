"""A fitted sensor."""

import os
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from clearwell.arrays import Bools
from clearwell.errors import ClearwellError
from clearwell.files import replacing
from clearwell.records import Habits, Table, read
from clearwell.sensor import advice, store
from clearwell.sensor.engine import NEVER, Engine, one_blas_thread
from clearwell.sensor.output import predictions
from clearwell.sensor.status import TRAINING
from clearwell.sensor.supply import Supply
from clearwell.sensor.task import Task
from clearwell.sensor.validation import Origin, Validation


@dataclass(repr=False, eq=False)
class Sensor:
    """Made by `fit` or `load`. Its methods take a `Table`, a pandas or polars frame, or a path.

    They return a pandas frame if given one, and otherwise a polars frame.
    """

    engine: Engine
    habits: Habits
    origin: Origin
    validations: tuple[Validation, ...]  # one for each horizon
    reported: int  # steps up to here have been in a result, though they may still wait for an input

    @property
    def task(self) -> Task:
        return self.engine.task

    def predict(self, data: Any) -> Any:
        """A prediction for each step in `data`, as it would have been issued. The sensor does not change."""
        table = self._table(data)
        supply = Supply.of(table, self.engine)
        if self.task.inputs and not self.task.forecasts and set(supply.readings) == {self.task.target.name}:
            table.column(self.task.inputs[0].name)  # raises, with a suggestion
        return _like(data, self._replayed(supply)[1] if self.task.timed else self._row_by_row(supply))

    def update(self, data: Any) -> Any:
        """Learn from `data`, and return what `predict` would have. On an error nothing changes."""
        table = self._table(data)
        supply = Supply.of(table, self.engine)
        supply.check_last_dates(self.engine, table.source)
        if self.task.timed:
            engine, frame = self._replayed(supply)
            self.reported = max(self.reported, supply.closed)
            latest = max(self.habits, table.habits, key=lambda habits: (habits.year or 0, habits.month or 0))
            self.habits = replace(self.habits, year=latest.year, month=latest.month)
        else:
            engine, frame = self._taught(supply), self._row_by_row(supply)
        self.engine = engine.trimmed()
        return _like(data, frame)

    def advise(self, data: Any, column: str, wanted: float) -> advice.Advice:
        """The dose that operators used under the last row's conditions, to get `wanted` in `column`."""
        return advice.advise(self.engine, Supply.of(self._table(data), self.engine), column, wanted)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file. A failure leaves an existing one as it was."""
        with replacing(path) as stream:
            stream.write(self.to_bytes())

    def to_bytes(self) -> bytes:
        return store.pack(vars(self))

    @classmethod
    def from_bytes(cls, content: bytes, source: str = "The model file") -> Self:
        return store.unpack(content, source, cls)

    def __repr__(self) -> str:
        return f"<Sensor of {self.task.target.name}: {self.origin.model}, {self.task.describe()}>"

    def _table(self, data: Any) -> Table:
        table = data if isinstance(data, Table) else read(data, habits=self.habits)
        if table.habits.offsets and table.habits.timezone != self.habits.timezone:
            raise ClearwellError(
                f"{table.source} was read in {table.habits.timezone} time, but this sensor runs on "
                f"{self.habits.timezone} time. Read it with that zone, or give the sensor the file itself."
            )
        return table

    def _replayed(self, supply: Supply) -> tuple[Engine, pl.DataFrame]:
        """The last steps may still get inputs, so they are predicted but left open in the engine returned."""
        engine = self.engine.absorbed(supply.readings)
        waiting = engine.waiting()
        steps = np.union1d(supply.steps, waiting)
        steps = steps[steps <= max(supply.closed, self.reported, self.engine.clock)]
        engine = engine.issued(steps[steps <= engine.ready()])
        shown = steps[np.isin(steps, supply.steps) | (steps > self.reported)]
        return engine, predictions(engine.issued(steps), shown, self.origin.last)

    def _row_by_row(self, supply: Supply) -> pl.DataFrame:
        inputs = {name: column for name, column in supply.readings.items() if name != self.task.target.name}
        frame = predictions(self.engine.absorbed(inputs).issued(supply.steps), supply.steps, NEVER)
        measured = self.engine.absorbed(supply.readings).history[0].measured_at(supply.steps)
        return frame.select(
            pl.int_range(1, len(frame) + 1).alias("row"),
            pl.exclude("time"),
        ).with_columns(
            status=pl.when(pl.Series(self._learned(supply))).then(pl.lit(TRAINING)).otherwise("status"),
            measured=pl.Series(measured, nan_to_null=True),
        )

    def _taught(self, supply: Supply) -> Engine:
        """The engine after learning from those rows without times that it has not had before."""
        steps = supply.steps[~self._learned(supply)]
        engine = self.engine.absorbed(
            {n: c.select(np.isin(c.times, steps)) for n, c in supply.readings.items()}
        )
        engine = engine.issued(steps)
        (track,) = engine.tracks
        view = track.view(engine.history, self.task)
        count = len(view.result_times)
        if count == view.count(track.training.cutoff):
            return engine
        with one_blas_thread():
            return replace(
                engine, tracks=(track.refitted(view, count, tune=track.training.needs_tuning(view, count)),)
            )

    def _learned(self, supply: Supply) -> Bools:
        """Which rows without times equal, in the target and every input, a row already learned."""
        history, stored = self.engine.absorbed(supply.readings).history, self.engine.history[0].bins.times
        old, new = (
            np.column_stack([s.measured_at(times) for s in history]) for times in (stored, supply.steps)
        )
        known = {row.tobytes() for row in old}
        return np.array([row.tobytes() in known for row in new], bool)


def load(path: str | os.PathLike[str]) -> Sensor:
    """Open a model file."""
    try:
        with open(path, "rb") as stream:  # noqa: PTH123
            content = stream.read(store.LARGEST + 1)
    except OSError as error:
        raise ClearwellError(
            f"Cannot open {path}: {error.strerror}. Give a model file that `fit` wrote."
        ) from error
    return Sensor.from_bytes(content, str(path))


def _like(data: Any, frame: pl.DataFrame) -> Any:
    if not any(kind.__module__.partition(".")[0] == "pandas" for kind in type(data).__mro__):
        return frame
    import pandas

    return pandas.DataFrame({column.name: column.to_numpy() for column in frame})
