"""`clearwell advise`."""

from dataclasses import asdict
from typing import Annotated

import typer

from clearwell.cli.console import show, show_json
from clearwell.cli.options import Files, Json, ModelFile, ReadOptions
from clearwell.cli.predict import open_with
from clearwell.errors import ClearwellError


def advise(
    model: ModelFile,
    files: Files,
    *,
    want: Annotated[
        str, typer.Option(metavar="COL=VALUE", help="The wanted residual, such as residual=0.5.")
    ],
    as_json: Json = False,
    reading: ReadOptions,
) -> None:
    """Give the dose that operators used, under the last row's conditions, to get a wanted residual."""
    from clearwell.report.page import number

    column, equals, text = want.rpartition("=")
    try:
        wanted = float(text if equals else "")
    except ValueError:
        raise ClearwellError(f'--want "{want}": write a column and a number, such as residual=0.5.') from None
    sensor, table = open_with(model, files, reading)
    advice = sensor.advise(table, column.strip(), wanted)
    if as_json:
        show_json(asdict(advice))
        return
    target = sensor.task.target
    dose = f"{number(advice.dose)} {target.unit}".rstrip()
    show(
        f"For {advice.column} = {advice.wanted:g}: {target.label} {dose} "
        f"(90% interval {number(advice.lower)} to {number(advice.upper)}). Status: {advice.status}.",
        advice.caution,
    )
