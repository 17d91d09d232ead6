"""What a spreadsheet does to typed dates: it drops the last zero of 1.20, and swaps day and month."""

import re

import numpy as np
import polars as pl

from clearwell.arrays import Bools, Floats, Ints
from clearwell.language import join_sentences, say
from clearwell.messages import format_whole
from clearwell.records.context import Context
from clearwell.records.timestamps.date_order import (
    MAX_OUT_OF_ORDER,
    ROUGH_MONTH,
    ROUGH_YEAR,
    count_against_trend,
    day_numbers,
    split_days,
    total_jump_days,
)

_POINTED = r"^\s*([1-9]\d?|0[1-9]|(?:19|20)\d\d)\.(\d\d?)\s*$"
_CLOSE = 8  # days; between rows that are further apart, 1.1 and 1.10 both fit
_MIN_SWAPS, _MANY_SWAPS = 2, 6
_MAX_JUMPS_LEFT = 0.4  # of the jumps as read, where only the order of the rows shows a swap
# Where exactly the dates that could not be swapped are left as text, the order need only be no worse.
_MAX_JUMPS_LEFT_BESIDE_TEXT = 1.5


def restore_trailing_zeros(cells: pl.Series, context: Context) -> pl.Series:
    """Dates typed as 1.20 and 2024.10, and saved as 1.2 and 2024.1, as 1/20 and 2024/10. Others stay."""
    if not any(re.search(_POINTED, cell) for cell in cells.head(100).cast(pl.String) if cell):
        return cells
    texts = cells.cast(pl.String)
    rows = texts.str.contains(_POINTED).arg_true()
    if 2 * len(rows) <= texts.count():
        return cells
    before, after = texts.gather(rows).str.extract_groups(_POINTED).struct.unnest()
    if after.str.starts_with("0").any():  # every date was typed with two digits
        after = after.str.pad_end(2, "0")
    elif not after.str.ends_with("0").any():
        after = pl.Series(_with_zeros(before.cast(int).to_numpy(), after.cast(int).to_numpy(), context))
    return texts.clone().scatter(rows, before + "/" + after.cast(pl.String))


def _with_zeros(before: Ints, after: Ints, context: Context) -> Ints:
    """What stood after each point, as the order of the rows shows it."""
    day_first = context.conventions.day_first if context.day_first is None else context.day_first
    years = before.max() > 31  # whether years stand before the point
    months = before.max() > 12 or (bool(day_first) and after.max() <= 12)  # whether months stand after it
    largest = 12 if months else 31
    with_zero = np.where(10 * after <= largest, 10 * after, after)
    doubtful = np.flatnonzero(after != with_zero)
    if not len(doubtful):
        return after
    options = np.column_stack([after, with_zero])
    if years:
        days = ROUGH_YEAR * before[:, None] + ROUGH_MONTH * options
    elif months:
        days = before[:, None] + ROUGH_MONTH * options
    else:
        days = ROUGH_MONTH * before[:, None] + options
    steps = days[1:, None, :] - days[:-1, :, None]
    if not years:  # January follows December
        steps = (steps + ROUGH_YEAR // 2) % ROUGH_YEAR - ROUGH_YEAR // 2
    path = _viterbi(steps**2.0)
    taken = steps[np.arange(len(steps)), path[:-1], path[1:]]
    in_order = taken.any() and count_against_trend(taken) <= MAX_OUT_OF_ORDER * len(taken)
    if not in_order or (not months and np.median(np.abs(taken)) > _CLOSE):
        date = f"{before[doubtful[0]]}.{after[doubtful[0]]}"
        raise context.error(
            say(
                'the date "{date}" could also be "{date}0", and the order of the rows does not show which. '
                "Write the dates as 2024-01-31.",
                date=date,
            )
        )
    if len(mended := np.flatnonzero(path)):
        date = f"{before[mended[0]]}.{after[mended[0]]}"
        context.note(
            say(
                'dates such as "{date}" are read as "{date}0" where the order of the rows shows it.',
                date=date,
            )
        )
    return options[np.arange(len(path)), path]


def _viterbi(costs: Floats) -> Ints:
    """An option for each row, given the cost of going from each option of a row to each of the next."""
    totals = np.zeros((len(costs) + 1, 2))
    for row, cost in enumerate(costs):
        totals[row + 1] = (totals[row][:, None] + cost).min(axis=0)
    path: Ints = totals.argmin(axis=1)
    for row in reversed(range(len(costs))):
        path[row] = (totals[row] + costs[row, :, path[row + 1]]).argmin()
    return path


def fix_swapped_day_month(days: Floats, fixed: Bools, context: Context) -> Floats:
    """`days`, with day and month put back where the column proves that a spreadsheet swapped them.

    A spreadsheet that expects the other order swaps every date whose day is 12 or less, and cannot read
    the rest. Either those are still text, or the swapped ones lie far from their neighbours.
    """
    changes = np.flatnonzero(~np.isnan(days) & (np.diff(days, prepend=np.nan) != 0))
    seen = days[changes]
    years, months, numbers = split_days(seen)
    swappable = numbers <= 12
    if swappable.all() or not swappable.any():
        return days
    mended = np.where(swappable, day_numbers(years, numbers, months), seen)
    moved = np.flatnonzero(mended != seen)
    jumps_seen, jumps_left = total_jump_days(seen), total_jump_days(mended)
    rest_is_text = (swappable == fixed[changes]).all()
    shown_by_text = (
        rest_is_text and len(moved) >= _MANY_SWAPS and jumps_left < _MAX_JUMPS_LEFT_BESIDE_TEXT * jumps_seen
    )
    # A swapped December stays in order, but so do a few monthly samples, so that case takes more proof.
    needed = _MIN_SWAPS if rest_is_text or count_against_trend(np.diff(seen)) else _MANY_SWAPS
    shown_by_order = len(moved) >= needed and jumps_left < _MAX_JUMPS_LEFT * jumps_seen
    if not (shown_by_text or shown_by_order):
        return days
    was, now = (np.datetime64(int(column[moved[0]]), "D") for column in (seen, mended))
    count = format_whole(len(moved))
    if shown_by_text:
        proof = say(
            "a spreadsheet had swapped day and month in {count} dates, as the dates left as text show.",
            count=count,
        )
    else:
        proof = say(
            "a spreadsheet had swapped day and month in {count} dates, as the order of the rows shows.",
            count=count,
        )
    context.note(join_sentences(proof, say("They are put back: {old} is read as {new}.", old=was, new=now)))
    latest = np.searchsorted(changes, np.arange(len(days)), side="right") - 1
    return np.where(np.isnan(days), np.nan, mended[latest])
