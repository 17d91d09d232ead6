"""A fitted sensor."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from clearwell.errors import ClearwellError, ClearwellWarning
from clearwell.files import replacing
from clearwell.language import say
from clearwell.records import Table, amend, read
from clearwell.sensor import dosing
from clearwell.sensor.data.pandas_frames import convert_like
from clearwell.sensor.online.batch import Batch
from clearwell.sensor.online.engine import Engine
from clearwell.sensor.online.output import tabulate_predictions
from clearwell.sensor.online.tables import apply_table, check_corrections, learn_rows, predict_rows
from clearwell.sensor.state import SensorState
from clearwell.sensor.storage import model_file
from clearwell.timeutils import format_time, parse_time

if TYPE_CHECKING:  # these load scipy.interpolate, which would slow the start of every command
    from clearwell.sensor.doses.effect_range import Effect
    from clearwell.sensor.doses.least_dose import DoseAdvice
    from clearwell.sensor.doses.savings import Savings
    from clearwell.sensor.explain.explanation import Explanation
    from clearwell.sensor.levers.what_if import WhatIf

_MODEL_FILE = say("The model file")


@dataclass(repr=False, eq=False)
class Sensor(SensorState):
    """Made by `fit` or `load`. Its methods take a `Table`, a pandas or polars frame, or a path.

    They return a pandas frame, with its index, if given one, and otherwise a polars frame.
    """

    def predict(self, data: Any) -> Any:
        """A prediction for each step in `data`, as it would have been issued. The sensor does not change."""
        table = self.read(data)
        batch = Batch.from_table(table, self.engine)
        others = [signal for signal in self.task.sources if signal != self.task.target]
        if others and not self.task.forecasts and set(batch.readings) == {self.task.target.name}:
            table.column(others[0].name)  # raises, with a suggestion
        frame = self._apply(batch)[1] if self.task.timed else predict_rows(self.engine, batch)
        return convert_like(data, frame, table.conventions.timezone)

    def update(self, data: Any) -> Any:
        """Learn from `data`, and return what `predict` would have. On an error nothing changes."""
        table = self.read(data)
        batch = Batch.from_table(table, self.engine)
        if self.task.timed:
            check_corrections(self.engine, batch, table.source)
            engine, frame = self._apply(batch)
            self.reported = max(self.reported, batch.finished)
            latest = max(self.conventions, table.conventions, key=lambda c: (c.year or 0, c.month or 0))
            self.conventions = replace(self.conventions, year=latest.year, month=latest.month)
        else:
            engine, frame = learn_rows(self.engine, batch), predict_rows(self.engine, batch)
        self.conventions = self.conventions.adding(
            exclude=table.conventions.exclude, same=table.conventions.same, calc=table.conventions.calc
        ).remembering(table.conventions.layouts)
        self.engine = engine.trim()
        return convert_like(data, frame, table.conventions.timezone)

    def settle_disagreement(self, *, changed: bool) -> None:
        """End a disagreement with the inputs: the process has `changed`, or else the analyser is mended."""
        self.engine = self.engine.settle_disagreement(changed=changed)

    def explain(self, data: Any, at: object = None, horizon: str | None = None) -> "Explanation":
        """The causes and signs of one prediction: that for the time `at`, or else the last of `data`.

        Without times, `at` is a row's number. Without `data`, the sensor's own history is used. A forecast
        is explained at its first horizon, unless another is given.
        """
        from clearwell.sensor.explain.explanation import choose_horizon, explain_row, explain_time

        if not self.task.timed:
            return explain_row(self.engine, Batch.from_table(self.read(data), self.engine), at)
        engine, step = self._catch_up(data)
        model = choose_horizon(engine, horizon)
        time = step + model.horizon if at is None else parse_time(str(at), self.conventions.timezone)
        return explain_time(engine, model.horizon, time)

    def what_if(self, data: Any, lever: str, change: str | float, hold: str) -> "WhatIf":
        """The total effect of holding the input `lever` at another value for a time such as "3d".

        `change` is "+0.5", "-15%" or the new value. `data` brings the sensor up to date, and may be None.
        Where the records cannot tell, a `NoAnswerError` gives the reason and a trial.
        """
        from clearwell.sensor.levers.what_if import what_if

        return what_if(self._reach_present(data), lever, change, hold)

    def advise(self, data: Any, column: str, wanted: float) -> dosing.Advice:
        """The dose that operators used under the last row's conditions, to get `wanted` in `column`."""
        return dosing.advise(self.engine, None if data is None else self.read(data), column, wanted)

    def least_dose(
        self,
        data: Any,
        dose: str,
        wanted: float | str | None = None,
        *,
        confidence: float | str | None = None,
        hold: str | None = None,
        effect: "Effect | None" = None,
        jar_test: Any = None,
        others: "Mapping[Sensor, Effect | None] | None" = None,
    ) -> "DoseAdvice":
        """The least of the input `dose` that keeps a limit such as ">=0.4", or else the sensor's own.

        `confidence` is the share of results that are to keep it, by default 95%. A bare number is a value to
        aim at or, with a `confidence`, a limit on the same side as the sensor's. `hold` is how long the dose
        stays. `effect` is the change in the target for one unit more: a range, or a chemical's name. A
        `jar_test` table gives it too, and with neither the records must show it. The limits of the `others`,
        each with the dose's effect on it, are kept as well. `data` and refusals are as in `what_if`.
        """
        from clearwell.sensor.doses.least_dose import find_least_dose
        from clearwell.sensor.doses.question import Other, Question

        engine = self._reach_present(data)
        asked = Question.read(
            engine, dose, wanted, confidence=confidence, hold=hold, effect=effect, jar_test=jar_test
        )
        lever = asked.record.lever.name
        return find_least_dose(asked, [Other(s.engine, each, lever) for s, each in (others or {}).items()])

    def savings(
        self,
        data: Any,
        dose: str,
        wanted: float | str | None = None,
        *,
        confidence: float | str | None = None,
        hold: str | None = None,
        effect: "Effect | None" = None,
        jar_test: Any = None,
        flow: str | None = None,
        price: float | None = None,
    ) -> "Savings":
        """An estimate of what following `least_dose` would have used and breached, beside the operators.

        `flow` is a column of `data` or an input, and `price` is for one kg of the chemical.
        """
        from clearwell.sensor.doses.question import Question
        from clearwell.sensor.doses.savings import estimate_savings

        table = None if data is None else self.read(data)
        engine = self._reach_present(table)
        asked = Question.read(
            engine, dose, wanted, confidence=confidence, hold=hold, effect=effect, jar_test=jar_test
        )
        return estimate_savings(asked, table, flow, price)

    def read(self, data: Any) -> Table:
        """`data` as a table, read the way that this sensor's own files were."""
        table = data if isinstance(data, Table) else read(data, conventions=self.conventions)
        ours, theirs = self.conventions.timezone, table.conventions.timezone
        if table.conventions.offsets and theirs != ours:
            raise ClearwellError(
                say(
                    "{source} was read in {theirs} time, but this sensor runs on {ours} time. "
                    "Read it with that zone, or give the sensor the file itself.",
                    source=table.source,
                    theirs=theirs,
                    ours=ours,
                )
            )
        return amend(table, self.conventions)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file. A failure leaves an existing one as it was."""
        with replacing(path) as stream:
            stream.write(self.to_bytes())

    def to_bytes(self) -> bytes:
        return model_file.pack(self)

    @classmethod
    def from_bytes(cls, content: bytes, source: str = _MODEL_FILE) -> Self:
        return cls(**vars(model_file.unpack(content, source)))

    def __repr__(self) -> str:
        return f"<Sensor of {self.task.target.name}: {self.model.name}, {self.task.describe()}>"

    def _catch_up(self, data: Any) -> tuple[Engine, int]:
        """An engine that has predicted every step of `data`, and the last of them."""
        if data is None or not self.task.timed:
            return self.engine, self.engine.last_issued
        _, engine, steps = apply_table(
            self.engine, Batch.from_table(self.read(data), self.engine), self.reported
        )
        return engine, int(steps[-1]) if len(steps) else engine.last_issued

    def _reach_present(self, data: Any) -> Engine:
        engine, step = self._catch_up(data)
        if step < engine.last_issued:
            warnings.warn(
                say(
                    "The rows end at {end}, but the sensor has later ones. The answer starts from its "
                    "newest, at {newest}.",
                    end=format_time(step),
                    newest=format_time(engine.last_issued),
                ),
                ClearwellWarning,
                stacklevel=3,
            )
        return engine

    def _apply(self, batch: Batch) -> tuple[Engine, pl.DataFrame]:
        """The engine to keep, and the rows to show."""
        engine, provisional, steps = apply_table(self.engine, batch, self.reported)
        return engine, tabulate_predictions(provisional, steps, self.provenance.last)


def load(path: str | os.PathLike[str]) -> Sensor:
    """Open a model file."""
    try:
        if Path(path).stat().st_size > model_file.MAX_BYTES:
            raise ClearwellError(say("{path} is over 2 GB, so it is not a Clearwell model file.", path=path))
        content = Path(path).read_bytes()
    except OSError as error:
        raise ClearwellError(
            say(
                "Cannot open {path}: {reason}. Give a model file that `fit` wrote.",
                path=path,
                reason=error.strerror,
            )
        ) from error
    return Sensor.from_bytes(content, str(path))
