"""The wizard's third step: each column's tag, kind and result time, and storing the files in the record."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from fastapi.responses import Response
from starlette.datastructures import FormData

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.record.changes import undo_steps
from clearwell.live.record.merging import Sender
from clearwell.live.record.record import Record
from clearwell.live.record.tags import Kind, Tag
from clearwell.live.record.times import have_same_clocks
from clearwell.live.web.building.draft import Draft
from clearwell.live.web.building.steps import ThisDraft, go_to, make_router, needing_data
from clearwell.live.web.building.to_record import (
    Effect,
    Placement,
    place_columns,
    preview,
    store,
    suggest_timing,
)
from clearwell.live.web.context import AppState, Engineer, Text, ThisApp, ThisForm
from clearwell.messages import list_names
from clearwell.timeutils import format_duration, parse_duration

router = make_router()

_KINDS = [kind for kind in Kind if kind is not Kind.CALCULATED]
_TELLING = 200  # readings, which show a tag's pace
_OMIT = "omit"  # in place of a tag, for a column that is not to be stored


@router.get("/{id}/tags")
def tags_page(app: ThisApp, draft: ThisDraft) -> Response:
    with draft.lock:
        return _page(app, draft, FormData())


@router.post("/{id}/tags")
def save(app: ThisApp, draft: ThisDraft, person: Engineer, form: ThisForm) -> Response:
    """Nothing is stored that would replace more values than the page has shown."""
    with draft.lock:
        if form.get("files", "") != _identify_files(draft):  # a second click, or another window
            return go_to(draft, "tags" if draft.awaits_tags else "choices")
        try:
            placements = [each for each in _place(app, draft, form) if not _is_omitted(each, form)]
            used = [tag for tag in app.record.tags if str(tag.id) in form.getlist("use")]
            confirmed = [_confirm(tag, f"tag {tag.id}", form) for tag in used]
            confirmed += [_confirm(each.joins, each.column.name, form) for each in placements if each.joins]
            placements = [
                replace(each, new=_confirm(each.new, each.column.name, form)) for each in placements
            ]
            _check_placements(placements, used)
            for name, effect in _preview(app, draft, placements).items():
                if effect.replaced and form.get(f"replaces {name}") != str(effect.replaced):
                    raise ClearwellError(
                        say(
                            '"{name}" would replace stored values. Look at them below, and save again.',
                            name=name,
                        )
                    )
        except ClearwellError as error:
            return _page(app, draft, form, 422, str(error))
        with app.service.editing(Sender(person.name, by_hand=True)) as edit:
            for tag in (tag for tag in confirmed if tag.confirmed):
                edit.save_tag(
                    replace(edit.tags[tag.id], kind=tag.kind, result_time=tag.result_time, confirmed=True)
                )
        if edit.steps:
            draft.keep_candidates()
        draft.use_tags([*(tag.id for tag in used), *(each.joins.id for each in placements if each.joins)])
        if draft.files:
            _store_files(app, draft, placements)
    return go_to(draft, "choices")


@router.post("/{id}/take-back")
def take_back(app: ThisApp, draft: ThisDraft, person: Engineer, stored: Text) -> Response:
    """As if the files had never come, so that they can be read in another way and stored again."""
    with draft.lock:
        if files := next((each for each in draft.stored if each.id == stored), None):
            with app.service.editing(Sender(person.name, by_hand=True)) as edit:
                edit.undoes = files.change
                undo_steps(edit, files.steps, by_hand=True)
            draft.note_taken_back(files)
    return go_to(draft, "files")


def _store_files(app: AppState, draft: Draft, placements: Sequence[Placement]) -> None:
    """As a file's values and not a person's, so that Changes holds only what they replace."""
    table = draft.read_data().whole
    with app.service.editing(_name_sender(app, draft)) as edit:
        tags, steps = store(edit, placements)
    draft.note_stored(table, tags, steps, edit)


def _place(app: AppState, draft: Draft, form: FormData) -> list[Placement]:
    """As Clearwell would, but for what the form says."""
    if not draft.files:
        return []
    table = draft.read_data().whole
    files = [(file.path.name, file.contents.columns) for file in draft.files.values() if file.contents]
    with draft.record.trying(_name_sender(app, draft)) as trial:
        placements = place_columns(trial, table, files, {link.id for link in draft.links.values()})

    def follow(placement: Placement) -> Placement:
        if not (chosen := form.get(f"goes {placement.column.name}")):
            return placement
        return replace(
            placement, joins=next((tag for tag in placement.offers if str(tag.id) == chosen), None)
        )

    return list(map(follow, placements))


def _is_omitted(placement: Placement, form: FormData) -> bool:
    return form.get(f"goes {placement.column.name}") == _OMIT


def _preview(app: AppState, draft: Draft, placements: Sequence[Placement]) -> Mapping[str, Effect]:
    if not placements:
        return {}
    with draft.record.trying(_name_sender(app, draft)) as trial:
        return preview(trial, placements)


def _check_placements(placements: Sequence[Placement], used: Sequence[Tag]) -> None:
    if not (placements or used):
        raise ClearwellError(say("Store at least one column, or tick one of the plant's tags."))
    joining: dict[int, list[str]] = {}
    for each in placements:
        if each.joins:
            joining.setdefault(each.joins.id, []).append(each.column.name)
    for names in joining.values():
        if len(names) > 1:
            raise ClearwellError(
                say("{names} go to one tag. Give one of them a tag of its own.", names=list_names(names))
            )


def _confirm(tag: Tag, row: str, form: FormData) -> Tag:
    """With the kind and result time in that row of the form, if the row asked for them."""
    kind, text = form.get(f"kind {row}"), str(form.get(f"takes {row}", "")).strip()
    if tag.confirmed or tag.formula or kind not in _KINDS:
        return tag
    is_none = text in ("", "0")
    wait = 0 if is_none else parse_duration(text, say("The time that a result of {tag} takes", tag=tag.label))
    return replace(tag, kind=Kind(str(kind)), result_time=wait, confirmed=True)


def _suggest(record: Record, tag: Tag) -> tuple[Kind, int]:
    """What a person or a sensor has said of the tag, or else what its name and readings suggest."""
    if tag.confirmed or tag.uses or tag.formula or not tag.id:
        return tag.kind, tag.result_time
    return suggest_timing(record.read_newest(tag, _TELLING).to_column(tag.name, tag.unit))


def _identify_files(draft: Draft) -> str:
    return " ".join(draft.files)


def _name_sender(app: AppState, draft: Draft) -> Sender:
    assert app.person
    return Sender(
        say("{file}, added by {person}", file=draft.read_data().whole.source, person=app.person.name)
    )


@needing_data
def _page(app: AppState, draft: Draft, form: FormData, status: int = 200, error: str = "") -> Response:
    placements = _place(app, draft, form)
    zones = {tag.timezone for tag in app.record.tags}
    fed = {each.joins.id for each in placements if each.joins}
    others = [t for t in app.record.tags if t.id not in fed and have_same_clocks(t.timezone, draft.timezone)]

    def fill_in(tag: Tag, row: str) -> tuple[object, object]:
        kind, wait = _suggest(app.record, tag)
        return form.get(f"kind {row}", kind), form.get(f"takes {row}", format_duration(wait) if wait else "")

    return app.page(
        "building/tags.html",
        status,
        draft=draft,
        error=error,
        files=_identify_files(draft),
        placements=placements,
        omitted=[each.column.name for each in placements if _is_omitted(each, form)],
        effects=_preview(app, draft, [each for each in placements if not _is_omitted(each, form)]),
        other_zones=sorted(zone for zone in zones if not have_same_clocks(zone, draft.timezone)),
        others=others,
        kept=[link.id for link in draft.links.values() if link.id in fed],
        used=form.getlist("use") if form else [str(link.id) for link in draft.links.values()],
        kinds=_KINDS,
        fill_in=fill_in,
    )
