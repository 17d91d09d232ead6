"""A layer's three matrix products. Each works on a block of five or four units, whose sums stay in registers.

A block's function is written for five. It is inlined once for each size, and the compiler drops the fifth
sum where nothing stores it. Where fewer than four units are left, the last is computed several times over,
to the same effect as once.
"""

from typing import Any, TypeAlias

from clearwell.arrays import Floats32, Ints
from clearwell.kernels.simd import Lanes, inlined, item, load, load_half, put, splat, splat_half, store, total

Five: TypeAlias = tuple[Any, Any, Any, Any, Any]
LayerOp: TypeAlias = tuple[int, ...]  # a row of `Network.ops`


@inlined
def weighted_sums(memory: Floats32, frame: int, sources: Ints, weights: Floats32, layer: LayerOp) -> None:
    """Put each unit's weighted sum in the layer's result slots."""
    units = layer[2]
    for first in range(0, _end_of_fives(units), 5):
        _sum_block(memory, frame, sources, weights, layer, _five(first), 5)
    for first in range(_end_of_fives(units), units, 4):
        _sum_block(memory, frame, sources, weights, layer, _four(first, units), 4)


@inlined
def _sum_block(
    memory: Floats32, frame: int, sources: Ints, weights: Floats32, layer: LayerOp, block: Five, size: int
) -> None:
    _, result, units, listed, rows, _, start, _ = layer
    sums = _copies(splat(0.0))
    for row in range(rows):
        source = load(memory, frame + item(sources, listed + row))
        sums = _plus(sums, _items(weights, start + row * units, block), source)
    _stores(memory, frame + result, block, sums, size)


@inlined
def pass_back(
    memory: Floats32, frame: int, sources: Ints, weights: Floats32, layer: LayerOp, slopes: Floats32
) -> None:
    """Add the layer's deltas, through its weights, to the slopes of its sources."""
    live = layer[5]
    for first in range(0, _end_of_fives(live), 5):
        _pass_block(memory, frame, sources, weights, layer, slopes, _five(first), 5)
    for first in range(_end_of_fives(live), live, 4):
        _pass_block(memory, frame, sources, weights, layer, slopes, _four(first, live), 4)


@inlined
def _pass_block(
    memory: Floats32,
    frame: int,
    sources: Ints,
    weights: Floats32,
    layer: LayerOp,
    slopes: Floats32,
    block: Five,
    size: int,
) -> None:
    _, _, units, listed, _, _, start, delta = layer
    a, b, c, d, e = block
    rows = a * units, b * units, c * units, d * units, e * units
    a, b, c, d, e = _items(sources, listed, block)
    slots = (
        slope_of(a, slopes),
        slope_of(b, slopes),
        slope_of(c, slopes),
        slope_of(d, slopes),
        slope_of(e, slopes),
    )
    sums = _loads(slopes, slots)
    for unit in range(units):
        sums = _plus(sums, _items(weights, start + unit, rows), load(memory, frame + delta + unit))
    _stores(slopes, 0, slots, sums, size)


@inlined
def add_gradient(
    memory: Floats32, frames: Ints, count: int, sources: Ints, layer: LayerOp, gradient: Floats32
) -> None:
    """Add source times delta, summed over the first `count` frames, to each weight's gradient."""
    units = layer[2]
    for first in range(0, _end_of_fives(units), 5):
        _add_block(memory, frames, count, sources, layer, gradient, _five(first), 5)
    for first in range(_end_of_fives(units), units, 4):
        _add_block(memory, frames, count, sources, layer, gradient, _four(first, units), 4)


@inlined
def _add_block(
    memory: Floats32,
    frames: Ints,
    count: int,
    sources: Ints,
    layer: LayerOp,
    gradient: Floats32,
    block: Five,
    size: int,
) -> None:
    """The lanes are added up in the end, so the sums can be of half vectors, and two rows of them fit."""
    _, _, units, listed, rows, _, start, delta = layer
    for row in range(0, rows, 2):
        next_row = min(row + 1, rows - 1)
        source, next_source = item(sources, listed + row), item(sources, listed + next_row)
        sums = next_sums = _copies(splat_half(0.0))
        for index in range(count):
            for half in range(2):
                at = 2 * item(frames, index) + half
                deltas = _halves(memory, at + 2 * delta, block)
                sums = _plus(sums, deltas, load_half(memory, at + 2 * source))
                next_sums = _plus(next_sums, deltas, load_half(memory, at + 2 * next_source))
        _add_totals(gradient, start + row * units, block, sums, size)
        if next_row > row:
            _add_totals(gradient, start + next_row * units, block, next_sums, size)


@inlined
def slope_of(slot: int, slopes: Floats32) -> int:
    """A state shares the slope of what it is carried from, which has been passed back and cleared by then."""
    return slot + len(slopes) if slot < 0 else slot


@inlined
def _end_of_fives(count: int) -> int:
    """Of the fewest blocks that hold `count` units, as many as can be are fours: 18 is 5 + 5 + 4 + 4."""
    blocks = (count + 4) // 5
    return 5 * max(count - 4 * blocks, 0)


@inlined
def _five(first: int) -> Five:
    return first, first + 1, first + 2, first + 3, first + 4


@inlined
def _four(first: int, end: int) -> Five:
    last = end - 1
    return first, min(first + 1, last), min(first + 2, last), min(first + 3, last), first


@inlined
def _copies(x: Lanes) -> Five:
    return x, x, x, x, x


@inlined
def _plus(s: Five, f: Five, x: Lanes) -> Five:
    return s[0] + f[0] * x, s[1] + f[1] * x, s[2] + f[2] * x, s[3] + f[3] * x, s[4] + f[4] * x


@inlined
def _items(v: Floats32 | Ints, at: int, block: Five) -> Five:
    a, b, c, d, e = block
    return item(v, at + a), item(v, at + b), item(v, at + c), item(v, at + d), item(v, at + e)


@inlined
def _loads(v: Floats32, block: Five) -> Five:
    a, b, c, d, e = block
    return load(v, a), load(v, b), load(v, c), load(v, d), load(v, e)


@inlined
def _halves(v: Floats32, at: int, block: Five) -> Five:
    a, b, c, d, e = block
    return (
        load_half(v, at + 2 * a),
        load_half(v, at + 2 * b),
        load_half(v, at + 2 * c),
        load_half(v, at + 2 * d),
        load_half(v, at + 2 * e),
    )


@inlined
def _stores(v: Floats32, at: int, block: Five, values: Five, size: int) -> None:
    store(v, at + block[0], values[0])
    store(v, at + block[1], values[1])
    store(v, at + block[2], values[2])
    store(v, at + block[3], values[3])
    if size == 5:
        store(v, at + block[4], values[4])


@inlined
def _add_totals(v: Floats32, at: int, block: Five, sums: Five, size: int) -> None:
    old = _items(v, at, block)
    put(v, at + block[0], old[0] + total(sums[0]))
    put(v, at + block[1], old[1] + total(sums[1]))
    put(v, at + block[2], old[2] + total(sums[2]))
    put(v, at + block[3], old[3] + total(sums[3]))
    if size == 5:
        put(v, at + block[4], old[4] + total(sums[4]))
