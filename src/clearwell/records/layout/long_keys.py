"""The columns that say what a row measured. Rows are merged only if nothing tells them apart."""

import re
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from clearwell.arrays import Ints
from clearwell.errors import ClearwellError
from clearwell.language import join_sentences, on_page, say
from clearwell.records import keywords
from clearwell.records.cells.sheet import CellType, RawColumn
from clearwell.records.column_names import words
from clearwell.records.context import Context
from clearwell.records.conventions import NO_COLUMN
from clearwell.records.keywords import name_matches
from clearwell.records.values.status_columns import StatusColumn
from clearwell.timeutils import DAY, HOUR, format_time

_SAMPLED_ROWS = 30_000  # in a longer table, keys are first sought in about this many
_MANY_ROWS = 0.2  # of all; where a column parts fewer, they may be second samples
_NEARLY_ALL = 0.9
_MIN_DAYS = 3  # to show that entries do not recur
_MAX_NUMBERED_PLACES = 12
_MAX_SAMPLES_A_DAY = 12  # a table with more times is a historian's
_LATEST_CLOCK_CHANGE = 3 * HOUR
_SERIAL = r"[-_/ ]*\d{4}[-\d_/.]*"  # a date or a running number within a sample's name
# Entries that give no place, test or kind: a second sample, or a machine's state.
_NO_KEY = (
    r"\b(?:dup|duplicate|rep|replicate|re-?(?:test|run|sample))\b|平行"
    r"|^(?:hand|open|closed|stop)$"
)


class _Parting(NamedTuple):
    """What a column does to the rows that share their time and keys."""

    column: RawColumn
    parted: Ints  # the time of each entry that it sets apart from a first one
    rows: int
    rarer: int  # rows without its commonest entry

    @property
    def is_habit(self) -> bool:
        """Whether it parts many rows, or its rarer entries mostly share their time with another."""
        return len(self.parted) >= _MANY_ROWS * self.rows or 2 * len(self.parted) > max(self.rarer, 2)

    @property
    def is_rule(self) -> bool:
        return len(self.parted) >= max(_NEARLY_ALL * self.rarer, 2)


