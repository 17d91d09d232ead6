"""Why a prediction should be doubted, as stored codes and in words.

Files, data frames, the API, MQTT and the live database hold a status as a fixed English string, which
`str(status)` writes and `parse_status` reads. Pages show `status.describe()`, whose wording may change.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum, IntFlag
from functools import lru_cache

import numpy as np

from clearwell.arrays import Codes, Floats
from clearwell.language import join_clauses, join_items, say, say_as
from clearwell.records import Fault
from clearwell.sensor.ensemble.extrapolation import MARGIN
from clearwell.sensor.features.lags import LagFeatures
from clearwell.sensor.features.view import MIN_COVERAGE, AsOfView
from clearwell.sensor.task import Task

STALE = 4  # spacings; a long weekend is not yet stale


class InputState(IntEnum):
    """Model files store these numbers."""

    VALID = 0
    OUTSIDE = 1
    MISSING = 2  # from here on the reading is not used, or only in part
    STALE = 3
    STUCK = 4
    IMPOSSIBLE = 5
    INCOMPLETE = 6


class StatusFlag(IntFlag):
    """Model files store these numbers."""

    NO_RECENT_RESULT = 1
    DRIFTING = 2
    RESULT_FAULTY = 4
    NO_NEW_DATA = 8  # a forecast from a blank row, which teaches nothing, since a file may leave that row out
    UNCONFIRMED = 16
    DISAGREES = 32
    NO_INPUTS = 64  # all are dead, so nothing can be said against the result


class RowKind(Enum):
    PREDICTED = "ok"
    TRAINING = "training"
    NOT_PREDICTED = "not predicted"  # the row came after later rows had been predicted


# Whole statuses, for testing a column of them.
OK, TRAINING, NOT_PREDICTED = (kind.value for kind in RowKind)

# The fixed format, in its order.
_INPUT_WORDS = {
    InputState.MISSING: "input missing",
    InputState.INCOMPLETE: "input incomplete",
    InputState.STALE: "input stale",
    InputState.STUCK: "input stuck",
    InputState.IMPOSSIBLE: "input impossible",
    InputState.OUTSIDE: "input outside the training range",
}
_FLAG_WORDS = {
    StatusFlag.UNCONFIRMED: "result unconfirmed",
    StatusFlag.DISAGREES: "result disagrees with inputs",
    StatusFlag.NO_RECENT_RESULT: "no recent result",
    StatusFlag.RESULT_FAULTY: "last result stuck or impossible",
    StatusFlag.DRIFTING: "drifting",
}
_WRITTEN_FLAGS = StatusFlag(sum(_FLAG_WORDS))

_KIND_TEXTS = {
    RowKind.PREDICTED: say_as("status", "ok"),
    RowKind.TRAINING: say_as("status", "training"),
    RowKind.NOT_PREDICTED: say_as("status", "not predicted"),
}
_INPUT_TEXTS: dict[InputState, Callable[[str], str]] = {
    InputState.MISSING: lambda names: say("input missing ({names})", names=names),
    InputState.INCOMPLETE: lambda names: say("input incomplete ({names})", names=names),
    InputState.STALE: lambda names: say("input stale ({names})", names=names),
    InputState.STUCK: lambda names: say("input stuck ({names})", names=names),
    InputState.IMPOSSIBLE: lambda names: say("input impossible ({names})", names=names),
    InputState.OUTSIDE: lambda names: say("input outside the training range ({names})", names=names),
}
_FLAG_TEXTS = {
    StatusFlag.UNCONFIRMED: say("result unconfirmed"),
    StatusFlag.DISAGREES: say("result disagrees with inputs"),
    StatusFlag.NO_RECENT_RESULT: say("no recent result"),
    StatusFlag.RESULT_FAULTY: say("last result stuck or impossible"),
    StatusFlag.DRIFTING: say_as("status", "drifting"),
}
_NO_FLAGS = StatusFlag(0)


@dataclass(frozen=True, slots=True)
class Status:
    """The reasons to doubt one prediction. `Status()` has none."""

    flags: StatusFlag = _NO_FLAGS
    inputs: tuple[tuple[InputState, tuple[str, ...]], ...] = ()  # the names in each state but VALID
    kind: RowKind = RowKind.PREDICTED

    @classmethod
    def from_codes(cls, names: Sequence[str], states: Sequence[int], flags: int) -> "Status":
        """From a prediction log's entry, which has a state for each of the inputs `names`."""
        found = [(state, _pick(names, states, state)) for state in _INPUT_WORDS if state in states]
        return cls(StatusFlag(int(flags)) & _WRITTEN_FLAGS, tuple(found))

    @property
    def is_ok(self) -> bool:
        return self.kind is RowKind.PREDICTED and not self.flags and not self.inputs

    def describe(self) -> str:
        """For a reader, in their language."""
        reasons: list[str] = [_INPUT_TEXTS[state](join_items(names)) for state, names in self.inputs]
        reasons += [text for flag, text in _FLAG_TEXTS.items() if flag in self.flags]
        return join_clauses(reasons) or _KIND_TEXTS[self.kind]

    def __str__(self) -> str:
        reasons = [f"{_INPUT_WORDS[state]} ({', '.join(names)})" for state, names in self.inputs]
        reasons += [words for flag, words in _FLAG_WORDS.items() if flag in self.flags]
        return "; ".join(reasons) or self.kind.value


