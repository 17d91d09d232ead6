"""`clearwell predict` and `clearwell update`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clearwell.cli.console import explain_compiling, show, show_json, tell
from clearwell.cli.options import Files, Json, ModelFile, ReadOptions
from clearwell.cli.outputs import check_csv_output, check_model_output
from clearwell.errors import ClearwellError

if TYPE_CHECKING:
    from clearwell.records import Table
    from clearwell.sensor import Sensor


def predict(
    model: ModelFile,
    files: Files,
    *,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the CSV here, not to the screen.")
    ] = None,
    as_json: Json = False,
    reading: ReadOptions,
) -> None:
    """Predict each row of the files. The sensor does not change."""
    from clearwell.files import replacing
    from clearwell.records import write_csv
    from clearwell.sensor.online.output import as_records

    if out:
        check_csv_output(out, [model, *files])
    sensor, table = open_with(model, files, reading)
    frame = sensor.predict(table)
    if frame.is_empty():
        tell("No step is complete yet, so there is nothing to predict. Add the readings up to a step's end.")
    if out:
        with replacing(out) as stream:
            write_csv(frame, stream)
        tell(f"Wrote {len(frame):,} {'row' if len(frame) == 1 else 'rows'} to {out}.")
    if as_json:
        show_json(as_records(frame))
    elif not out:
        write_csv(frame, sys.stdout.buffer)


def update(
    model: ModelFile,
    files: Files,
    *,
    out: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Save here, and leave MODEL as it is.")
    ] = None,
    analyser_mended: Annotated[
        bool, typer.Option("--analyser-mended", help="End a disagreement: later results are checked afresh.")
    ] = False,
    process_changed: Annotated[
        bool,
        typer.Option("--process-changed", help="End a disagreement, and learn from the disputed results."),
    ] = False,
    as_json: Json = False,
    reading: ReadOptions,
) -> None:
    """Let a sensor learn from new rows and results, and save it."""
    from clearwell.files import locking

    if analyser_mended and process_changed:
        raise ClearwellError("Give either --analyser-mended or --process-changed, and not both.")
    out = out or model
    check_model_output(out, files)
    with locking(out, on_wait=lambda: tell(f"Waiting for another update of {out} to finish.")):
        sensor, table = open_with(model, files, reading)
        target = sensor.task.target.name
        if not any(map(table.find, sensor.task.trace_parts(target) or [target])):
            tell(f'{table.source} has no column "{target}", so it brings no results.')
        before = sensor.engine.history[0].bins
        sensor.update(table)
        if analyser_mended or process_changed:
            sensor.settle_disagreement(changed=process_changed)
        sensor.save(out)
    after = sensor.engine.history[0].bins
    results = int((before.lookup(after.times, before.measured, float("nan")) != after.measured).sum())
    if as_json:
        show_json({"model_file": str(out), "new_results": results})
    else:
        show(f"Saved {out}, with {results:,} new or corrected results.")


def open_with(model: Path, files: list[Path], reading: ReadOptions) -> tuple["Sensor", "Table"]:
    """A sensor, and the files read the way it remembers."""
    from clearwell.sensor import load

    explain_compiling()
    sensor = load(model)
    table = reading.read(files, sensor.conventions)
    tell(*table.decisions)
    for signal in sensor.task.inputs:
        parts = sensor.task.trace_parts(signal.name)
        if not (parts or table.find(signal.name)):
            tell(f'{table.source} has no column "{signal.name}", so that input counts as missing.')
        for part in parts:
            if not table.find(part):
                tell(f'{table.source} has no column "{part}", which the input "{signal.name}" needs.')
    return sensor, table
