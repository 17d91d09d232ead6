"""The wizard's second step: looking at the data, and leaving out what is bad."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import Query
from fastapi.responses import JSONResponse, Response

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.record.times import parse_range
from clearwell.live.web.building.steps import ThisDraft, go_to, make_router, needing_data
from clearwell.live.web.context import Text, ThisApp
from clearwell.live.web.series import MAX_CHART_ROWS, column_to_points
from clearwell.records import Column, Exclusion, Finding, Renaming
from clearwell.records.calculation.columns import find_formula
from clearwell.timeutils import format_time

router = make_router()

_KINDS = {
    "unread": say("Results that were not read"),
    "empty": say("Empty columns"),
    "constant": say("Columns that never change"),
    "dead": say("Zeros that probably mean missing"),
    "frozen": say("Frozen readings"),
    "impossible": say("Impossible values"),
    "spikes": say("Spikes"),
    "step": say("Sudden changes of level"),
    "copied": say("Copied values"),
    "swapped": say("Swapped columns"),
    "calculated": say("Calculated values"),
}


@router.get("/{id}/data")
@needing_data
def data_page(app: ThisApp, draft: ThisDraft) -> Response:
    data = draft.read_data()
    return app.page(
        "building/data.html",
        draft=draft,
        table=data.table,
        measured=[column.name for column in data.table.columns if not find_formula(data.table, column)],
        columns=[column.present() for column in data.table.columns],
        groups=_group(data.findings),
        max_rows=MAX_CHART_ROWS,
    )


@router.get("/{id}/data.json")
def chart(
    draft: ThisDraft, column: Annotated[list[str], Query()], since: str = "", until: str = ""
) -> Response:
    table, span = draft.read_data().whole, parse_range(since, until, draft.timezone)
    columns = [table.column(name) for name in column[:MAX_CHART_ROWS]]
    return JSONResponse([_plot(each, *span, draft.amendments.exclude) for each in columns])


@router.post("/{id}/exclude")
def leave_out(
    draft: ThisDraft, since: Text = "", until: Text = "", column: Text = "", reason: Text = ""
) -> Response:
    if not (since and until):
        raise ClearwellError(say("Say when the period begins and ends."))
    first, last = parse_range(since, until, draft.timezone)
    if last < first:
        raise ClearwellError(say("The period ends before it begins."))
    with draft.lock:
        name = draft.read_data().whole.column(column).name if column else ""
        exclusion = Exclusion(first, last, name, reason.strip())
        draft.amend([*draft.amendments.exclude, exclusion], draft.amendments.same)
    return go_to(draft, "data")


@router.post("/{id}/same")
def join_columns(draft: ThisDraft, old: Text, new: Text) -> Response:
    if old == new:
        raise ClearwellError(say("Choose two different columns to join."))
    with draft.lock:
        if not draft.files:
            raise ClearwellError(say("These columns are in the plant's record. Join their tags under Tags."))
        draft.amend(draft.amendments.exclude, [*draft.amendments.same, Renaming(old, new)])
    return go_to(draft, "data")


@router.post("/{id}/revert")
def revert(draft: ThisDraft, amendment: Text) -> Response:
    with draft.lock:
        exclusions = [each for each in draft.amendments.exclude if str(each) != amendment]
        renamings = [each for each in draft.amendments.same if str(each) != amendment]
        draft.amend(exclusions, renamings)
    return go_to(draft, "data")


def _group(findings: Sequence[Finding]) -> dict[str, list[Finding]]:
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(_KINDS.get(finding.kind, say("Other findings")), []).append(finding)
    return groups


def _plot(column: Column, first: int, last: int, exclusions: Sequence[Exclusion]) -> dict[str, Any]:
    shown = column.select((column.times >= first) & (column.times <= last))
    own = [each for each in exclusions if each.column in ("", column.name)]
    return {
        "name": column.name,
        "daily": column.date_only,
        "points": column_to_points(shown),
        "shaded": [[format_time(each.first), format_time(each.last)] for each in own],
    }
