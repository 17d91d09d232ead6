"""Vectors of 32 single-precision numbers as values in compiled code.

Left to itself the compiler keeps running sums in memory and cannot vectorise an argmax. These operations
are plain LLVM, which maps them to whatever registers the processor has. Nothing here checks bounds:
arrays are C-contiguous, indexed as if flat, and padded to a whole number of vectors.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from clearwell.arrays import Floats32

WIDTH = 32

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTS = ir.VectorType(ir.IntType(32), WIDTH)
_FINITE = ("nnan", "nsz", "contract")


def padded(count: int) -> int:
    """`count`, rounded up to a whole number of vectors."""
    return -(-count // WIDTH) * WIDTH


def aligned(*shape: int) -> Floats32:
    """An empty array that starts on a cache line, so that no load straddles two."""
    size = math.prod(shape)
    memory = np.empty(size + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + size].reshape(shape)


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _Lanes()
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _operation(result: Any, *arguments: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a function that emits LLVM callable from kernels. Its arguments are cast to the types given."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def typed(context: Any, *given: Any) -> Any:
            def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
                values = cgutils.unpack_tuple(builder, packed[0])
                for k, wanted in enumerate(arguments):
                    if wanted is _ARRAY:
                        values[k] = context.make_array(given[k])(context, builder, values[k]).data
                    else:
                        values[k] = context.cast(builder, values[k], given[k], wanted)
                return emit(builder, *values)

            return result(types.StarArgTuple.from_types(given)), generate

        typed.__name__, typed.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typed)

    return decorate


_ARRAY = types.float32[::1]


def _spread(builder: Any, value: Any) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, WIDTH)(ir.Undefined), value, _INTS.element(0))
    return builder.shuffle_vector(single, single, _INTS(None))


def _address(builder: Any, array: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(array, [index]), _FLOATS.as_pointer())


def _call(builder: Any, name: str, result: Any, vector: Any) -> Any:
    kind = ir.FunctionType(result, [_FLOATS])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, [vector], fastmath=_FINITE)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_operation(_LANES, types.float32)
def splat(builder: Any, value: Any) -> Any:
    """splat(value): the same number in every lane."""
    return _spread(builder, value)


@_operation(_LANES, _ARRAY, types.intp)
def load(builder: Any, array: Any, index: Any) -> Any:
    """load(array, index): the numbers from `index` on."""
    return builder.load(_address(builder, array, index), align=4)


@_operation(types.none, _ARRAY, types.intp, _LANES)
def store(builder: Any, array: Any, index: Any, lanes: Any) -> Any:
    """store(array, index, lanes): write from `index` on."""
    builder.store(lanes, _address(builder, array, index), align=4)


@_operation(_LANES, _LANES, _LANES)
def larger(builder: Any, a: Any, b: Any) -> Any:
    """larger(a, b): the maximum in each lane."""
    return _larger(builder, a, b)


@_operation(types.float32, _LANES)
def largest(builder: Any, lanes: Any) -> Any:
    """largest(lanes): the maximum of all lanes."""
    return _call(builder, "vector.reduce.fmax", ir.FloatType(), lanes)


@_operation(_LANES, _LANES, types.int32, types.int32)
def tag(builder: Any, lanes: Any, index: Any, mask: Any) -> Any:
    """tag(lanes, index, mask): write each lane's position over its lowest bits, so that max finds argmax."""
    positions = builder.or_(_spread(builder, index), _INTS(list(range(WIDTH))))
    kept = builder.and_(builder.bitcast(lanes, _INTS), _spread(builder, builder.not_(mask)))
    return builder.bitcast(builder.or_(kept, positions), _FLOATS)


@_operation(types.int32, types.float32, types.int32)
def untag(builder: Any, value: Any, mask: Any) -> Any:
    """untag(value, mask): the position that `tag` wrote."""
    return builder.and_(builder.bitcast(value, _INTS.element), mask)


@_operation(_LANES, _LANES)
def saturate(builder: Any, x: Any) -> Any:
    """saturate(x): 1 - 2^-x for x >= 0, to full relative precision even where x is tiny."""
    exponent = _larger(builder, builder.fneg(x), _FLOATS([-64.0] * WIDTH))
    whole = _call(builder, "rint", _FLOATS, exponent)
    fraction = builder.fsub(exponent, whole)
    biased = builder.add(builder.fptosi(whole, _INTS), _INTS([127] * WIDTH))
    power = builder.bitcast(builder.shl(biased, _INTS([23] * WIDTH)), _FLOATS)
    series = builder.fmul(fraction, _FLOATS([_SERIES[-1]] * WIDTH), flags=_FINITE)
    for coefficient in reversed(_SERIES[:-1]):
        series = builder.fadd(series, _FLOATS([coefficient] * WIDTH), flags=_FINITE)
        series = builder.fmul(series, fraction, flags=_FINITE)
    rest = builder.fsub(_FLOATS([1.0] * WIDTH), power)
    return builder.fsub(rest, builder.fmul(power, series, flags=_FINITE), flags=_FINITE)


# (2^f - 1) / f on [-1/2, 1/2], interpolated at Chebyshev points.
_SERIES = (0.693147188, 0.240226508, 0.0555035711, 0.00961808256, 0.00133908634, 0.000154531629)


def _define(symbol: Any, instruction: str) -> None:
    type_callable(symbol)(lambda context: lambda a, b: _LANES if a == b == _LANES else None)
    lower_builtin(symbol, _Lanes, _Lanes)(
        lambda context, builder, signature, values: getattr(builder, instruction)(*values, flags=_FINITE)
    )


for _symbol, _instruction in {
    operator.add: "fadd",
    operator.iadd: "fadd",
    operator.sub: "fsub",
    operator.mul: "fmul",
    operator.truediv: "fdiv",
}.items():
    _define(_symbol, _instruction)
