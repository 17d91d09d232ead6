"""Xu's table of optimisers on six test functions; then again at equal budgets, and with the optimum moved."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from enum import Enum
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from clearwell.arrays import Floats
from clearwell.errors import ClearwellError
from clearwell.jobs import Failure, Workers
from clearwell.language import join_items, join_sentences, say, say_count
from clearwell.messages import format_whole
from clearwell.report.page import TextTable
from clearwell.search import PROBLEMS, minimize
from clearwell.studies import plots
from clearwell.studies.figure import Figure
from clearwell.studies.papers import lxsawoa_mbp
from clearwell.studies.study import Section, Study

RUNS = 20
DIMENSIONS, POPULATION, ITERATIONS = 30, 50, 500
BUDGET = POPULATION * (ITERATIONS + 1)  # what WOA spends

_WHALES = "lxsawoa", "lxwoa", "woa"
_METHODS = *_WHALES, "pso", "random"
# The mean and standard deviation that the paper prints for each of `_WHALES`.
_PRINTED = {
    "sphere": ((0, 0), (7.06e-77, 1.71e-76), (5.50e-76, 9.39e-76)),
    "schwefel": ((0, 0), (1.71e-52, 3.52e-52), (1.35e-51, 2.86e-51)),
    "quartic": ((2.61e-4, 1.50e-4), (0.256, 0.148), (0.420, 0.217)),
    "griewank": ((0, 0), (0, 0), (1.51e-17, 3.36e-17)),
    "rastrigin": ((0, 0), (0, 0), (5.17e-15, 1.26e-14)),
    "ackley": ((8.88e-16, 0), (4.44e-15, 2.97e-15), (5.41e-15, 3.30e-15)),
}
# These subtract numbers near 1, so what they give near 0 is rounding error.
_ROUNDED = "griewank", "rastrigin", "ackley"
_ROUNDING = 1e-13
_AGREEMENT_FACTOR = 10
_LEAST_DRAWN = 1e-100
_CHECKPOINTS = np.arange(250.0, BUDGET, 250)  # the evaluations at which a curve has its points

PRINTED, EQUATION_5, CENTRED, SHIFTED = "as printed", "printed crossover", "equal budgets", "shifted optimum"
SCHEDULE = "printed schedule"
_OPTIONS: dict[str, dict[str, Any]] = {
    EQUATION_5: {"printed_crossover": True},
    SCHEDULE: {"printed_schedule": True},
}


class Agreement(Enum):
    """Of a mean with the printed one."""

    AGREES = say("agrees")
    LOWER = say("lower here")
    HIGHER = say("higher here")


@dataclass(frozen=True)
class _Trial:
    experiment: str
    function: str
    method: str


class _Run(NamedTuple):
    value: float
    evaluations: int
    seconds: float
    curve: Floats


_Results = dict[_Trial, list[_Run]]


def run_study(workers: Workers, runs: int, seed: int) -> Study:
    methods = {
        PRINTED: _WHALES,
        EQUATION_5: _WHALES[:2],
        SCHEDULE: _WHALES,
        CENTRED: _METHODS,
        SHIFTED: _METHODS,
    }
    trials = [_Trial(name, f, method) for name in methods for f in _PRINTED for method in methods[name]]
    seeds = range(seed, seed + runs)
    finished = dict(workers.run(lambda n: partial(_search, trials[n], seeds), len(trials), "Searching"))
    results: _Results = {}
    for number, trial in enumerate(trials):
        if isinstance(outcome := finished[number], Failure):
            raise ClearwellError(
                say(
                    "{method} on {function}: {reason}",
                    method=trial.method,
                    function=trial.function,
                    reason=outcome.reason,
                )
            )
        results[trial] = outcome
    each = pl.DataFrame(
        {
            **asdict(trial),
            "seed": s,
            "value": run.value,
            "evaluations": run.evaluations,
            "seconds": run.seconds,
        }
        for trial in trials
        for s, run in zip(seeds, results[trial], strict=True)
    )
    value = pl.col("value")
    summary = each.group_by("experiment", "function", "method", maintain_order=True).agg(
        pl.len().alias("runs"),
        value.mean().alias("mean"),
        value.std().alias("sd"),
        value.median().alias("median"),
        pl.median("evaluations", "seconds"),
    )
    run = say_count(
        "Run in {dimensions} dimensions, with {count} seed from {seed}.",
        "Run in {dimensions} dimensions, with {count} seeds from {seed}.",
        runs,
        dimensions=DIMENSIONS,
        seed=seed,
    )
    return Study(
        say("LXSAWOA: the optimisers on six test functions"),
        join_sentences(say("After {paper}.", paper=lxsawoa_mbp.PAPER.citation), run),
        _list_findings(results),
        [_report_as_printed(results), *(_report_equal_budgets(results, name) for name in (CENTRED, SHIFTED))],
        {"summary": summary, "runs": each},
    )


def judge_agreement(function: str, printed: float, measured: float) -> Agreement:
    """A mean agrees if it is within a factor of ten of the printed one, or if both are rounding error."""
    near = printed / _AGREEMENT_FACTOR <= measured <= printed * _AGREEMENT_FACTOR
    if near or _both_rounding(function, printed, measured):
        return Agreement.AGREES
    return Agreement.LOWER if measured < printed else Agreement.HIGHER


def _search(trial: _Trial, seeds: Sequence[int]) -> list[_Run]:
    problem, runs = PROBLEMS[trial.function], []
    budgeted = trial.experiment in (CENTRED, SHIFTED)
    for seed in seeds:
        start = time.perf_counter()
        found = minimize(
            problem.objective(DIMENSIONS, shifted=trial.experiment == SHIFTED, seed=seed),
            problem.bounds(DIMENSIONS),
            method=trial.method,
            population=POPULATION,
            iterations=None if budgeted else ITERATIONS,
            max_evaluations=BUDGET if budgeted else None,
            seed=seed,
            vectorized=True,
            **_OPTIONS.get(trial.experiment, {}),
        )
        steps = np.searchsorted(found.evaluations, _CHECKPOINTS, "right") - 1
        runs.append(_Run(found.fun, found.nfev, time.perf_counter() - start, found.history[steps]))
    return runs


def _values(results: _Results, experiment: str, function: str, method: str) -> Floats:
    return np.array([run.value for run in results.get(_Trial(experiment, function, method), [])])


def _format_value(value: float) -> str:
    return f"{value:.3g}" if value == 0 or 0.01 <= value < 1000 else f"{value:.2e}"


def _format_mean_and_std(values: Floats) -> str:
    if len(values) < 2:
        return _format_value(values[0]) if len(values) else "–"
    return f"{_format_value(values.mean())} ({_format_value(values.std(ddof=1))})"


def _report_as_printed(results: _Results) -> Section:
    rows = []
    for function, figures in _PRINTED.items():
        for method, (mean, std) in zip(_WHALES, figures, strict=True):
            values, *literal = (_values(results, name, function, method) for name in (PRINTED, *_OPTIONS))
            cells = (
                f"{_format_value(mean)} ({_format_value(std)})",
                _format_mean_and_std(values),
                _format_value(float(np.median(values))),
            )
            verdict = judge_agreement(function, mean, values.mean()).value
            rows.append(
                [function.capitalize(), method.upper(), *cells, verdict, *map(_format_mean_and_std, literal)]
            )
    spent = join_items(
        f"{method.upper()} {results[_Trial(PRINTED, 'sphere', method)][0].evaluations:,}"
        for method in _WHALES
    )
    text = say(
        "The mean best value, with its standard deviation, of {whales} whales after {iterations} "
        "iterations. That is not an equal budget of evaluations: {spent}. A mean agrees if it is within a "
        "factor of ten of the paper's, or if both are rounding error. One run that is caught in a local "
        "minimum can rule a mean, so the median is given too. The last two columns take the paper literally: "
        "its crossover, with one draw for both the size and the sign of a step; and its a, which ends at 1.",
        whales=POPULATION,
        iterations=ITERATIONS,
        spent=spent,
    )
    header = [
        say("Function"),
        say("Method"),
        say("In the paper"),
        say("Here"),
        say("Median"),
        say("Agreement"),
        say("Literal crossover"),
        "a = 2 - j/M",
    ]
    return Section(say("The paper's table"), text, TextTable(header, rows, 2), [_plot_parity(results)])


def _plot_parity(results: _Results) -> Figure:
    pairs = {}
    for column, method in enumerate(_WHALES):
        means = [(row[column][0], _values(results, PRINTED, f, method).mean()) for f, row in _PRINTED.items()]
        printed, measured = np.log10(np.maximum(means, _LEAST_DRAWN)).T
        pairs[method.upper()] = printed, measured
    caption = say(
        "Each function's mean here, against the paper's. Zero is drawn at {least}.", least=_LEAST_DRAWN
    )
    return plots.plot_parity(caption, pairs, say("In the paper (power of ten)"), say("Here (power of ten)"))


def _report_equal_budgets(results: _Results, experiment: str) -> Section:
    rows = [
        [
            function.capitalize(),
            *(_format_mean_and_std(_values(results, experiment, function, m)) for m in _METHODS),
        ]
        for function in _PRINTED
    ]
    names = [say("Random search") if method == "random" else method.upper() for method in _METHODS]
    curves = {
        name: (
            _CHECKPOINTS,
            np.median([run.curve for run in results[_Trial(experiment, "sphere", m)]], axis=0),
        )
        for name, m in zip(names, _METHODS, strict=True)
    }
    figure = plots.plot_curves(
        "convergence",
        say("The median run on Sphere."),
        curves,
        say("Evaluations"),
        say("Best value"),
        log=True,
    )
    title, text = {
        CENTRED: (
            say("At equal budgets"),
            say(
                "Every method has {count} evaluations, and the optimum is at the origin.",
                count=format_whole(BUDGET),
            ),
        ),
        SHIFTED: (
            say("At equal budgets, with the optimum moved"),
            say(
                "The whales' steps shrink with their distance from the origin, where all six functions have "
                "their optimum. Here it is moved, as it would be in any real problem. The least value is "
                "still 0."
            ),
        ),
    }[experiment]
    return Section(
        title,
        text,
        TextTable([say("Function"), *names], rows),
        [figure],
    )


def _list_findings(results: _Results) -> list[str]:
    verdicts = Counter(
        judge_agreement(function, mean, _values(results, PRINTED, function, method).mean())
        for function, figures in _PRINTED.items()
        for method, (mean, _) in zip(_WHALES, figures, strict=True)
    )

    def against(rival: str, experiment: str) -> str:
        means = {f: [_values(results, experiment, f, m).mean() for m in ("lxsawoa", rival)] for f in _PRINTED}
        lower = [ours < theirs for f, (ours, theirs) in means.items() if not _both_rounding(f, ours, theirs)]
        return say(
            "lower on {lower} and higher on {higher}", lower=sum(lower), higher=len(lower) - sum(lower)
        )

    return [
        say(
            "Of the paper's {count} means, {agree} agree with those measured here. {lower} come out lower "
            "here, and {higher} higher.",
            count=verdicts.total(),
            agree=verdicts[Agreement.AGREES],
            lower=verdicts[Agreement.LOWER],
            higher=verdicts[Agreement.HIGHER],
        ),
        say(
            "Against WOA, LXSAWOA's mean is {printed} of the six functions at equal iterations; {centred} at "
            "equal budgets; and {shifted} with the optimum moved.",
            printed=against("woa", PRINTED),
            centred=against("woa", CENTRED),
            shifted=against("woa", SHIFTED),
        ),
        say(
            "Against the particle swarm at equal budgets, it is {centred} with the optimum at the origin, "
            "and {shifted} with it moved.",
            centred=against("pso", CENTRED),
            shifted=against("pso", SHIFTED),
        ),
    ]


def _both_rounding(function: str, one: float, other: float) -> bool:
    return function in _ROUNDED and max(one, other) < _ROUNDING
