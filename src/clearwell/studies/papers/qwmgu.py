"""Zhang's six recurrent cells for the next hour's effluent COD, with a control for the quantum weights."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from clearwell import simulate
from clearwell.arrays import Floats
from clearwell.language import say, say_as
from clearwell.messages import format_number
from clearwell.models.recurrent import OPTIMIZERS
from clearwell.report.page import TextTable
from clearwell.sensor.request import Request
from clearwell.studies import sections
from clearwell.studies.entry import sweep
from clearwell.studies.fit_once import Split
from clearwell.studies.papers.base import Claim, Contender, Paper, PaperRunner, report_sweeps
from clearwell.studies.results import Experiment, ModelResult
from clearwell.studies.study import Section

_PRINTED = {"clean": True}
_QWMGU = Contender("QWMGU", "qwmgu", {}, _PRINTED, "0.073")
_MGU = Contender("MGU", "mgu", {}, _PRINTED, say("{rmse} (implied)", rmse=0.153))
_CONTROL = Contender(say("Control MGU"), "mgu", {"control": True}, _PRINTED)

# Window, units and batch: the paper's choice, and then a step from it in each direction that it swept.
_STABILITY = (3, 5, 96), (6, 5, 96), (3, 10, 96), (3, 5, 64), (3, 5, 128)
_STABILITY_RUNS = 30
_STABILITY_RUNS_PER_SEED = 10


def _count_unconverged(result: ModelResult) -> str:
    """The runs that did not converge: they fit the training rows no better than their mean does."""
    trained = [run.training for run in result.runs if run.training]
    stuck = len(result.failures) + sum(not scores.r2 > 0 for scores in trained)
    return (
        say_as("runs", "{some} of {count}", some=stuck, count=len(result.outcomes))
        if trained or stuck
        else "–"
    )


def _format_error(result: ModelResult, statistic: Callable[[Floats], Any]) -> str:
    """The mean over the runs of a `statistic` of each one's absolute errors."""
    each = [statistic(np.abs(run.prediction - result.measured)) for run in result.runs]
    return format_number(float(np.mean(each))) if each else "–"


def _report_extras(runner: PaperRunner, printed: Experiment, sound: Experiment) -> Iterator[Section]:
    yield Section(
        say("The smallest and largest errors"),
        say(
            "Under the printed protocol, as means over the runs. The paper finds both smaller in the "
            "quantum-weighted cells. The smallest of many errors is near zero for any model."
        ),
        sections.tabulate(
            list(printed.results.values()),
            {
                "MSE": partial(_format_error, statistic=lambda errors: np.mean(errors**2)),
                "MAE": partial(_format_error, statistic=np.mean),
                say("Smallest error"): partial(_format_error, statistic=np.min),
                say("Largest error"): partial(_format_error, statistic=np.max),
            },
        ),
    )
    yield Section(
        say("Loss curves"),
        say(
            "The paper finds that the three quantum-weighted cells converge faster than the ordinary ones. "
            "They also have no biases, and start from larger weights. The control is an ordinary MGU with no "
            "biases and QWMGU's own starting weights, so only its difference from QWMGU is due to training "
            "phases."
        ),
        figures=sections.plot_histories(
            printed.without_baselines,
            say("Epoch"),
            say("Training loss"),
            say("The median run of the printed protocol."),
        ),
    )
    quantum, ordinary, control = (model.as_printed for model in (_QWMGU, _MGU, _CONTROL))
    relu = [
        entry
        for window, units, batch in _STABILITY
        for cell in (quantum, ordinary, control)
        for entry in sweep(
            cell.with_settings(output="relu"), window=[window], hidden=[units], batch_size=[batch]
        )
    ]
    repeats = min(_STABILITY_RUNS, _STABILITY_RUNS_PER_SEED * runner.runs)
    *sweeps, stability, unfiltered = runner.run(
        runner.specify(say("Sweeps"), sweep(quantum, window=(3, 6, 9, 12, 24))),
        runner.specify(say("Sweeps"), sweep(quantum, hidden=(5, 10, 15, 20))),
        runner.specify(say("Sweeps"), sweep(quantum, batch_size=(32, 64, 96, 128))),
        runner.specify(say("Sweeps"), sweep(quantum, z_threshold=(2, 2.5, 3))),
        *(
            runner.specify(say("Sweeps"), sweep(cell, optimizer=list(OPTIMIZERS)))
            for cell in (quantum, ordinary)
        ),
        replace(runner.specify(say("Stability"), relu), runs=repeats),
        runner.specify(say("Filtering"), sweep(_QWMGU.as_sound, filter=[False]), runner.sound),
    )
    yield report_sweeps(
        sweeps,
        say("Sweeps"),
        say(
            "Under the printed protocol, with one setting changed at a time. The paper chose a window of 3, "
            "5 units, batches of 96, a z threshold of 2.5 and Adam. To choose from this table is to choose "
            "on the tested rows, which flatters the winner. Every optimiser has a rate of 0.001; with no "
            "penalty, proximal descent is plain SGD."
        ),
        {say("Not converged"): _count_unconverged},
    )
    yield report_sweeps(
        [stability],
        say("Stability"),
        say(
            "With a ReLU output, the paper finds that MGU fails to converge far more often than QWMGU, in 30 "
            "runs of each setting. Here a run has not converged if it fits the training rows no better than "
            "their mean does. That happens when the ReLU is dead, so the count also measures how the weights "
            "start."
        ),
        {say("Not converged"): _count_unconverged},
    )
    yield _report_filtering(sound, unfiltered)


