"""`clearwell report`, and the summary that `fit` prints too."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clearwell.cli.console import explain_compiling, show, show_json, show_table
from clearwell.cli.options import Json, LanguageOption, ModelFile
from clearwell.cli.outputs import check_page_output

if TYPE_CHECKING:
    from clearwell.sensor import Sensor


def report(
    model: ModelFile,
    *,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The page to write. Default: beside the model file.")
    ] = None,
    language: LanguageOption = "en",
    as_json: Json = False,
) -> None:
    """Write a sensor's report as of now, with its errors since the fit."""
    from clearwell.report import write_report
    from clearwell.sensor import load

    out = out or model.parent / f"{model.stem}.html"
    check_page_output(out, [model], "--out")
    explain_compiling()
    sensor = load(model)
    write_report(sensor, out, model.stem, language=language)
    show_summary(sensor, model, out, as_json=as_json)


def show_summary(sensor: "Sensor", model: Path, page: Path, *, as_json: bool) -> None:
    """The verdict, and where the sensor's files are."""
    from clearwell.report.inputs import describe_timings
    from clearwell.report.summary import summarize
    from clearwell.report.tables import tabulate_errors
    from clearwell.report.verdict import SensorVerdict

    if as_json:
        show_json({"model_file": str(model), "report": str(page), **summarize(sensor)})
        return
    verdict = SensorVerdict.of(sensor)
    show(verdict.headline)
    show(*(f"  Caution: {caution}" for caution in verdict.cautions))
    show(*(f"  {sentence}" for sentence in (*verdict.sentences, *describe_timings(sensor))))
    if len(verdict.judged) > 1:
        table = tabulate_errors(verdict.judged)
        show("")
        show_table(table.header, table.rows)
        show(table.note)
    show(f"Model:  {model}", f"Report: {page}")
