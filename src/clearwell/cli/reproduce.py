"""`clearwell reproduce`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

import typer

from clearwell.cli.compare import Figures, check_folder, deliver
from clearwell.cli.console import explain_compiling, stopping_cleanly
from clearwell.cli.options import Json, LanguageOption, ReadOptions, Scheduler, Seed, TaskOptions

_PAPERS = "whale, lxsawoa-mbp, bagged-rbf, wavelet, qwmgu or ga-svr."


@dataclass(frozen=True)
class OptionalTask(TaskOptions):
    """The simulated plant comes with the paper's own task."""

    target: Annotated[
        str, typer.Option(metavar="COL", help="The column of your files to predict.", show_default=False)
    ] = ""


@stopping_cleanly()
def reproduce(
    paper: Annotated[str, typer.Argument(metavar="PAPER", help=_PAPERS)],
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE...]", help="Your files. Default: a simulated plant.")
    ] = None,
    *,
    task: OptionalTask,
    runs: Annotated[
        int | None, typer.Option(metavar="N", help="How many seeds to run. Default: 3 to 20, by the paper.")
    ] = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder to write in. Default: clearwell-PAPER.")
    ] = None,
    figures: Figures = None,
    language: LanguageOption = "en",
    as_json: Json = False,
    reading: ReadOptions,
) -> None:
    """Run a paper's own experiment, under its printed protocol and under a sound one."""
    from clearwell import studies

    out = out or Path(f"clearwell-{Path(paper).name}")
    check_folder(out, files or [])
    explain_compiling()
    table = reading.read(files) if files else None
    study = studies.reproduce(paper, table, runs=runs, seed=seed, scheduler=scheduler, **asdict(task))
    deliver(study, out, figures, language, as_json=as_json)
