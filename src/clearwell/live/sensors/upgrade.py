"""From schema 2, in which each sensor and the permit kept copies of the readings, to one record."""

import json
import logging
import sqlite3
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from clearwell.arrays import Bools
from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.record.changes import store_change
from clearwell.live.record.edit import Edit, Step, are_early, as_tag_holds
from clearwell.live.record.merging import Sender, name_file, overrule
from clearwell.live.record.messages import Scope, receive
from clearwell.live.record.new_tags import (
    ROUNDING,
    choose_tag,
    contradict,
    count_agreement,
    describe_tag,
    run_side_by_side,
)
from clearwell.live.record.regroup import add_copy
from clearwell.live.record.rows import (
    NO_ROWS,
    Mark,
    Rows,
    are_blank,
    are_marked,
    convert_rows,
    find_slots,
    have_same_values,
    join_rows,
    keep_results,
    keep_standing,
    look_up_slots,
    make_rows,
    place_rows,
    to_reported,
    with_mark,
)
from clearwell.live.record.tags import Bound, Match, OtherName, Tag, Tags, Use
from clearwell.live.sensors.links import guess_tag, link_sensor, recall_rows, supply_bounds
from clearwell.live.sensors.restore import open_model, parse_checkpoint
from clearwell.live.sensors.state import RunnerState
from clearwell.live.sensors.writer import write_checkpoint
from clearwell.records import Flag, Reported, local_zone
from clearwell.records.column_names import split_unit
from clearwell.sensor import Sensor
from clearwell.sensor.alarm_rule import Side
from clearwell.timeutils import DAY, SECOND

_VERSION = 1  # of the record, once it is made
_EARLIER = Sender(say("Release 0.2"), by_hand=True)

log = logging.getLogger(__name__)


@dataclass
class _OldSensor:
    id: int
    name: str
    state: RunnerState | None = None
    model: Sensor | None = None  # that of its checkpoint or, if that is damaged, as it was put live
    timezone: str = ""
    signals: dict[int, Match] = field(default_factory=dict)

    @property
    def sender(self) -> Sender:
        return Sender(say("Stored with {sensor}", sensor=self.name))


def gather_copies(db: sqlite3.Connection) -> None:
    """Copies that agree become one tag. Where they then differ, both values are kept."""
    edit = Edit(db, Tags(), Sender("Clearwell"), time.time(), _VERSION)
    query = "SELECT id, name FROM sensors WHERE id IN (SELECT sensor FROM signals) ORDER BY NOT running, id"
    sensors = [_open_sensor(db, *row) for row in db.execute(query).fetchall()]
    timezone = next((each.model.conventions.timezone for each in sensors if each.model), local_zone())
    for sensor in sensors:
        sensor.timezone = sensor.model.conventions.timezone if sensor.model else timezone
        _move_signals(edit, sensor)
    _move_uploads(edit, timezone)
    signals = {id: match for sensor in sensors for id, match in sensor.signals.items()}
    _move_changes(edit, signals)
    _move_bounds(edit, sensors)
    for sensor in sensors:
        _move_parked(edit, sensor)
        _move_checkpoint(edit, sensor)
    db.execute("INSERT OR IGNORE INTO watched_files SELECT source, path, '' FROM files")


CONVERSIONS = {3: gather_copies}


def _open_sensor(db: sqlite3.Connection, id: int, name: str) -> _OldSensor:
    sensor = _OldSensor(id, name)
    with suppress(ClearwellError):  # it stays damaged, and says so when it is started
        row = db.execute("SELECT event, steps, content FROM checkpoints WHERE sensor = ?", [id]).fetchone()
        sensor.state, _ = parse_checkpoint(row, name, 0)
        sensor.model = sensor.state.sensor
    query = "SELECT content FROM models WHERE sensor = ? ORDER BY number DESC LIMIT 1"
    if not sensor.model and (row := db.execute(query, [id]).fetchone()):
        with suppress(ClearwellError):
            sensor.model, _ = open_model(lambda: Sensor.from_bytes(row[0]))
    return sensor


