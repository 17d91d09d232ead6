"""The wizard's fourth step: what to predict, and starting the fits."""

from fastapi.responses import Response

from clearwell.errors import ClearwellError
from clearwell.language import join_sentences
from clearwell.live.record.tags import Match
from clearwell.live.sensors.links import find_bounds
from clearwell.live.web.building.choices import Choices, Offer, Order, format_bound
from clearwell.live.web.building.draft import Draft
from clearwell.live.web.building.fitting import Candidate
from clearwell.live.web.building.from_record import find_result_time
from clearwell.live.web.building.steps import ThisDraft, go_to, make_router, needing_data
from clearwell.live.web.context import AppState, ThisApp, ThisForm
from clearwell.records import Table
from clearwell.sensor.alarm_rule import Side
from clearwell.sensor.ensemble.registry import MODELS

router = make_router()


@router.get("/{id}/choices")
def choices_page(app: ThisApp, draft: ThisDraft) -> Response:
    if draft.awaits_tags:
        return go_to(draft, "tags")
    return _page(app, draft, error=join_sentences(*dict.fromkeys(each.error for each in draft.candidates)))


@router.post("/{id}/choices")
def build(app: ThisApp, draft: ThisDraft, form: ThisForm) -> Response:
    """A sensor whose choices and readings are as before is not built again."""
    try:
        with draft.lock:
            if draft.awaits_tags:
                return go_to(draft, "tags")
            table = draft.read_data(afresh=True).table
            draft.choices = Choices.from_form(form, table)
            earlier = draft.predecessor.sensor if draft.predecessor else None
            orders = draft.choices.list_orders(_list_offers(draft, table), earlier)
            draft.keep_candidates(
                [_find_built(draft, each) or Candidate.begin(table, each) for each in orders]
            )
    except ClearwellError as error:
        return _page(app, draft, 422, str(error))
    return go_to(draft, "review")


@router.post("/{id}/cancel")
def cancel(draft: ThisDraft) -> Response:
    with draft.lock:
        draft.keep_candidates([each for each in draft.candidates if each.sensor])
    return go_to(draft, "choices")


def _find_built(draft: Draft, order: Order) -> Candidate | None:
    return next((each for each in draft.candidates if each.order == order and not each.error), None)


def _list_offers(draft: Draft, table: Table) -> dict[str, Offer]:
    offers, names = {}, set(table.names)
    for name, tag in draft.tags.items():
        if name in names:
            bounds = find_bounds(Match(tag, draft.links[name].unit))
            result_time = find_result_time(draft.record.tags, tag)
            offers[name] = Offer(
                tag, result_time, dict(zip(Side, bounds, strict=True)), draft.record.find_written(tag)
            )
    return offers


@needing_data
def _page(app: AppState, draft: Draft, status: int = 200, error: str = "") -> Response:
    return app.page(
        "building/choices.html",
        status,
        draft=draft,
        error=error,
        chosen=draft.choices,
        offers=_list_offers(draft, draft.read_data().table),
        format_bound=format_bound,
        models=dict.fromkeys([*MODELS, draft.choices.model]),
    )
