"""Xu's ten models of effluent total nitrogen. The tenth, linear regression, is every table's baseline."""

from collections.abc import Iterator

from clearwell import simulate
from clearwell.language import say
from clearwell.messages import format_number
from clearwell.models.bp import PRINTED
from clearwell.sensor.request import Request
from clearwell.studies import sections
from clearwell.studies.fit_once import Split
from clearwell.studies.papers.base import Claim, Contender, Paper, PaperRunner, score_training
from clearwell.studies.protocols import LINE
from clearwell.studies.results import Experiment, ModelResult
from clearwell.studies.study import Section

_NETWORK = {**PRINTED, "fitness": "training"}
_SVR = {"fitness": "folds", "logarithmic": False, "scaling": "range", "gamma_bounds": (0.1, 1000)}
# Hidden layers: the printed MRE, MaxRE and RMSE, and the gain in MRE over one layer.
_DEEP = {
    2: ("1.45%, 4.35%, 0.5660", "-70.3%"),
    3: ("1.59%, 2.27%, 0.6345", "-67.5%"),
    4: ("1.38%, 4.25%, 0.5617", "-71.8%"),
    5: ("1.76%, 4.94%, 0.6213", "-64.0%"),
}


def _name_mbp(layers: int) -> str:
    return say("{layers}-layer MBP", layers=layers)


def _format_widths(result: ModelResult) -> str:
    found = result.runs[0].found if result.runs else {}
    return "-".join(map(str, found.get("hidden", ()))) or "–"


def _report_extras(runner: PaperRunner, printed: Experiment, sound: Experiment) -> Iterator[Section]:
    searched = [printed.results[model.name] for model in PAPER.models if model.model == "lxsawoa-mbp"]
    yield Section(
        say("What the searches found"),
        say(
            "Under the printed protocol, a candidate's fitness is its training error, and training stops "
            "once that reaches the goal. The paper found the widths 18-10, 15-14-15, 6-8-2-9, 6-7-7-5-7 and "
            "16."
        ),
        sections.tabulate(
            list(printed.results.values()),
            {
                say("Widths in the first run"): _format_widths,
                say("Training RMSE"): lambda s: format_number(score_training(s).rmse),
                say("Test RMSE"): sections.format_rmse,
            },
        ),
        sections.plot_histories(
            searched,
            say("Iteration"),
            say("Best training RMSE"),
            say("The median run, on the standardised target."),
        ),
    )


PAPER = Paper(
    say("LXSAWOA-MBP: effluent total nitrogen"),
    say("Xu Xuefei's paper on LXSAWOA-MBP"),
    simulate.laboratory,
    Request("Effluent TN", "Flow,Temperature,BOD5,COD,TN,Ammonia,MLSS,MLVSS"),
    runs=3,
    split=Split(18, 6),
    protocol=(
        say(
            "As in the paper, each model is fitted once to the inputs of 18 rows and tested on the next 6; "
            "these are the table's latest. A network's search is scored on its training rows, and an SVR's "
            "over five folds. Networks and SVRs scale every column to [0.2, 1]. The paper's method names six "
            "hidden layers, though its table stops at five."
        )
    ),
    figures="MRE, MaxRE, RMSE",
    models=[
        *(Contender(_name_mbp(n), "lxsawoa-mbp", {"layers": n}, _NETWORK, _DEEP[n][0]) for n in _DEEP),
        Contender(_name_mbp(6), "lxsawoa-mbp", {"layers": 6}, _NETWORK),
        Contender(_name_mbp(1), "lxsawoa-mbp", {"layers": 1}, _NETWORK, "4.89%, 11.21%, 1.5641"),
        Contender(say("BP with searched weights"), "lxsawoa-bp", {}, _NETWORK, "1.89%, 6.21%, 0.7130"),
        Contender("LXSAWOA-SVR", "lxsawoa-svr", {}, _SVR, "2.07%, 6.33%, 0.7653"),
        Contender("PSO-SVR", "pso-svr", {}, _SVR, "1.84%, 6.41%, 0.6939"),
        Contender("BP", "bp", {}, PRINTED, "5.97%, –, 2.0231"),
        Contender(LINE, "linear", figures="2.82%, –, 1.0935"),
    ],
    claims=[
        *(Claim(_name_mbp(n), _name_mbp(1), _DEEP[n][1], "mean_relative") for n in _DEEP),
        Claim(_name_mbp(4), "BP", "-72.2%"),
        Claim(_name_mbp(4), "PSO-SVR", "-19.1%"),
        Claim(_name_mbp(4), LINE, "-48.6%"),
    ],
    extra_sections=_report_extras,
)