def _report_filtering(sound: Experiment, unfiltered: Experiment) -> Section:
    filtered, (plain,) = sound.results[_QWMGU.name], unfiltered.without_baselines
    rows = [
        [say("Refits alone"), sections.format_rmse(plain), "–"],
        [
            say("Refits and the filter"),
            sections.format_rmse(filtered),
            sections.format_difference(sound, filtered, plain),
        ],
    ]
    text = say(
        "The paper leaves open how to update the network as results arrive. Under the sound protocol, a "
        "filter updates QWMGU's read-out between refits."
    )
    return Section(
        say("Updating between refits"), text, TextTable(["QWMGU", "RMSE", say("Against refits alone")], rows)
    )


PAPER = Paper(
    say("QWMGU: the next hour's effluent COD"),
    say("Zhang Yuze, Yao Lizhong and Luo Haijun, doi:10.12153/j.issn.1674-991X.20221049"),
    simulate.outfall,
    Request("COD", "Ammonia,Flow,TP,TN,pH", horizon="1h"),
    runs=3,
    split=Split(7011, 1753),
    protocol=(
        say(
            "As in the paper, each cell is fitted once to 80% of up to 8,764 windows of 3 steps, and tested "
            "on the rest. Gaps are filled with the mean, and windows with a value over 2.5 standard "
            "deviations out are left out of training. The paper appears to drop such rows from its test too; "
            "here they stay. It has no baseline, and averages 20 runs. The line reads the same 3 steps."
        )
    ),
    figures="RMSE",
    models=[
        _QWMGU,
        Contender("QWGRU", "qwgru", {}, _PRINTED, say("{rmse} (implied)", rmse=0.121)),
        Contender("QWLSTM", "qwlstm", {}, _PRINTED, say("{rmse} (implied)", rmse=0.119)),
        _MGU,
        Contender("GRU", "gru", {}, _PRINTED),
        Contender("LSTM", "lstm", {}, _PRINTED),
        _CONTROL,
    ],
    claims=[
        Claim("QWMGU", "MGU", "-52.3%"),
        Claim("QWMGU", "QWGRU", "-39.7%"),
        Claim("QWMGU", "QWLSTM", "-38.7%"),
    ],
    extra_sections=_report_extras,
)
