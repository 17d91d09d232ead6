"""`clearwell fit`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from clearwell.cli.console import explain_compiling, tell
from clearwell.cli.options import (
    Files,
    Json,
    LanguageOption,
    ReadOptions,
    Seed,
    Settings,
    TaskOptions,
    parse_settings,
)
from clearwell.cli.outputs import check_model_output, check_output
from clearwell.cli.report import show_summary
from clearwell.errors import ClearwellError


def fit(
    files: Files,
    task: TaskOptions,
    *,
    false_alarms: Annotated[
        float | None,
        typer.Option(metavar="N", help="How many false alarms a month you can bear. Default: 2."),
    ] = None,
    model: Annotated[
        str, typer.Option(metavar="NAME", help="Such as auto, ga-svr, qwmgu or linear.")
    ] = "auto",
    settings: Settings = None,
    seed: Seed = 0,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The model file. The report goes beside it.")
    ] = Path("sensor.cwm"),
    language: LanguageOption = "en",
    as_json: Json = False,
    reading: ReadOptions,
) -> None:
    """Build a sensor, test it on later rows, and write its report."""
    from clearwell import sensor as sensors
    from clearwell.files import replacing
    from clearwell.report import write_report

    check_model_output(out, files)
    report = out.with_suffix(".html")
    if out.suffix.lower() == ".html":
        raise ClearwellError(
            f"--out {out} is the report's name. Name the model file, such as {out.stem}.cwm."
        )
    check_output(report, files)
    explain_compiling()
    table = reading.read(files)
    sensor = sensors.fit(
        table,
        **asdict(task),
        false_alarms=false_alarms,
        model=model,
        settings=parse_settings(settings),
        seed=seed,
    )
    with replacing(out) as stream:
        stream.write(sensor.to_bytes())
        write_report(sensor, report, language=language)
    provenance = sensor.provenance
    tell(
        *provenance.decisions,
        *provenance.assumptions,
        *(f"Check: {finding.message}" for finding in provenance.findings),
        "",
    )
    show_summary(sensor, out, report, as_json=as_json)
