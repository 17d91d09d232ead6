"""Each operation of a graph, forwards and backwards, on one frame. `graph.Network` describes an `op`.

Each kind has a loop of its own, so that its constants stay in registers.
"""

from clearwell.arrays import Floats32, Ints
from clearwell.kernels.networks.functions import gaussian, sigmoid, sine_and_cosine, tanh
from clearwell.kernels.networks.graph import Op
from clearwell.kernels.networks.products import pass_back, slope_of, weighted_sums
from clearwell.kernels.simd import Lanes, inlined, load, store


@inlined
def forward(
    memory: Floats32, frame: int, sources: Ints, weights: Floats32, op: tuple[int, ...], frequency: float
) -> None:
    kind, result, units, a, b, c, _, delta = op
    if kind <= Op.RELU:
        weighted_sums(memory, frame, sources, weights, op)
        a = result
    places = range(frame, frame + units)
    if kind == Op.SIGMOID:
        for at in places:
            store(memory, at + result, sigmoid(load(memory, at + a)))
    elif kind == Op.TANH or kind == Op.SQUASH:
        for at in places:
            store(memory, at + result, tanh(load(memory, at + a)))
    elif kind == Op.MORLET:
        for at in places:
            x = load(memory, at + a)
            (sine, cosine), envelope = sine_and_cosine(frequency * x), gaussian(x)
            store(memory, at + result, cosine * envelope)
            store(memory, at + delta, (-frequency * sine - x * cosine) * envelope)  # the slope, for later
    elif kind == Op.SUM:
        for at in places:
            store(memory, at + result, load(memory, at + a) + load(memory, at + b))
    elif kind == Op.PRODUCT:
        for at in places:
            store(memory, at + result, load(memory, at + a) * load(memory, at + b))
    else:
        for at in places:
            share, old = load(memory, at + a), load(memory, at + b)
            store(memory, at + result, old + share * (load(memory, at + c) - old))


@inlined
def backward(
    memory: Floats32, frame: int, sources: Ints, weights: Floats32, op: tuple[int, ...], slopes: Floats32
) -> None:
    """Pass the result's slopes on to the operands, and clear them."""
    if op[0] <= Op.RELU:
        _find_deltas(memory, frame, op, slopes)
        pass_back(memory, frame, sources, weights, op, slopes)
    else:
        _pass_elementwise(memory, frame, op, slopes)


@inlined
def _find_deltas(memory: Floats32, frame: int, op: tuple[int, ...], slopes: Floats32) -> None:
    """The slopes of a layer's weighted sums."""
    kind, result, units, _, _, _, _, delta = op
    values, deltas = frame + result, frame + delta
    if kind == Op.SIGMOID:
        for unit in range(units):
            value = load(memory, values + unit)
            store(memory, deltas + unit, _take(slopes, result + unit) * (value - value * value))
    elif kind == Op.TANH:
        for unit in range(units):
            value = load(memory, values + unit)
            store(memory, deltas + unit, _take(slopes, result + unit) * (1 - value * value))
    else:
        for unit in range(units):
            store(memory, deltas + unit, _take(slopes, result + unit) * load(memory, deltas + unit))


@inlined
def _pass_elementwise(memory: Floats32, frame: int, op: tuple[int, ...], slopes: Floats32) -> None:
    kind, result, units, a, b, c, _, _ = op
    to_a, to_b, to_c = slope_of(a, slopes), slope_of(b, slopes), slope_of(c, slopes)
    if kind == Op.SQUASH:
        for unit in range(units):
            value = load(memory, frame + result + unit)
            _add(slopes, to_a + unit, _take(slopes, result + unit) * (1 - value * value))
    elif kind == Op.SUM:
        for unit in range(units):
            slope = _take(slopes, result + unit)
            _add(slopes, to_a + unit, slope)
            _add(slopes, to_b + unit, slope)
    elif kind == Op.PRODUCT:
        for unit in range(units):
            slope = _take(slopes, result + unit)
            _add(slopes, to_a + unit, slope * load(memory, frame + b + unit))
            _add(slopes, to_b + unit, slope * load(memory, frame + a + unit))
    else:
        for unit in range(units):
            at, slope = frame + unit, _take(slopes, result + unit)
            share = load(memory, at + a)
            _add(slopes, to_a + unit, slope * (load(memory, at + c) - load(memory, at + b)))
            _add(slopes, to_b + unit, slope - slope * share)
            _add(slopes, to_c + unit, slope * share)


@inlined
def _take(slopes: Floats32, slot: int) -> Lanes:
    slope = load(slopes, slot)
    store(slopes, slot, 0.0)
    return slope


@inlined
def _add(slopes: Floats32, slot: int, slope: Lanes) -> None:
    store(slopes, slot, load(slopes, slot) + slope)
