"""Tang's three radial basis models of a waterworks' disinfectant dose."""

from collections.abc import Iterator

from clearwell import simulate
from clearwell.language import say, say_as
from clearwell.messages import format_fixed, format_number, format_percent
from clearwell.sensor.request import Request
from clearwell.studies import sections
from clearwell.studies.entry import sweep
from clearwell.studies.fit_once import Split
from clearwell.studies.papers.base import Claim, Contender, Paper, PaperRunner, report_sweeps, score_training
from clearwell.studies.results import Experiment
from clearwell.studies.study import Section

_PRINTED = {"fitness": "training", "inverse": "svd", "cutoff": 1e-6}
_BAGGED = Contender(say("Bagged RW-RBF"), "bagged-rbf", {}, _PRINTED, "1")
_SHARES = 0.25, 0.5, 0.8, 1.0


def _report_extras(runner: PaperRunner, printed: Experiment, sound: Experiment) -> Iterator[Section]:
    yield Section(
        say("Training and test error"),
        say(
            "Under the printed protocol. Each of these models imitates the operators' past doses, and the "
            "finished water's chlorine is a consequence of the dose. None establishes that a dose is safe."
        ),
        sections.tabulate(
            [*printed.without_baselines, printed.line],
            {
                say("Training MRE"): lambda s: format_percent(score_training(s).mean_relative, 2),
                say("Test MRE"): lambda s: format_percent(s.scores.mean_relative, 2),
                say("Training RMSE"): lambda s: format_number(score_training(s).rmse),
                say("Test RMSE"): sections.format_rmse,
                say("Test R²"): lambda s: format_fixed(s.scores.r2, 3),
            },
        ),
        sections.plot_histories(
            printed.without_baselines,
            say_as("of a search", "Trial"),
            say("Best training RMSE"),
            say("The median walk, on the standardised target."),
        ),
    )
    yield report_sweeps(
        runner.run(runner.specify(say("Sweeps"), sweep(_BAGGED.as_printed, sample_share=_SHARES))),
        say("The share that is sampled"),
        say(
            "Under the printed protocol. Each learner draws a share of the training rows, with replacement. "
            "The paper's own share is among the numbers that are lost."
        ),
        {},
    )


PAPER = Paper(
    say("Bagged RW-RBF: disinfectant dose"),
    say("Tang Yu, Xu Bingfeng et al. (2023)"),
    simulate.waterworks,
    Request("Dose", "Inflow,Filtered turbidity,Filtered chlorine,Residual,Oxygen demand"),
    runs=20,
    split=Split(8000, 2000, shuffled=True),
    protocol=(
        say(
            "Each model is fitted once to the inputs of a random four fifths of the rows, and tested on the "
            "rest, so it learns from rows later than those it is tested on. The walk starts at the plain "
            "RBF's width and is scored on the training rows. The paper's plain RBF takes its width from a "
            "rule of thumb, so two are run: the span of the centres, and the textbook's narrow one. The text "
            "that we worked from has lost its numbers: its ranking is all that can be quoted, and every "
            "constant is ours."
        )
    ),
    figures=say("rank"),
    models=[
        _BAGGED,
        Contender("RW-RBF", "rw-rbf", {}, _PRINTED, "2"),
        Contender("RBF", "rbf", {}, _PRINTED, "3"),
        Contender(say("Narrow RBF"), "rbf", {"width": "narrow"}, _PRINTED),
    ],
    claims=[Claim(_BAGGED.name, "RW-RBF", say("lower")), Claim("RW-RBF", "RBF", say("lower"))],
    extra_sections=_report_extras,
)
