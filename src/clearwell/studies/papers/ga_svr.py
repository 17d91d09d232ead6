"""Xue's GA-SVR for influent BOD5, against an untuned SVR, a BP network and a fixed share of COD."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from clearwell import simulate
from clearwell.arrays import Floats
from clearwell.language import join_items, say
from clearwell.messages import format_fixed, format_number
from clearwell.report.page import TextTable
from clearwell.sensor.evaluation.metrics import Scores
from clearwell.sensor.request import Request
from clearwell.sensor.task import Signal, Task
from clearwell.studies import sections
from clearwell.studies.fit_once import Printed, Split, find_latest
from clearwell.studies.papers.base import Claim, Contender, Paper, PaperRunner
from clearwell.studies.protocols import MEAN, Protocol
from clearwell.studies.results import Experiment
from clearwell.studies.study import Section

_RULE, _SHARE_OF_COD = "0.52 × COD", 0.52
_COD = re.compile(r"(?<![a-z])t?(cod|csb|dqo)|(?<!bio)chemical[\W_]*oxygen|化学需氧量", re.IGNORECASE)

_GA_SVR = Contender("GA-SVR", "ga-svr", {}, {"refit": False}, "16.88")

_DAYS = 31
# The paper's first ten test days, in mg/L: COD, BOD5, and the predictions of GA-SVR, SVR and BP.
_TEN_DAYS = np.array(
    [
        [378, 200, 204.65, 202.198, 194.78],
        [481, 245, 264.59, 261.40, 231.24],
        [490, 270, 273.48, 274.77, 219.77],
        [742, 445, 392.83, 377.35, 384.90],
        [581, 325, 324.22, 315.31, 299.35],
        [780, 476, 413.82, 392.13, 398.04],
        [410, 213, 220.49, 217.11, 210.58],
        [543, 323, 301.69, 296.97, 257.94],
        [231, 122, 122.40, 125.37, 147.53],
        [298, 170, 157.83, 155.09, 162.80],
    ]
)
# For its whole test month: what it calls MAPE, the largest relative error, and RMSE.
_MONTH = {
    "GA-SVR": (0.009443, 0.1306, 16.88),
    "SVR": (0.022877, 0.1761, 21.22),
    "BP": (0.063207, 0.2092, 28.26),
}


def _find_cod(task: Task) -> Signal | None:
    """The first input that is named like COD."""
    return next((signal for signal in task.inputs if _COD.search(signal.name)), None)


def _predict_by_rules(protocol: Protocol) -> dict[str, Floats]:
    view = protocol.view
    if not (signal := _find_cod(view.task)):
        return {}
    find_times = protocol.find_input_times if isinstance(protocol, Printed) else view.known_until
    cod = find_latest(view, signal, find_times(signal, protocol.times))
    return {_RULE: np.where(np.isnan(cod), protocol.rules[MEAN], _SHARE_OF_COD * cod)}


def _report_extras(runner: PaperRunner, printed: Experiment, sound: Experiment) -> Iterator[Section]:
    tuned = printed.results["GA-SVR"]
    found = []
    if tuned.runs:
        settings = join_items(f"{key} = {value:g}" for key, value in tuned.runs[0].found.items())
        found.append(say("The first run found {settings}.", settings=settings))
    yield Section(
        say("The genetic search"),
        say(
            "The paper's winner is C = 1.7, epsilon = 0.058, gamma = 0.024, and its untuned SVR has 2, 0.1 "
            "and 0.1. That gamma is for four inputs, so here it is 0.4 over the number of columns. The paper "
            "gives no settings for its BP network, which has Clearwell's defaults."
        ),
        None,
        sections.plot_histories(
            [tuned], say("Generation"), say("Best MAE"), say("The median run, on the standardised target.")
        ),
        found,
    )
    yield _report_blind_search(runner, printed)
    cod = _find_cod(runner.sound.view.task)
    note = (
        say('It reads "{name}".', name=cod.name)
        if cod
        else say("No input is named like COD, so the rule is left out.")
    )
    yield Section(
        say("The rule {rule}", rule=_RULE), say("The paper's rule of thumb for BOD5."), notes=[note]
    )
    yield report_ten_days()


def _report_blind_search(runner: PaperRunner, printed: Experiment) -> Section:
    entry = replace(_GA_SVR.as_sound, name=say("GA-SVR, searched on training rows"))
    (experiment,) = runner.run(runner.specify(say("A search that does not see the test"), [entry]))
    columns: sections.Columns = {
        "RMSE": sections.format_rmse,
        **{
            say("Against {rival}", rival=name): partial(
                sections.format_difference, printed, other=printed.results[name]
            )
            for name in ("SVR", "BP")
        },
    }
    text = say(
        "The printed protocol lets GA-SVR alone choose its settings on the tested rows. Here it chooses them "
        "on the last of its training rows, so that it knows no more than its rivals."
    )
    results = [printed.results[_GA_SVR.name], experiment.results[entry.label]]
    return Section(experiment.spec.name, text, sections.tabulate(results, columns))


def report_ten_days() -> Section:
    """The errors of the ten rows that the paper prints, beside the errors that it gives for the month."""
    cod, bod, *predictions = _TEN_DAYS.T
    rows, notes = [], []
    for name, predicted in zip([*_MONTH, _RULE], [*predictions, _SHARE_OF_COD * cod], strict=True):
        scores, signed = Scores.of(bod, predicted), np.mean(predicted / bod - 1)
        ours = [f"{scores.mean_relative:.4f}", f"{signed:+.4f}", f"{scores.largest_relative:.4f}"]
        month = _MONTH.get(name, ("–", "–", "–"))
        rows.append([name, *ours, format_number(scores.rmse, 4), *map(str, month)])
        least = scores.mean_relative * len(bod) / _DAYS
        if name in _MONTH and _MONTH[name][0] < least:
            notes.append(
                say(
                    "{model}: the printed MAPE of {printed} does not reproduce. Were the other {days} days "
                    "exact, these ten would make it {least}. It may be a signed mean, in which errors "
                    "cancel.",
                    model=name,
                    printed=_MONTH[name][0],
                    days=_DAYS - len(bod),
                    least=format_fixed(least, 4),
                )
            )
    header = [
        say("Model"),
        "MAPE",
        say("Signed mean"),
        "MaxRE",
        "RMSE",
        say("Month's MAPE"),
        say("Month's MaxRE"),
        say("Month's RMSE"),
    ]
    text = say(
        "The paper prints the measured and predicted BOD5 of its first ten test days. Their errors are "
        "recomputed here, beside the figures that it prints for the whole month. Relative errors are shares."
    )
    return Section(say("The paper's ten printed rows"), text, TextTable(header, rows), (), notes)


PAPER = Paper(
    say("GA-SVR: influent BOD5"),
    say("Xue Tonglai, Zhao Donghui and Han Fei (2020), Environmental Engineering"),
    partial(simulate.laboratory, days=440),
    Request("BOD5", "COD,SS,Ammonia,pH"),
    runs=10,
    split=Split(365 - _DAYS, _DAYS),
    protocol=(
        say(
            "Each model is fitted once to the standardised inputs of up to 334 rows, and tested on the next "
            "31. As the paper appears to do, the genetic search is scored on those tested rows, which "
            "flatters GA-SVR alone."
        )
    ),
    figures="RMSE",
    models=[
        _GA_SVR,
        Contender("SVR", "svr", figures="21.22"),
        Contender("BP", "bp", figures="28.26"),
    ],
    claims=[Claim("GA-SVR", "SVR", "-20.5%"), Claim("GA-SVR", "BP", "-40.3%")],
    extra_sections=_report_extras,
    rules=_predict_by_rules,
)