def find_keys(
    columns: list[RawColumn], unit: RawColumn | None, times: Ints, context: Context, *, has_value: bool
) -> list[RawColumn]:
    """Those that were pointed out or are named so, and then each that tells rows of one time apart."""
    layout = context.layout
    told = [*layout.place, *layout.test] or (context.conventions.split_by or "").split("\n")
    order = told + sorted((c.name for c in columns), key=lambda name: name_matches(name, keywords.FACET))
    columns = sorted((_read_labels(column, times) for column in columns), key=_rank_readability)
    candidates = list(filter(_may_be_key, columns))
    keys = [column for column in columns if column.name in told]
    if has_value and not layout.test and not any(map(_is_tag, keys)):
        keys += _find_test(columns, keys, times, context)
    if NO_COLUMN not in layout.place:
        keys += _find_named_keys(columns, keys, has_value=has_value)
        for step in sorted({len(times) // _SAMPLED_ROWS or 1, 1}, reverse=True):
            while key := _find_next_key(
                candidates, [*keys, unit] if unit and keys else keys, times, step, context
            ):
                keys.append(key)
        if has_value:
            _check_days(candidates, keys, times, context)
    return sorted(keys, key=lambda key: order.index(key.name))


def _find_test(
    columns: list[RawColumn], keys: list[RawColumn], times: Ints, context: Context
) -> list[RawColumn]:
    """The column that is named as the test. With no place to look for, also one that only behaves so."""
    tag = next(filter(_is_tag, columns), None)
    if tag and not _holds_ids(tag, times):
        tests = (c for c in columns if _is_tag(c) and not (_holds_places(c) or _holds_ids(c, times)))
        is_sampling_point = "point" in words(tag.name).casefold() and _holds_places(tag)
        return [tag, *islice(tests, 1)] if is_sampling_point else [tag]
    if NO_COLUMN in context.layout.place:
        texts = [column for column in columns if _is_free_text(column) and not _is_named(column)]
        return [split.column for split in _list_splits(texts, keys, times, 1) if split.is_habit][:1]
    if tag:
        raise _ask(tag, context)
    return []


def _check_days(candidates: list[RawColumn], keys: list[RawColumn], times: Ints, context: Context) -> None:
    """Ask of a column that parts each day's samples, as places that are visited in turn do."""
    texts = [column for column in candidates if column.kind is CellType.TEXT and column not in keys]
    first = np.unique(times[:_SAMPLED_ROWS] if texts else times[:0])
    if (first % DAY).any() and len(first) <= _MAX_SAMPLES_A_DAY * len(np.unique(first // DAY)):
        for split in _list_splits(texts, keys, times // DAY * DAY, 1):
            if split.is_rule:
                raise _ask(split.column, context, split.parted[0])


def _ask(column: RawColumn, context: Context, differs_at: int | None = None) -> ClearwellError:
    if differs_at is None:
        sign = say('nearly every row has an entry of its own in "{column}".', column=column.name)
    else:
        sign = say(
            'the rows of {time} differ in "{column}".', time=format_time(differs_at), column=column.name
        )
    options = say(
        'If that column says what was measured, add --test "{column}", and if where, --place "{column}". '
        "If the rows are samples of one thing, add --place {none}.",
        column=column.name,
        none=NO_COLUMN,
    )
    advice = on_page(say("Say what that column holds, under “See the sheet”."), elsewhere=options)
    return context.ambiguity(join_sentences(sign, advice))


def _read_labels(column: RawColumn, times: Ints) -> RawColumn:
    """The column with its merged cells filled, and with only the place of a sample's name, as EFF-240113."""
    cells = column.cells
    names_samples = _holds_places(column) and not _is_tag(column)
    if names_samples and (re.search(r"\d{6}", column.sample[0]) or _holds_ids(column, times)):
        cells = cells.cast(pl.String).str.replace_all(_SERIAL, "")
    # Where most cells are blank, they are merged downwards. A blank statistic or fraction is just none.
    merged = 2 * cells.null_count() >= len(cells) and not name_matches(column.name, keywords.FACET)
    if merged and (column.holds_labels or _is_place(column) or name_matches(column.name, keywords.TAG)):
        cells = cells if cells[0] is None else cells.fill_null(strategy="forward")
    return column if cells is column.cells else replace(column, cells=cells)


def _rank_readability(column: RawColumn) -> tuple[bool, ...]:
    is_text = column.kind is CellType.TEXT
    linked = is_text and any("://" in cell for cell in column.sample[:1])
    return not is_text, linked, name_matches(column.name, keywords.CODED)


def _holds_places(column: RawColumn) -> bool:
    entries = set(column.sample) if column.kind is CellType.TEXT else set()
    return 2 * sum(bool(keywords.STREAM.search(words(entry))) for entry in entries) >= max(len(entries), 1)


def _holds_ids(column: RawColumn, times: Ints) -> bool:
    """Whether the entries are numbered, and each has its own time, as samples do and places do not."""
    serials = 2 * sum(bool(re.search(r"\d{3}|\d\D+\d", cell)) for cell in column.sample) > len(column.sample)
    coded = name_matches(column.name, keywords.CODED)
    if len(np.unique(times[:: len(times) // _SAMPLED_ROWS + 1] // DAY)) < _MIN_DAYS:
        return serials and coded and not _is_tag(column)
    if not (serials or (coded and not _is_tag(column))):
        return False
    pairs = pl.DataFrame({"time": times, "entry": column.cells}).head(_SAMPLED_ROWS).drop_nulls().unique()
    return 2 * pairs["entry"].n_unique() > pairs.height


def _is_tag(column: RawColumn) -> bool:
    return name_matches(column.name, keywords.TAG) and 2 * column.cells.null_count() < len(column.cells)


def _is_place(column: RawColumn) -> bool:
    return name_matches(column.name, keywords.SITE, keywords.BASIN)


def _find_named_keys(columns: list[RawColumn], keys: list[RawColumn], *, has_value: bool) -> list[RawColumn]:
    """Each place, statistic or fraction that tells measurements apart, though they share no time."""
    found = list(keys)
    sites = [c for c in columns if name_matches(c.name, keywords.SITE) and c.holds_labels]
    for site in sites:  # one column for each kind of place: not a site's name, its code and its address
        if site not in found and _divides(site, [key for key in found if key in sites or not _is_tag(key)]):
            found.append(site)
    for column in columns if has_value and keys else ():
        named = name_matches(column.name, keywords.FACET) or (_is_free_text(column) and _holds_places(column))
        if named and column not in found and _divides(column, found):
            found.append(column)
    return found[len(keys) :]


def _is_free_text(column: RawColumn) -> bool:
    """Whether a column is text, under a name that does not show it to be about something else."""
    aside = (keywords.REMARK, keywords.UNIT_HINT, keywords.ASIDE)
    return column.kind is CellType.TEXT and not name_matches(column.name, *aside)


def _may_be_key(column: RawColumn) -> bool:
    """Whether a column could give a place, a test or a kind of sample."""
    if isinstance(column, StatusColumn) or name_matches(column.name, keywords.REMARK):
        return False
    if column.kind is not CellType.NUMBER:
        return _is_free_text(column)
    if _is_place(column) or name_matches(column.name, keywords.DEPTH):
        return not name_matches(column.name, keywords.UNIT_HINT)
    if column.unit or name_matches(column.name, keywords.ASIDE):
        return False
    few = len(set(column.sample)) <= min(_MAX_NUMBERED_PLACES, len(column.sample) / _MIN_DAYS)
    whole = all(cell.isdecimal() and cell.strip("0") for cell in column.sample)  # places are numbered from 1
    return few and whole


def _list_entries(column: RawColumn, keys: list[RawColumn], **others: Ints) -> pl.LazyFrame:
    """Each row's keys and entry. A blank says nothing, unless it is a single result among statistics."""
    known = {str(k): key.cells for k, key in enumerate(keys)}
    frame = pl.LazyFrame({"entry": column.cells, **others} | known)
    return frame if name_matches(column.name, keywords.STATISTIC) else frame.drop_nulls("entry")


def _divides(column: RawColumn, keys: list[RawColumn]) -> bool:
    """Whether `column` has different entries among rows that agree in all the `keys`."""
    frame = _list_entries(column, keys).unique().collect()
    return frame.height > (frame.drop("entry").n_unique() if keys else 1)


def _find_next_key(
    candidates: list[RawColumn], keys: list[RawColumn], times: Ints, step: int, context: Context
) -> RawColumn | None:
    """The column that parts most of the rows that share a time. One that may or may not is a question."""
    splits = _list_splits(candidates, keys, times, step)
    for split in splits:
        if _is_named(split.column) or (split.is_habit and split.column.kind is CellType.TEXT):
            return split.column
    for split in splits if step == 1 else ():
        # Any reading may differ between two samples, and anything at all in the hour that the clock repeats.
        at_night = (split.parted % DAY > 0) & (split.parted % DAY <= _LATEST_CLOCK_CHANGE)
        if split.is_rule or (split.column.kind is CellType.TEXT and not at_night.all()):
            raise _ask(split.column, context, split.parted[0])
    return None


def _list_splits(
    candidates: list[RawColumn], keys: list[RawColumn], times: Ints, step: int
) -> list[_Parting]:
    """The candidates that part any rows and are no IDs, those that part the most first."""
    candidates = [column for column in candidates if column not in keys]
    if not candidates or (not keys and (times[1:] > times[:-1]).all()):
        return []
    if step == 1:  # few rows are left to part, if any, and few columns differ in them
        known = {str(k): key.cells for k, key in enumerate(keys)}
        groups = pl.DataFrame({"time": times} | known).hash_rows()
        if groups.n_unique() == len(groups):
            return []
        rows = groups.is_duplicated().arg_true().to_numpy().astype(np.int64)
        candidates = [c for c in candidates if _divides(c.select(rows), [RawColumn("", groups[rows], ())])]
    splits = [_split(column, keys, times, step) for column in candidates]
    splits = [s for s in splits if len(s.parted) and (_is_named(s.column) or not _holds_ids(s.column, times))]
    return sorted(splits, key=lambda split: (not _is_tag(split.column), -len(split.parted)))


def _is_named(column: RawColumn) -> bool:
    kinds = (
        keywords.SITE,
        keywords.BASIN,
        keywords.DEPTH,
        keywords.TAG,
        keywords.FACET,
        keywords.SAMPLE_TYPE,
    )
    return _holds_places(column) or name_matches(column.name, *kinds)


def _split(column: RawColumn, keys: list[RawColumn], times: Ints, step: int) -> _Parting:
    """With a `step`, one in that many times is looked at, with all its rows."""
    series = pl.struct(pl.lit(0), *map(str, range(len(keys)))).hash().alias("series")
    entry = pl.col("entry").cast(pl.String).str.strip_chars().str.to_lowercase().fill_null("")
    rows = _list_entries(column, keys, time=times).filter(pl.col("time").hash() % step == 0)
    rows = rows.select("time", series, entry).unique(maintain_order=True)
    entries = rows.filter(~pl.col("entry").str.contains(_NO_KEY)).collect()
    parted = entries.filter(~pl.struct("time", "series").is_first_distinct())["time"].to_numpy()
    commonest = entries.group_by("series", "entry").len().group_by("series").agg(pl.max("len"))
    return _Parting(column, parted, entries.height, entries.height - int(commonest["len"].sum()))
