"""A fitted sensor."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import polars as pl

from clearwell.errors import ClearwellError
from clearwell.files import replacing
from clearwell.records import Habits, Table, read
from clearwell.sensor import advice, blocks, store, untimed
from clearwell.sensor.engine import Engine
from clearwell.sensor.output import predictions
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
        if not self.task.timed:
            return _like(data, untimed.row_by_row(self.engine, supply))
        _, engine, steps = blocks.replay(self.engine, supply, self.reported)
        return _like(data, predictions(engine, steps, self.origin.last))

    def update(self, data: Any) -> Any:
        """Learn from `data`, and return what `predict` would have. On an error nothing changes."""
        table = self._table(data)
        supply = Supply.of(table, self.engine)
        if self.task.timed:
            engine, further, steps = blocks.replay(self.engine, supply, self.reported)
            frame = predictions(further, steps, self.origin.last)
            self.reported = max(self.reported, supply.closed)
            latest = max(self.habits, table.habits, key=lambda habits: (habits.year or 0, habits.month or 0))
            self.habits = replace(self.habits, year=latest.year, month=latest.month)
        else:
            engine, frame = untimed.taught(self.engine, supply), untimed.row_by_row(self.engine, supply)
        self.engine = engine.trimmed()
        return _like(data, frame)

    def advise(self, data: Any, column: str, wanted: float) -> advice.Advice:
        """The dose that operators used under the last row's conditions, to get `wanted` in `column`."""
        return advice.advise(self.engine, self._table(data), column, wanted)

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


def load(path: str | os.PathLike[str]) -> Sensor:
    """Open a model file."""
    try:
        with Path(path).open("rb") as stream:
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
