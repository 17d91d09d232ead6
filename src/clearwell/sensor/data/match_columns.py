"""Which of a table's columns is which of a sensor's signals."""

from dataclasses import replace

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.records import Column, FileConventions, Table, find_conversion, find_name
from clearwell.sensor.data.calculated import calculate_rows
from clearwell.sensor.task import Signal, Task

_SENSOR = say("This sensor")


def match_columns(table: Table, task: Task) -> dict[str, Column]:
    """The table's column for each of the task's `sources` that it has, by that one's name and in its unit.

    Rows without times need nothing from earlier ones, so their formulas are worked out here.
    """
    found = {signal: column for signal in task.sources if (column := table.find(signal.name))}
    if not found:
        table.column(task.sources[-1].name)  # raises, with a suggestion
    # A name matches whatever its unit, so one column may be all that is left of two signals.
    taken = {column.name for signal, column in found.items() if column.name == signal.name}
    found = {s: column for s, column in found.items() if column.name == s.name or column.name not in taken}
    readings = {signal.name: _convert(column, signal, table.source) for signal, column in found.items()}
    return readings if table.timed else calculate_rows(task, readings)


def find_signal(name: str, task: Task, conventions: FileConventions) -> str | None:
    """The name of the signal that a reading's name means, also after a renaming."""
    names = [signal.name for signal in task.sources]
    if found := find_name(name, names, _SENSOR):
        return found
    renamed = {conventions.current_name(own): own for own in names}
    return renamed.get(find_name(conventions.current_name(name), list(renamed), _SENSOR) or "")


def _convert(column: Column, signal: Signal, source: str) -> Column:
    conversion = find_conversion(column.unit, signal.unit)
    if conversion is None:
        raise ClearwellError(
            say(
                '{source}: "{name}" is in {unit}, but the sensor learned it in {learned}. '
                "Convert it, or correct the unit in the header.",
                source=source,
                name=column.name,
                unit=column.unit,
                learned=signal.unit,
            )
        )
    return replace(column, values=conversion.apply(column.values), unit=signal.unit or column.unit)
