"""What a sensor makes of each input, at its nearest horizon."""

from dataclasses import dataclass

from markupsafe import Markup

from clearwell.report import charts
from clearwell.report.page import format_hours
from clearwell.sensor import Sensor
from clearwell.sensor.explain.shapes import InputShape, trace_shapes
from clearwell.sensor.task import Signal
from clearwell.timeutils import DAY, HOUR

_LONGEST_MIXING = 30 * DAY  # a long sludge age; what lingers longer is the season, and no tank
_MAX_DESCRIBED = 5


@dataclass(frozen=True)
class Timing:
    """How an input reaches the target."""

    dead_time_hours: float
    mixing_hours: float


@dataclass(frozen=True)
class InputResponse:
    signal: Signal
    shape: InputShape
    sketch: Markup  # of the shape, on a scale that all inputs share
    timing: Timing | None  # None if the records do not show it, or the prediction hardly responds


def list_timings(sensor: Sensor) -> dict[Signal, Timing]:
    """Of the inputs whose effect the records showed clearly at the fit. An old model file has none."""
    pairs = zip(sensor.task.inputs, sensor.validations[0].dynamics, strict=False)
    return {
        signal: Timing(each.dead_time / HOUR, each.mixing / HOUR)
        for signal, each in pairs
        if each.found and each.mixing <= _LONGEST_MIXING
    }


def trace_responses(sensor: Sensor) -> list[InputResponse]:
    """Of the inputs that vary, the strongest first."""
    shapes, timings = trace_shapes(sensor.engine, sensor.task.horizons[0]), list_timings(sensor)
    signals = {signal.name: signal for signal in sensor.task.inputs}
    responses = []
    for shape in shapes:
        signal, sketch = signals[shape.name], charts.sparkline(shape.values, shape.changes, shapes[0].span)
        timing = None if shape.is_flat else timings.get(signal)
        responses.append(InputResponse(signal, shape, sketch, timing))
    return responses


def describe_timings(sensor: Sensor) -> list[str]:
    """For the terminal: a line for each of the strongest inputs that act late or linger."""
    if not list_timings(sensor):  # tracing the responses takes a while
        return []
    lines = [
        f"{each.signal.label}: dead time {format_hours(timing.dead_time_hours)}, "
        f"mixing time {format_hours(timing.mixing_hours)}."
        for each in trace_responses(sensor)
        if (timing := each.timing) and timing != Timing(0, 0)
    ]
    return lines[:_MAX_DESCRIBED]
