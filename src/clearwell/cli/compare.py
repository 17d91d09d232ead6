"""`clearwell compare`, and what it shares with `reproduce`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from clearwell.cli.console import explain_compiling, show, show_json, show_table, stopping_cleanly, tell
from clearwell.cli.options import (
    Files,
    Folder,
    Json,
    LanguageOption,
    ReadOptions,
    Scheduler,
    Seed,
    TaskOptions,
)
from clearwell.cli.outputs import check_output
from clearwell.errors import ClearwellError

if TYPE_CHECKING:
    from clearwell.studies import Study

_MODELS = "Such as ga-svr,bp. Settings follow colons, and slashes sweep them: svr:C=1/2/4:gamma=0.2."
_SPLIT = "Test the results from this date on, such as 2025-03-01. Default: the last 30%."
_FOLDS = "Cut the tested results into N stretches, and tune and fit afresh before each."
_FIT_ONCE = "Test as the papers do: one fit to the inputs alone, with no refits."

Figures = Annotated[
    Literal["svg", "pdf", "png"] | None, typer.Option(help="Also save each figure as a file of this kind.")
]


@stopping_cleanly()
def compare(
    files: Files,
    task: TaskOptions,
    *,
    models: Annotated[list[str], typer.Option(metavar="A,B", help=_MODELS, show_default=False)],
    runs: Annotated[int, typer.Option(metavar="N", help="How many seeds to run each model with.")] = 5,
    seed: Seed = 0,
    split: Annotated[str | None, typer.Option(metavar="DATE", help=_SPLIT)] = None,
    folds: Annotated[int, typer.Option(metavar="N", help=_FOLDS)] = 1,
    fit_once: Annotated[bool, typer.Option("--fit-once", help=_FIT_ONCE)] = False,
    scheduler: Scheduler = None,
    out: Folder = Path("clearwell-compare"),
    figures: Figures = None,
    language: LanguageOption = "en",
    as_json: Json = False,
    reading: ReadOptions,
) -> None:
    """Test several models on the same later rows, over repeated seeds, beside the baselines."""
    from clearwell import studies
    from clearwell.studies.entry import parse_models

    entries = parse_models(",".join(models))
    check_folder(out, files)
    explain_compiling()
    table = reading.read(files)
    study = studies.compare(
        table,
        entries,
        runs=runs,
        seed=seed,
        split=split,
        folds=folds,
        fit_once=fit_once,
        scheduler=scheduler,
        **asdict(task),
    )
    deliver(study, out, figures, language, as_json=as_json)


def check_folder(out: Path, inputs: Sequence[Path]) -> None:
    """Refuse, before any long work, a folder in which a study cannot be written."""
    from clearwell.files import make_folder
    from clearwell.studies.study import FILES

    new = not out.exists()
    make_folder(out)
    for name in FILES:
        check_output(out / name, inputs)
    if new:
        out.rmdir()


def deliver(study: "Study", out: Path, figures: str | None, language: str, *, as_json: bool) -> None:
    """Write the study's files, and print its results."""
    from clearwell.studies.study import REPORT

    study.write(out, figures, language=language)
    tell(*study.assumptions, "")
    if as_json:
        summary = study.summary.to_dicts()
        show_json({"report": str(out / REPORT), "findings": study.findings, "summary": summary})
    else:
        show(study.title, study.source, "", *study.findings)
        for section in study.sections:
            if section.table or section.notes:
                show("", section.title)
            if section.table:
                show_table(section.table.header, section.table.rows, section.table.text_columns)
            show(*section.notes)
        show("", f"Report: {out / REPORT}", f"Tables: {out / 'summary.csv'}, and others beside it")
    if study.failed:
        raise ClearwellError(" ".join(dict.fromkeys(study.failed)))
