"""`clearwell inspect`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from clearwell.cli.console import show, show_json, show_table, tell
from clearwell.cli.options import Every, Files, Json, LanguageOption, ReadOptions
from clearwell.cli.outputs import check_csv_output, check_page_output
from clearwell.errors import ClearwellError


def inspect(
    files: Files,
    *,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the tidy table here.")] = None,
    plots: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="Write a page of plots, with the findings marked."),
    ] = None,
    left_out: Annotated[
        Path | None,
        typer.Option(metavar="FILE.csv", help="List each cell that was left out, with its address and why."),
    ] = None,
    every: Every = None,
    target: Annotated[
        str | None, typer.Option(metavar="COL", help="Also check this column as a sensor's target.")
    ] = None,
    language: LanguageOption = "en",
    as_json: Json = False,
    reading: ReadOptions,
) -> None:
    """Show what the files hold, how they were read, and what in them would mislead a model."""
    from clearwell.files import replacing, write_file
    from clearwell.language import speaking
    from clearwell.records import findings, summarize, write_csv
    from clearwell.report.omissions import count_cells, list_cells, summarize_cells

    for path in filter(None, (out, left_out)):
        check_csv_output(path, files)
    if out and left_out and out.resolve() == left_out.resolve():
        raise ClearwellError(f"--out and --left-out both name {out}. Give them two files.")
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
    if left_out:
        cells = list_cells(table.account)
        with replacing(left_out) as stream:
            write_csv(cells, stream)
        tell(f"Listed the cells in {left_out}: {len(cells):,} in all.")
    if plots:
        from clearwell.report.inspection import inspection_page

        with speaking(language):
            write_file(plots, inspection_page(table, found).encode())
        tell(f"Wrote the plots to {plots}.")
    summary = summarize(shown)
    if as_json:
        listed = [{"kind": each.kind, "columns": each.columns, "message": each.message} for each in found]
        show_json(
            summary | {"cells": count_cells(table.account), "decisions": table.decisions, "findings": listed}
        )
        return
    _show_summary(summary)
    advice = " To list them, add --left-out cells.csv." if table.account.omissions and not left_out else ""
    show("", summarize_cells(table.account) + advice)
    messages = {each.message for each in found}
    show("", "Decisions:", *(f"- {decision}" for decision in table.decisions if decision not in messages))
    show("", "Findings:" if found else "Findings: none.", *(f"- {each.message}" for each in found))
    if any(each.columns for each in found) and not plots:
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