def _convert_rows(found: list[Any], timezone: str, *, daily: bool) -> Rows:
    """From a time on the plant's clock, a value, a flag and the pass of an hour that came twice."""
    if not found:
        return NO_ROWS
    times, values, flags, passes = (np.array(cells) for cells in zip(*found, strict=True))
    values = np.where(flags == Flag.NOT_DETECTED, np.nan, values.astype(float) * (1 + (flags == Flag.BELOW)))
    # A running signal's date was stored a microsecond into its step, which may begin the day before.
    summaries = times % SECOND == 1
    times = np.where(summaries, -(-(times - 1) // DAY) * DAY, times)
    dated = summaries | (daily & (times % DAY == 0))
    return place_rows(make_rows(times, values, flags, dated * Mark.DATED.value), timezone, passes == 1)


def _move_signals(edit: Edit, sensor: _OldSensor) -> None:
    model = sensor.model
    in_use = {signal.name: signal for signal in model.task.signals} if model else {}
    query = (
        "SELECT id, name, unit, daily, is_target, aliases, polled FROM signals WHERE sensor = ? ORDER BY id"
    )
    for id, name, unit, daily, is_target, aliases, polled in edit.db.execute(query, [sensor.id]).fetchall():
        guess = describe_tag(name, unit or "", sensor.timezone, sensor.name, daily=bool(daily))
        others = [
            OtherName(other, split_unit(other)[1]) for other in json.loads(aliases or "[]") if other != name
        ]
        guess, recalled = replace(guess, other_names=tuple(others)), NO_ROWS
        if model and name in in_use:
            guess = guess_tag(in_use[name], model, sensor.name)
            guess, recalled = replace(guess, unit=guess.unit or unit or ""), recall_rows(model, in_use[name])
        rows = _read_signal(edit, sensor, id, name, daily=guess.daily)
        known = join_rows(keep_standing(rows), recalled[~np.isin(find_slots(recalled), find_slots(rows))])
        taken = {match.tag.id for match in sensor.signals.values()}
        tag = choose_tag(
            edit, guess, to_reported(known, sensor.timezone), taken | _list_rivals(edit, guess, rows)
        )
        use = Use(sensor.name, name, guess.unit, bool(is_target), active=name in in_use or not model)
        tag = edit.save_tag(replace(tag, unit=tag.unit or guess.unit, uses=(*tag.uses, use)))
        match = sensor.signals[id] = Match(tag, guess.unit)
        rows = convert_rows(rows, match.conversion)
        if model and name in in_use and in_use[name].ahead:
            rows = with_mark(rows, Mark.PLAN, are_early(tag, rows, edit.now))
        _add_rows(edit, tag, rows)
        edit.db.execute("UPDATE tags SET polled = coalesce(?, polled) WHERE id = ?", [polled, tag.id])
    if model:
        chosen = {use.signal: tag.id for tag in edit.tags for use in tag.uses if use.sensor == sensor.name}
        link_sensor(edit, sensor.name, model, chosen)


def _list_rivals(edit: Edit, guess: Tag, rows: Rows) -> set[int]:
    """The tags whose readings these contradict. Two trains may have run on copies of one model file."""
    rivals = set()
    for tag, _ in (match for name in guess.names for match in edit.tags.list_namesakes(name)):
        ours = convert_rows(keep_results(rows), Match(tag, guess.unit).conversion)
        copies = [to_reported(each, tag.timezone) for each in (ours, keep_results(edit.read(tag)))]
        shared, agreeing = count_agreement(*copies)
        if contradict(*copies) or (shared > 1 and not agreeing):
            rivals.add(tag.id)
    return rivals


def _add_rows(edit: Edit, tag: Tag, rows: Rows) -> None:
    """Dates come first, so that the same sample with its time of day is known for one."""
    rows = as_tag_holds(tag, rows)
    dated = are_marked(rows, Mark.DATED)
    for part in (rows[dated], rows[~dated]):
        add_copy(edit, tag, part)


def _are_rounded_copies(rows: Rows, others: Rows) -> Bools:
    """Which of `rows` nearly agree with the value that the sorted `others` have in their slot."""
    if not len(others):
        return np.zeros(len(rows), bool)
    found, is_there = look_up_slots(others, find_slots(rows))
    fits = is_there & (found["flag"] == rows["flag"])
    return np.asarray(fits & np.isclose(rows["number"], found["number"], ROUNDING, 0))


def _read_signal(edit: Edit, sensor: _OldSensor, id: int, name: str, *, daily: bool) -> Rows:
    """A value that a watched file gave stays that file's, also where someone has overruled it."""
    query = """SELECT time, iif(fold ISNULL, r.value, h.value), coalesce(h.flag, r.flag), fold
               FROM readings AS r LEFT JOIN repeated_hour AS h USING (signal, time) WHERE signal = ?"""
    rows = join_rows(_convert_rows(edit.db.execute(query, [id]).fetchall(), sensor.timezone, daily=daily))
    rows["sender"] = edit.enrol(sensor.sender)
    rows["marks"][are_blank(rows)] |= np.uint8(Mark.OVERRULED)
    query = "SELECT time, value, flag, 0 FROM file_readings WHERE sensor = ? AND signal = ? AND file = ?"
    overruled = []
    for file, path in edit.db.execute("SELECT id, path FROM files WHERE sensor = ?", [sensor.id]).fetchall():
        told = _convert_rows(
            edit.db.execute(query, [sensor.id, name, file]).fetchall(), sensor.timezone, daily=daily
        )
        told = told[np.isin(find_slots(told), find_slots(rows))]
        places = find_slots(rows).searchsorted(find_slots(told))
        stands = have_same_values(rows[places], told)
        rows["sender"][places[stands]] = edit.enrol(name_file(Path(path)))
        overruled.append(overrule(told[~stands], _EARLIER, edit.enrol(_EARLIER)))
    return join_rows(rows, *overruled)


def _move_uploads(edit: Edit, timezone: str) -> None:
    query = "SELECT time, value, flag, 0 FROM permit_results WHERE permit_column = ? ORDER BY time"
    for id, name, unit in edit.db.execute("SELECT id, name, unit FROM permit_columns").fetchall():
        found = edit.db.execute(query, [id]).fetchall()
        midnights = sum(row[0] % DAY == 0 for row in found)
        rows = _convert_rows(found, timezone, daily=(daily := 2 * midnights > len(found)))
        rows["sender"] = edit.enrol(Sender(say("An uploaded file")))
        guess = describe_tag(name, unit, timezone, "uploaded", daily=daily)
        taken = {tag.id for tag in edit.tags if tag.origin == guess.origin}
        tag = choose_tag(edit, guess, to_reported(rows, timezone), taken, _were_merged)
        tag = edit.save_tag(replace(tag, unit=tag.unit or guess.unit))
        rows = as_tag_holds(tag, convert_rows(rows, Match(tag, guess.unit).conversion))
        # The permit counted the sensor's copy, and not both.
        copies = _are_rounded_copies(rows, keep_results(edit.read(tag)))
        _add_rows(edit, tag, rows[~copies])


def _were_merged(uploaded: Reported, stored: Reported) -> bool:
    """Whether the permit took them for one measurement."""
    return not (contradict(uploaded, stored) or run_side_by_side(uploaded, stored))


def _move_changes(edit: Edit, signals: dict[int, Match]) -> None:
    """A value that a person withdrew or corrected in one copy does not come back from another."""
    query = """SELECT change, undoes, signal, v.time, old_value, old_flag, new_value, new_flag,
                   EXISTS (SELECT 1 FROM readings AS r WHERE (r.signal, r.time, r.flag) =
                           (v.signal, v.time, new_flag) AND r.value IS new_value)  -- it still stands
               FROM changed_readings AS v JOIN changes ON id = change ORDER BY change, signal, v.time"""
    grouped = defaultdict(list)
    for change, undoes, signal, *cells in edit.db.execute(query).fetchall():
        grouped[change, undoes, signal].append(cells)
    done = set()
    for (change, undoes, signal), cells in grouped.items():
        match = signals[signal]
        tag = edit.tags[match.tag.id]
        old, new = (
            as_tag_holds(
                tag, convert_rows(_convert_rows(found, tag.timezone, daily=tag.daily), match.conversion)
            )
            for found in ([(*each[:3], 0) for each in cells], [(each[0], *each[3:5], 0) for each in cells])
        )
        old["sender"] = new["sender"] = edit.enrol(_EARLIER)
        withdrawn = old[np.array([each[5] for each in cells], bool) & (undoes is None)]
        withdrawn = join_rows(withdrawn[~are_blank(withdrawn)])
        standing = keep_standing(edit.read_slots(tag, find_slots(withdrawn)))
        rounded = _are_rounded_copies(standing, withdrawn) & ~_are_rounded_copies(standing, join_rows(new))
        edit.withdraw(tag, join_rows(withdrawn, standing[rounded]))
        add_copy(edit, tag, overrule(withdrawn, _EARLIER, edit.enrol(_EARLIER)))
        if (change, tag.id) not in done:  # an entry went to each sensor's copy
            done.add((change, tag.id))
            new["marks"][are_blank(new)] |= np.uint8(Mark.OVERRULED)
            store_change(edit.db, [Step(tag.id, join_rows(old[~are_blank(old)]), join_rows(new))], change)


def _move_bounds(edit: Edit, sensors: list[_OldSensor]) -> None:
    """Once a person has set one for any sensor of a tag, the strictest that its sensors had stands."""
    by_hand: set[tuple[int, Side]] = set()
    in_force: list[tuple[int, Bound]] = []
    for sensor in sensors:
        if sensor.model:
            supply_bounds(edit, sensor.name, sensor.model)
        query = "SELECT side, bound FROM page_bounds WHERE sensor = ?"
        set_on_page = {Side(side): value for side, value in edit.db.execute(query, [sensor.id])}
        for match in edit.tags.of_sensor(sensor.name).values():
            if any(use.target for use in match.tag.uses if use.sensor == sensor.name):
                bounds = {each.side: each.value for each in match.tag.bounds if each.sensor == sensor.name}
                for side, value in set_on_page.items():
                    bounds[side] = None if value is None else match.conversion.apply(value)
                    by_hand.add((match.tag.id, side))
                in_force += [(match.tag.id, Bound(side, value)) for side, value in bounds.items()]
    for id, bound in in_force:
        if (id, bound.side) in by_hand:
            edit.save_tag(replace(edit.tags[id], bounds=edit.tags[id].with_stricter_bound(bound)))


def _move_parked(edit: Edit, sensor: _OldSensor) -> None:
    """The messages that waited for a damaged sensor."""
    query = "SELECT content, old FROM parked WHERE sensor = ? ORDER BY id"
    for content, old in edit.db.execute(query, [sensor.id]).fetchall():
        sent = Edit(edit.db, edit.tags, replace(sensor.sender, old=bool(old)), edit.now, _VERSION)
        try:
            receive(sent, json.loads(content), Scope(sensor.name, sensor.timezone))
        except ClearwellError as error:
            sent.faults.append(str(error))
        for fault in sent.faults:
            log.warning("%s: a value that waited for it is refused. %s", sensor.name, fault)


def _move_checkpoint(edit: Edit, sensor: _OldSensor) -> None:
    """The events after it are all in the record, with which it will catch up."""
    # Schema 1 had no revisions, so its events say nothing of them.
    query = """SELECT 1 FROM events JOIN sensors ON id = sensor
               WHERE sensor = ? AND number > applied AND instr(content, '"revises":true')"""
    is_behind = edit.db.execute(query, [sensor.id]).fetchone()
    edit.db.execute("UPDATE sensors SET applied = ? WHERE id = ?", [0 if is_behind else _VERSION, sensor.id])
    if sensor.state:
        state = replace(sensor.state, cursor=0, links=edit.tags.list_links(sensor.name))
        write_checkpoint(edit.db, sensor.id, state, state.sensor.to_bytes())
