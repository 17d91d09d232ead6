"""When a column is a tag that the plant already has, and what a new tag is taken to be."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from clearwell.arrays import Floats
from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.record.edit import Edit
from clearwell.live.record.rows import Mark, keep_standing, to_reported
from clearwell.live.record.tags import Clues, Kind, Match, Tag, check_tag_name
from clearwell.live.record.times import RUNNING_GAP, are_running, find_pace, have_same_clocks
from clearwell.records import Column, Reported, find_conversion
from clearwell.records.column_names import split_unit
from clearwell.sensor.delays import usual_delay
from clearwell.sensor.levers.roles import is_lever
from clearwell.timegrid import bin_means
from clearwell.timeutils import DAY, HOUR

ROUNDING = 0.01  # relative: by so much one result may differ between two sheets
_RESAMPLING = 0.1  # relative: by so much a signal's means may differ between two paces
_OTHER_PACE = 1.5  # times
_TELLING_OVERLAP = 5  # shared times, from which most values must agree
_USUAL = (0.1, 0.9)  # quantiles
_OTHER_UNIT = 20  # times: a day has 24 hours
_FAR_APART = 3  # times, between two columns' usual values


def describe_tag(name: str, unit: str, timezone: str, origin: str, *, daily: bool) -> Tag:
    """A first guess from its name and its pace. It has no number yet."""
    name = check_tag_name(name)
    slow = find_usual_delay(name)
    kind = Kind.LEVER if is_lever(name) else Kind.LABORATORY if daily or slow else Kind.PROBE
    return Tag(0, name, unit or split_unit(name)[1], timezone, origin, kind, daily, slow)


def find_usual_delay(name: str) -> int:
    return usual_delay(Column(name, np.empty(0, np.int64), np.empty(0), np.empty(0, np.uint8)))


def take_tag(
    edit: Edit, name: str, found: Match | None, clues: Clues, timezone: str, numbers: Floats
) -> Match:
    """The tag that was `found`, which learns the unit of `numbers` if it had none, or else a new one."""
    if found is None:
        tag = edit.add_tag(describe_tag(name, clues.unit, timezone, clues.origin, daily=bool(clues.dated)))
        return Match(tag, tag.unit)
    if found.unit and not found.tag.unit:
        if _differ_in_level(numbers, keep_standing(edit.read(found.tag))["number"], by=_OTHER_UNIT):
            raise ClearwellError(
                say(
                    '"{tag}" has no unit, and its values so far cannot be in {unit}. '
                    "Under Tags, add their unit to its name.",
                    tag=found.tag.name,
                    unit=found.unit,
                )
            )
        return Match(edit.save_tag(replace(found.tag, unit=found.unit)), found.unit)
    return found


def choose_tag(
    edit: Edit,
    guess: Tag,
    values: Reported,
    taken: Collection[int],
    fit: Callable[[Reported, Reported], bool] | None = None,
) -> Tag:
    """The tag that a column's name, unit and `values` all fit, or else a new one, as `guess` has it."""
    namesakes = {match.tag.id: match.tag for name in guess.names for match in edit.tags.list_namesakes(name)}
    fitting = []
    for tag in namesakes.values():
        conversion = find_conversion(guess.unit, tag.unit)
        clocks_fit = not tag.uses or have_same_clocks(tag.timezone, guess.timezone)
        if conversion and clocks_fit and not tag.formula and tag.id not in taken:
            ours = replace(values, numbers=conversion.apply(values.numbers))
            theirs = to_reported(keep_standing(edit.read(tag), Mark.PLAN), guess.timezone)
            if (fit or are_one_measurement)(ours, theirs):
                fitting.append((count_agreement(ours, theirs)[1], tag.daily == guess.daily, -tag.id))
    return edit.tags[-max(fitting)[-1]] if fitting else edit.add_tag(guess)


def is_running(values: Reported) -> bool:
    return are_running(values.times[~values.dated])


def count_agreement(ours: Reported, theirs: Reported) -> tuple[int, int]:
    """How many times both have, and at how many their values agree.

    Beside dates, days are compared. So are the hours of running signals that are not read at the same times.
    """
    columns = [each.to_column("").present() for each in (ours, theirs)]
    if not all(len(column.times) for column in columns):
        return 0, 0
    stretch, tolerance = 1, ROUNDING
    if ours.dated.any() or theirs.dated.any():
        stretch = DAY
    elif is_running(ours) and is_running(theirs):
        faster, slower = sorted([find_pace(ours.times), find_pace(theirs.times)])
        if slower > _OTHER_PACE * faster:
            stretch, tolerance = RUNNING_GAP, _RESAMPLING
        elif len(np.intersect1d(ours.times, theirs.times)) < _TELLING_OVERLAP:
            stretch = HOUR
    (times, values, _), (other_times, others, _) = (
        bin_means(column.times - column.times % stretch, column.values) for column in columns
    )
    shared, first, second = np.intersect1d(times, other_times, assume_unique=True, return_indices=True)
    return len(shared), int(np.isclose(values[first], others[second], tolerance, 0).sum())


def contradict(ours: Reported, theirs: Reported) -> bool:
    """Whether they overlap enough to tell, and mostly differ there."""
    shared, agreeing = count_agreement(ours, theirs)
    return shared >= _TELLING_OVERLAP and 2 * agreeing < shared


def are_one_measurement(ours: Reported, theirs: Reported) -> bool:
    """Whether their values agree where they overlap or, where that tells little, could be of one kind."""
    shared, agreeing = count_agreement(ours, theirs)
    if shared >= _TELLING_OVERLAP:
        return 2 * agreeing >= shared
    return not (
        _differ_in_level(ours.numbers, theirs.numbers)
        or _differ_in_pace(ours, theirs)
        or _differ_in_pace(theirs, ours)
    )


def run_side_by_side(days: Reported, fast: Reported) -> bool:
    """Whether they are a laboratory's results beside an analyser's, and not from before it was there."""
    return _differ_in_pace(days, fast) and bool(days.times[-1] + DAY > fast.times[0])


def _differ_in_level(*both: Floats, by: float = _FAR_APART) -> bool:
    """As the inlet's BOD and the outfall's do."""
    numbers = [each[~np.isnan(each)] for each in both]
    if not all(map(len, numbers)):
        return False
    (_, highest), (lowest, _) = sorted(np.quantile(each, _USUAL).tolist() for each in numbers)
    low, high = sorted(float(np.median(each)) for each in numbers)
    return bool(lowest > highest and high > by * low)


def _differ_in_pace(days: Reported, fast: Reported) -> bool:
    """As the laboratory's COD and an analyser's do."""
    return bool(len(days.times) and days.dated.all() and is_running(fast))
