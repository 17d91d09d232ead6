"""Guo's wavelet network for effluent total phosphorus, against a BP network of the same shape."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from clearwell import simulate
from clearwell.language import say
from clearwell.messages import format_fixed, format_number, locate
from clearwell.models.wavelet import PRINTED, WaveletNetwork
from clearwell.report.page import TextTable
from clearwell.sensor.request import Request
from clearwell.studies import plots, sections
from clearwell.studies.entry import Entry, sweep
from clearwell.studies.figure import Figure
from clearwell.studies.fit_once import Printed, Split
from clearwell.studies.papers.base import Claim, Contender, Paper, PaperRunner, median
from clearwell.studies.protocols import Protocol
from clearwell.studies.results import Experiment, ModelResult
from clearwell.studies.study import Section

_LITERAL = Contender(say("Fixed wavelets"), "wavelet", {"train_wavelets": False}, PRINTED, "9.87%")
_TRAINED = Contender(say("Trained wavelets"), "wavelet", {}, PRINTED | {"train_wavelets": True})
_BP = Contender("BP", "wavelet", {"activation": "tanh", "penalty": 1.0}, PRINTED, say("2.44 more"))

_SPLITS = Split(159, 10), Split(149, 20), Split(139, 30)
_WAVELETS = {"frequency": (1.25, 1.75, 2.25), "dilation": (0.5, 1.0, 1.5)}
_SWEEPS: dict[str, tuple[Any, ...]] = {
    "hidden": tuple(range(3, 14)),
    **_WAVELETS,
    "learning_rate": (0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.003, 0.005, 0.01, 0.03, 0.1),
}
_SETTLED = 0.99  # of the whole fall in the loss


def _epochs_to_settle(result: ModelResult) -> str:
    falls = [run.history[0] - run.history for run in result.runs if len(run.history)]
    epochs = [1 + int(np.argmax(fall >= _SETTLED * fall.max())) for fall in falls]
    return format_fixed(median(epochs), 0)


def _format_rmse_and_failures(result: ModelResult) -> str:
    rmse = sections.format_rmse(result)
    return (
        say("{rmse} ({count} failed)", rmse=rmse, count=len(result.failures))
        if result.runs and result.failures
        else rmse
    )


def _report_extras(runner: PaperRunner, printed: Experiment, sound: Experiment) -> Iterator[Section]:
    yield Section(
        say("Convergence"),
        say(
            "The paper's wavelet network settles in 100 epochs, and its BP network in 300. Here a run has "
            "settled once its loss has made 99% of its whole fall. With every shift fixed at 0, as printed, "
            "a wavelet network is an even function of its scaled inputs, so it cannot learn a trend that "
            "runs through the middle of their range."
        ),
        sections.tabulate(
            printed.without_baselines,
            {
                say("Epochs to settle"): _epochs_to_settle,
                say("Last loss"): lambda s: format_number(median(run.history[-1] for run in s.runs)),
            },
        ),
        sections.plot_histories(
            printed.without_baselines,
            say("Epoch"),
            say("Training loss"),
            say("The median run of the printed protocol."),
        ),
    )
    yield _report_wavelet()
    yield _report_splits(runner, printed)
    yield _report_sweeps(runner)


def _report_wavelet() -> Section:
    x = np.linspace(-3, 3, 301)
    default = WaveletNetwork()

    def plot(setting: str) -> Figure:
        curves = {}
        for value in _WAVELETS[setting]:
            shape = {"frequency": default.frequency, "dilation": 1.0, setting: value}
            t = x / shape["dilation"]
            curves[f"{setting} {value}"] = x, np.cos(shape["frequency"] * t) * np.exp(-(t**2) / 2)
        caption = say("The Morlet wavelet at each {setting} that the paper tried.", setting=setting)
        return plots.plot_curves(setting, caption, curves, say("A unit's weighted input"), say("Its output"))

    text = say(
        "A unit gives cos(frequency × t) exp(-t²/2), where t is its weighted input over its dilation. The "
        "paper chose a frequency of 1.75 and a dilation of 0.5 from these shapes."
    )
    return Section(say("The wavelet"), text, figures=[plot(setting) for setting in _WAVELETS])


def _report_splits(runner: PaperRunner, printed: Experiment) -> Section:
    protocols = {
        say("Split {trained}/{tested}", trained=s.trained, tested=s.tested): Printed.of(
            runner.printed.view, s, runner.seed
        )
        for s in _SPLITS
    }
    experiments = runner.run(*(replace(printed.spec, name=name, protocol=p) for name, p in protocols.items()))
    rows = [
        [label, *(sections.format_rmse(c.results[label]) for c in experiments)] for label in printed.results
    ]
    text = say("RMSE under the printed protocol, by training and test rows. The paper finds the three alike.")
    notes = [locate(c.spec.name, note) for c in experiments for note in sections.describe_failures(c)]
    return Section(say("The three splits"), text, TextTable([say("Model"), *protocols], rows), (), notes)


def _report_sweeps(runner: PaperRunner) -> Section:
    forms: dict[str, tuple[Entry, Protocol]] = {
        say("Printed, fixed wavelets"): (_LITERAL.as_printed, runner.printed),
        say("Printed, trained wavelets"): (_TRAINED.as_printed, runner.printed),
        say("Sound, trained wavelets"): (_TRAINED.as_sound, runner.sound),
    }
    specs = []
    for entry, protocol in forms.values():
        variants = [variant for key, values in _SWEEPS.items() for variant in sweep(entry, **{key: values})]
        specs.append(runner.specify(say("Sweeps"), variants, protocol))
    experiments = runner.run(*specs)
    settings = [f"{key} {value}" for key, values in _SWEEPS.items() for value in values]
    rows = [
        [setting, *map(_format_rmse_and_failures, row)]
        for setting, *row in zip(
            settings, *(experiment.without_baselines for experiment in experiments), strict=True
        )
    ]
    text = say(
        "RMSE with one setting changed at a time. The paper chose 9 wavelets, a frequency of 1.75, a "
        "dilation of 0.5 and a learning rate of 0.003, and gives only the range of its ten rates. To choose "
        "from this table is to choose on the tested rows, which flatters the winner."
    )
    reasons = dict.fromkeys(
        f.reason for c in experiments for result in c.without_baselines for f in result.failures
    )
    notes = [say("Failed runs are left out: {reason}", reason=reason) for reason in reasons]
    figure = _plot_widths(dict(zip(forms, experiments, strict=True)))
    return Section(say("Sweeps"), text, TextTable([say("Setting"), *forms], rows), [figure], notes)


def _plot_widths(sweeps: dict[str, Experiment]) -> Figure:
    """The widths come first in each sweep."""
    widths = np.array(_SWEEPS["hidden"], np.float64)
    curves = {
        form: (
            widths,
            np.array([100 * s.scores.mean_relative for s in each.without_baselines[: len(widths)]]),
        )
        for form, each in sweeps.items()
    }
    caption = say("The mean relative error at each width. The two protocols test different rows.")
    return plots.plot_curves("widths", caption, curves, say("Wavelets"), "MRE (%)")


PAPER = Paper(
    say("Wavelet network: effluent total phosphorus"),
    say("Guo Zongmin et al. (2019), doi:10.11907/rjdk.191715"),
    simulate.laboratory,
    Request("Effluent TP", "COD,TN,Ammonia,TP,Flow"),
    runs=10,
    split=_SPLITS[1],
    protocol=(
        say(
            "As in the paper, each network is fitted once to the inputs of 149 rows by plain descent, with "
            "no penalty, and tested on the next 20; these are the table's latest. The paper's network is the "
            "one with fixed wavelets. The other also trains their shifts and dilations."
        )
    ),
    figures="MRE",
    models=[_LITERAL, _TRAINED, _BP],
    claims=[
        Claim(_LITERAL.name, _BP.name, say("2.44 points lower"), "mean_relative"),
        Claim(_LITERAL.name, _BP.name, say("0.0527 higher"), "r2"),
        Claim(_LITERAL.name, _BP.name, say("0.0048 lower")),
    ],
    extra_sections=_report_extras,
)
