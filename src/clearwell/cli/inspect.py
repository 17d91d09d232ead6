"""`clearwell inspect`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from clearwell.cli.console import show, show_json, show_table, tell
from clearwell.cli.options import Every, Files, Json, ReadOptions
from clearwell.cli.outputs import check_csv_output, check_page_output


def inspect(
    files: Files,
    *,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the tidy table here.")] = None,
    plots: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="Write a page of plots, with the findings marked."),
    ] = None,
    every: Every = None,
    target: Annotated[
        str | None, typer.Option(metavar="COL", help="Also check this column as a sensor's target.")
    ] = None,
    as_json: Json = False,
    reading: ReadOptions,
) -> None:
    """Show what the files hold, how they were read, and what in them would mislead a model."""
    from clearwell.files import replacing, write_file
    from clearwell.records import findings, summarize, write_csv

    if out:
        check_csv_output(out, files)
    if plots:
        check_page_output(plots, files, "--plots")
    table = reading.read(files)
    shown = table.joined(every) if every else table
    found = findings(table, target)
    if out:
        frame = shown.to_polars()
        with replacing(out) as stream:
            write_csv(frame, stream)
        tell(f"Wrote {len(frame):,} rows to {out}.")
    if plots:
        from clearwell.report.inspection import inspection_page

        write_file(plots, inspection_page(table, found).encode())
        tell(f"Wrote the plots to {plots}.")
    summary = summarize(shown)
    if as_json:
        listed = [{"kind": each.kind, "columns": each.columns, "message": each.message} for each in found]
        show_json(summary | {"decisions": table.decisions, "findings": listed})
        return
    _show_summary(summary)
    show("", "Decisions:", *(f"- {decision}" for decision in table.decisions))
    show("", "Findings:" if found else "Findings: none.", *(f"- {each.message}" for each in found))
    if found and not plots:
        show("", "To see them in plots, add --plots plots.html.")


def _show_summary(summary: dict[str, Any]) -> None:
    timed = summary["first"] is not None
    period = f"from {summary['first']} to {summary['last']}" if timed else "without times"
    spacing = f", usually {summary['spacing']} apart" if summary["spacing"] else ""
    show(f"{summary['source']}: {summary['rows']:,} rows {period}{spacing}.", "")
    texts = ("name", "unit", "first", "last", "spacing") if timed else ("name", "unit")
    rows = [
        [column[key] or "" for key in texts]
        + [f"{column['count']:,}"]
        + ["" if column[key] is None else f"{column[key]:.6g}" for key in ("lowest", "median", "highest")]
        for column in summary["columns"]
    ]
    header = [word.capitalize() for word in ("column", *texts[1:], "count", "lowest", "median", "highest")]
    show_table(header, rows, text_columns=len(texts))
