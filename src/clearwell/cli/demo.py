"""`clearwell demo`."""

from pathlib import Path
from typing import Annotated

import typer

from clearwell.cli.console import show, tell
from clearwell.cli.fit import fit
from clearwell.cli.options import LanguageOption, ReadOptions, TaskOptions
from clearwell.cli.serve import Port, require_extra, serve_simulated
from clearwell.language import speaking, translate


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write in.")] = Path(
        "clearwell-demo"
    ),
    live: Annotated[bool, typer.Option("--live", help="Then play the plant into the live page.")] = False,
    port: Port = None,
    language: LanguageOption = "en",
) -> None:
    """Write a simulated plant's files, and build a BOD5 sensor from them."""
    from clearwell import simulate
    from clearwell.files import make_folder, replacing
    from clearwell.records import write_csv

    if live:
        require_extra()
    make_folder(out)
    tables = simulate.laboratory, simulate.outfall, simulate.basin, simulate.waterworks, simulate.chlorination
    with speaking(language):
        task = TaskOptions(
            translate(simulate.TARGET), [*map(translate, simulate.INPUTS)], delay=simulate.DELAY
        )
        for table in tables:
            with replacing(out / f"simulated-{table.__name__}.csv") as stream:
                write_csv(table(), stream)
    tell(f"Wrote a simulated plant's laboratory sheet, outfall readings, basin log and dosing logs to {out}.")
    sheet, model = out / "simulated-laboratory.csv", out / "simulated-bod5.cwm"
    options = f"--target {task.target} --inputs {','.join(task.inputs or ())} --delay {task.delay}"
    options += "" if language == "en" else f" --language {language}"
    show(f'clearwell fit "{sheet}" {options} --out "{model}"', "")
    fit([sheet], task, out=model, language=language, reading=ReadOptions())
    if live:
        serve_simulated(model, port, language)
