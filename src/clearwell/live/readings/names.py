"""Which of a sensor's signals a name means."""

from functools import lru_cache

from clearwell.errors import ClearwellError
from clearwell.records import FileConventions, find_conversion, match_name
from clearwell.records.column_names import key, split_unit, stem
from clearwell.sensor import Sensor
from clearwell.sensor.data.match_columns import find_signal
from clearwell.sensor.task import Signal, Task

MAX_NAMES = 2_000  # in one batch
MAX_NAME_LENGTH = 300


def find_signals(names: tuple[str, ...], sensor: Sensor) -> dict[str, Signal]:
    """The signal that each name means, for those that mean one. A unit that does not convert is an error."""
    if len(names) > MAX_NAMES or any(len(name) > MAX_NAME_LENGTH for name in names):
        raise ClearwellError(
            f"Send at most {MAX_NAMES:,} columns at once, with names of up to {MAX_NAME_LENGTH} letters."
        )
    found = {}
    for name in names:
        signal, unit = _find_signal(name, sensor.task, sensor.conventions), split_unit(name)[1]
        # Beside "COD (mg/L)" itself, "COD (kg/d)" is another measurement.
        if not signal or (unit and name != signal.name and signal.name in names):
            continue
        if name != signal.name and find_conversion(unit, signal.unit) is None:
            raise ClearwellError(f'"{name}" is in {unit}, but the sensor learned it in {signal.unit}.')
        found[name] = signal
    return found


def match_signals(names: tuple[str, ...], sensor: Sensor) -> dict[str, Signal]:
    """As `find_signals`, but naming none is an error."""
    found = find_signals(names, sensor)
    if names and not found:
        own = [signal.name for signal in sensor.task.signals]
        match_name(names[0], own, "This sensor")  # raises, with a suggestion
    return found


def same_signal(name: str, other: str, conventions: FileConventions) -> bool:
    """Whether two models' names differ only by a renaming, in spelling, or in that one omits the unit."""
    name, other = conventions.current_name(name), conventions.current_name(other)
    omitted = not (split_unit(name)[1] and split_unit(other)[1])
    return key(name) == key(other) or (omitted and stem(name) == stem(other))


@lru_cache(maxsize=8192)
def _find_signal(name: str, task: Task, conventions: FileConventions) -> Signal | None:
    found = find_signal(name, task, conventions)
    return next((signal for signal in task.signals if signal.name == found), None)
