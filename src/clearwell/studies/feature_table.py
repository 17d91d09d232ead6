"""The named features that a sensor gives a model, for use outside it."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.records import read
from clearwell.sensor.data.pandas_frames import convert_like
from clearwell.sensor.ensemble.registry import ModelChoice
from clearwell.sensor.evaluation.backtest import Backtest
from clearwell.sensor.features.dynamics import find_dynamics
from clearwell.sensor.features.matrix import FeatureTransformer
from clearwell.sensor.online.horizon import make_view
from clearwell.sensor.request import Request
from clearwell.studies.dataframes import label_rows
from clearwell.studies.folds import find_first_tested
from clearwell.studies.protocols import LINE


def features(data: Any, *, split: object = None, **task: Any) -> Any:
    """A row for each usable result, with the features that were known when it was to be predicted.

    They are those that `compare` gives a model, before blanks are filled and columns are scaled. Features of
    the target are less the column `anchor`, and a model predicts `measured` less it too. The features, and
    the recent level that serves as the anchor, are chosen on the rows that are not `tested`.

    Args:
        data, task: As for `clearwell.fit`, with at most one horizon.
        split: As for `compare`.

    Returns:
        A pandas frame if `data` is one, and otherwise a polars frame.
    """
    table = read(data)
    backtest = Backtest.prepare(table, Request(**task))
    defined, timezone = backtest.engine.task, table.conventions.timezone
    if len(defined.horizons) > 1:
        raise ClearwellError(say("Each horizon has features of its own. Give one horizon."))
    horizon, first = defined.horizons[0], find_first_tested(backtest, split, timezone)
    members = ModelChoice(LINE).make_members(defined)
    view = make_view(members, backtest.engine.history, defined, horizon)
    learned = int(view.known(view.result_times[first : first + 1])[0])
    if not learned:
        raise ClearwellError(
            say("No result is known before the tested ones. Give more rows, or a shorter delay.")
        )
    view = replace(view, dynamics=find_dynamics(view.history, defined, int(view.result_times[learned - 1])))
    rows = view.results(0, len(view.result_times))
    transformer = FeatureTransformer.learn(members[0].spec, defined, rows[:learned])
    columns = {
        **label_rows(rows.times, timed=defined.timed),
        "tested": np.arange(len(rows)) >= first,
        "measured": rows.target,
        **dict(zip(transformer.names, transformer.unscaled(rows).T, strict=True)),
    }
    return convert_like(data, pl.DataFrame(columns, nan_to_null=True), timezone)