@lru_cache(maxsize=1024)
def parse_status(written: str, inputs: tuple[str, ...] = ()) -> Status:
    """The status that was `written` in the fixed format, by this release or an earlier one.

    The kind and the flags are always exact. So are the inputs' names if they are among `inputs`; others are
    taken to end at each comma.
    """
    if written in (OK, TRAINING, NOT_PREDICTED):
        return Status(kind=RowKind(written))
    # The flags come last, and a list of inputs ends in a bracket, so no input's name can pass for a flag.
    rest, flags = f"; {written}", _NO_FLAGS
    for flag, words in reversed(_FLAG_WORDS.items()):
        if rest.endswith(f"; {words}"):
            rest, flags = rest.removesuffix(f"; {words}"), flags | flag
    known = "|".join(re.escape(name) for name in sorted(inputs, key=len, reverse=True))
    found = _parse_inputs(rest, known) if inputs else None
    found = _parse_inputs(rest, "(?:(?!, ).)+?") if found is None else found
    if found is None:
        raise ValueError(f"{written!r} is no status")
    return Status(flags, found)


def _parse_inputs(written: str, name: str) -> tuple[tuple[InputState, tuple[str, ...]], ...] | None:
    """`name` is a regular expression for one input's name."""
    names = f"(?:{name})(?:, (?:{name}))*?"
    match = re.fullmatch(
        "".join(rf"(?:; {words} \(({names})\))?" for words in _INPUT_WORDS.values()), written, re.S
    )
    if not match:
        return None
    split = re.compile(rf"({name})(?:, (?={names}\Z)|\Z)", re.S).findall
    lists = zip(_INPUT_WORDS, match.groups(), strict=True)
    return tuple((state, tuple(split(listed))) for state, listed in lists if listed)


def _pick(names: Sequence[str], states: Sequence[int], wanted: InputState) -> tuple[str, ...]:
    return tuple(name for name, state in zip(names, states, strict=True) if state == wanted)


def find_input_states(view: AsOfView, rows: LagFeatures, ranges: Floats) -> Codes:
    """The `InputState` of each input in each row. `ranges` holds the lowest and highest training values."""
    inputs, (low, high) = rows.inputs, ranges
    states = np.zeros(inputs.ages.shape, np.uint8)
    margin = MARGIN * (high - low)
    states[(inputs.now < low - margin) | (inputs.now > high + margin)] = InputState.OUTSIDE
    states[inputs.coverage < MIN_COVERAGE] = InputState.INCOMPLETE
    overdue = view.task.count_overdue(inputs.ages)
    # A delayed input falls on the laboratory's days off without anything being wrong.
    allowed = np.array([STALE if signal.delay else 0 for signal in view.task.inputs])
    states[(overdue < 0) | (overdue > allowed)] = InputState.MISSING
    if view.task.timed:
        states[overdue > STALE] = InputState.STALE
    for i, (signal, series) in enumerate(zip(view.task.inputs, view.history[1:], strict=True)):
        faults = series.fault_at(view.known_until(signal, rows.times), signal.spacing)
        states[faults != Fault.NONE, i] = InputState.STUCK
        states[faults == Fault.IMPOSSIBLE, i] = InputState.IMPOSSIBLE
    return states


def flag_results(view: AsOfView, rows: LagFeatures) -> Codes:
    """The `StatusFlag`s that the target's recent results raise by their timing and faults."""
    task, flags = view.task, np.zeros(len(rows), np.uint8)
    if not task.timed:
        return flags
    faults = view.history[0].fault_at(view.known_until(task.target, rows.times), task.target.spacing)
    prompt = np.array([not (signal.delay or signal.ahead) for signal in task.inputs], bool)
    nothing_new = (rows.result_age != 0) & (rows.inputs.ages[:, prompt] != 0).all(axis=1)
    flags[rows.result_age > STALE * task.target.spacing] |= np.uint8(StatusFlag.NO_RECENT_RESULT)
    flags[faults != Fault.NONE] |= np.uint8(StatusFlag.RESULT_FAULTY)
    flags[task.forecasts & nothing_new] |= np.uint8(StatusFlag.NO_NEW_DATA)
    return flags


def describe_status(task: Task, states: Codes, flags: Codes) -> list[str]:
    """Each row's status, in the fixed format."""
    names = [signal.name for signal in task.inputs]
    codes = [row.tobytes() for row in np.column_stack([flags, states])]
    written = {code: str(Status.from_codes(names, code[1:], code[0])) for code in set(codes)}
    return [written[code] for code in codes]
