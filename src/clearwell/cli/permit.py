"""`clearwell permit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clearwell.cli.console import explain_compiling, show, show_json, tell
from clearwell.cli.options import Files, Json, LanguageOption, ReadOptions
from clearwell.cli.outputs import check_output
from clearwell.errors import ClearwellError
from clearwell.language import speaking

if TYPE_CHECKING:
    from clearwell.permits import Assessment


def permit(
    limits: Annotated[Path, typer.Argument(metavar="permit.toml", help="The permit's limits.")],
    files: Files,
    *,
    sensors: Annotated[
        list[str] | None,
        typer.Option(metavar="A.cwm,B.cwm", help="Sensors that estimate results still in the laboratory."),
    ] = None,
    on: Annotated[
        str | None, typer.Option(metavar="DATE", help="Report as of this day. Default: the files' last.")
    ] = None,
    month: Annotated[
        str | None, typer.Option(metavar="2025-03", help="Also write this month's return. It needs --out.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a page and a CSV in this folder.")
    ] = None,
    language: LanguageOption = "en",
    as_json: Json = False,
    reading: ReadOptions,
) -> None:
    """Check a permit's limits, and project the periods that are still open."""
    from clearwell.permits import check_permit, read_permit, write_return
    from clearwell.permits.check import find_conventions, load_sensor
    from clearwell.permits.page import write_permit_report

    written = _name_outputs(out, month, [limits, *files])
    settings = read_permit(limits)
    paths = [path.strip() for listed in sensors or () for path in listed.split(",") if path.strip()]
    if paths:
        explain_compiling()
    loaded = [load_sensor(path) for path in paths]
    table = reading.read(files, find_conventions(loaded))
    tell(*table.decisions)
    assessment = check_permit(settings, table, sensors=loaded, on=on)
    with speaking(language):
        monthly = write_return(settings, table, month, out, on=on) if out and month else None
        if out:
            write_permit_report(assessment, out)
    if as_json:
        show_json(assessment.to_records())
    else:
        _show_standings(assessment)
        if monthly:
            show(f"{monthly.title}. {monthly.headline}", *monthly.cautions)
        show(*(f"Wrote {path}." for path in written))
        if not written:
            show("For a page to hand on, and every period as CSV, add --out and a folder's name.")


def _name_outputs(folder: Path | None, month: str | None, inputs: list[Path]) -> list[Path]:
    from clearwell.files import make_folder
    from clearwell.permits.page import CSV, PAGE
    from clearwell.permits.returns.documents import RETURN_PAGE, RETURN_WORKBOOK

    if not folder:
        if month:
            raise ClearwellError("--month writes the return in a folder. Name one, as in --out report.")
        return []
    make_folder(folder)
    paths = [folder / name for name in ((PAGE, CSV, RETURN_PAGE, RETURN_WORKBOOK) if month else (PAGE, CSV))]
    for path in paths:
        check_output(path, inputs)
    return paths


def _show_standings(assessment: "Assessment") -> None:
    from clearwell.permits.standing import rank_limits, write_headline
    from clearwell.permits.wording import describe_moment

    standings = rank_limits(assessment)
    headline, _ = write_headline(standings, assessment)
    show(f"As of {describe_moment(assessment.now)}. {headline}", "")
    for standing in standings:
        show(f"{standing.state.words}: {standing.limit.name} ({standing.bounds})")
        show(*(f"  {period.label}. {standing.describe(period)}" for period in standing.periods))
    show("")
