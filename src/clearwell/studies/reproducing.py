"""A paper's own experiment, on the user's rows or on the simulated plant."""

from dataclasses import replace
from typing import Any

from clearwell import jobs
from clearwell.errors import ClearwellError
from clearwell.language import ENGLISH, join_items, join_sentences, say, say_count, speaking
from clearwell.messages import format_whole, locate
from clearwell.records import Table, read
from clearwell.sensor.evaluation.backtest import Backtest
from clearwell.sensor.request import Request
from clearwell.studies import dataframes, sections
from clearwell.studies.comparing import list_assumptions, list_cautions, make_converter
from clearwell.studies.fit_once import Printed
from clearwell.studies.papers import PAPERS, whale
from clearwell.studies.papers.base import Paper, PaperRunner, report_both_protocols, summarize_claims
from clearwell.studies.protocols import Replay
from clearwell.studies.results import Experiment, check_runs
from clearwell.studies.study import Study

_NOT_PUBLIC = say(
    "The paper's plant data is not public, so its errors cannot be recomputed. What can be checked is "
    "whether its ranking of the models holds on other rows."
)


def reproduce(
    paper: str,
    data: Any = None,
    *,
    runs: int | None = None,
    seed: int = 0,
    scheduler: str | None = None,
    **task: Any,
) -> Study:
    """Run the experiment of `paper` under its printed protocol and under the sound one.

    `data` and the `task` are as for `clearwell.fit`. Without `data`, it runs on the simulated plant.
    """
    given = {option: value for option, value in task.items() if value not in (None, "")}
    check_runs(1 if runs is None else runs, seed)
    if paper == "whale":
        if data is not None or given:
            raise ClearwellError(
                say("whale runs on test functions, so it takes no file and no task. Leave them out.")
            )
        with jobs.connect(scheduler) as workers:
            return whale.run_study(workers, runs or whale.RUNS, seed)
    if paper not in PAPERS:
        known = join_items(["whale", *PAPERS])
        raise ClearwellError(
            say('There is no paper "{name}". The papers are: {known}.', name=paper, known=known)
        )
    chosen = PAPERS[paper]
    table = _simulate(chosen) if data is None else read(data)
    backtest = Backtest.prepare(table, _make_request(chosen, table, given, simulated=data is None))
    sound = Replay.of(backtest, backtest.engine.task.horizons[0])
    printed = Printed.of(sound.view, chosen.split, seed)
    sound = replace(sound, rules=sound.rules | chosen.rules(sound))
    printed = replace(printed, rules=printed.rules | chosen.rules(printed))
    with jobs.connect(scheduler) as workers:
        runner = PaperRunner(workers, printed, sound, runs or chosen.runs, seed)
        main = runner.run(
            runner.specify(say("The printed protocol"), [model.as_printed for model in chosen.models]),
            runner.specify(say("The sound protocol"), [model.as_sound for model in chosen.models], sound),
        )
        parts = [*report_both_protocols(chosen, *main), *chosen.extra_sections(runner, *main)]
    origin = say("the simulated plant, whose numbers were never measured") if data is None else table.source
    findings = [summarize_claims(chosen, experiment) for experiment in reversed(main)]
    findings += map(_describe_leader, reversed(main))
    basis = say("After {paper}.", paper=chosen.citation)
    run = say_count(
        "Run on {source}, with {count} seed from {seed}.",
        "Run on {source}, with {count} seeds from {seed}.",
        runner.runs,
        source=origin,
        seed=seed,
    )
    return Study(
        chosen.title,
        join_sentences(basis, run),
        [*findings, *list_cautions(main[0]), _NOT_PUBLIC],
        parts,
        dataframes.build_tables(main, runner.experiments[len(main) :]),
        list_assumptions(table, backtest),
        convert=make_converter(data, table),
    )


def _describe_leader(experiment: Experiment) -> str:
    count = format_whole(len(experiment.protocol.times))
    tested = say("{protocol}, on {count} results", protocol=experiment.spec.name, count=count)
    return locate(tested, sections.describe_leader(experiment))


def _simulate(paper: Paper) -> Table:
    with speaking(ENGLISH):  # in which the paper's request names the columns
        return replace(read(paper.plant()), source=say("the simulated plant"), decisions=())


def _make_request(paper: Paper, table: Table, given: dict[str, Any], *, simulated: bool) -> Request:
    if "target" in given:
        request = replace(Request(given["target"], horizon=paper.request.horizon), **given)
    elif simulated:
        request = replace(paper.request, **given)
    else:
        raise ClearwellError(
            say("Name the column of {source} to predict, with --target.", source=table.source)
        )
    if paper.request.horizon and (request.delay or not table.timed):
        raise ClearwellError(
            say("This paper's experiment is a forecast. Give a file with times, and no --delay.")
        )
    if len(request.horizons) > 1:
        raise ClearwellError(
            say("--horizon: a paper's experiment takes one horizon. For several, use compare.")
        )
    return request
