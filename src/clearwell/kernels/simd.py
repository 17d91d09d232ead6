"""A Numba type for one quantity in `WIDTH` rows of data at once, held in vector registers.

Layers of a few units are too short for the compiler to vectorise, so the vectors run across rows instead.
`+`, `-`, `*` and `/` act on each lane, and a plain number stands for itself in every lane. `load` and `store`
see any contiguous float32 array as a list of such vectors, and check no bounds.

`WIDTH` depends on the processor, so nothing that is stored may depend on it.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from clearwell.arrays import Floats32
from clearwell.kernels.processor import find_width

F = TypeVar("F", bound=Callable[..., Any])
Lanes: TypeAlias = Any

WIDTH = find_width()
CACHE_LINE = 16  # numbers

_READ_DATA_SOON = 0, 3, 1  # as llvm.prefetch spells it
_WHOLE = ir.IntType(32)
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


def inlined(function: F) -> F:
    """Compile into each kernel that calls it. It may not allocate, so it needs no reference counts."""
    return cast(F, extending.register_jitable(forceinline=True, _nrt=False, error_model="numpy")(function))


def empty(*shape: int) -> Floats32:
    """An array of vectors, of shape (*shape, WIDTH), that starts on a cache line."""
    return _align(np.empty(math.prod(shape) * WIDTH + CACHE_LINE, np.float32), shape)


def zeros(*shape: int) -> Floats32:
    """As `empty`, but cleared."""
    return _align(np.zeros(math.prod(shape) * WIDTH + CACHE_LINE, np.float32), shape)


def _align(room: Floats32, shape: tuple[int, ...]) -> Floats32:
    start = -room.ctypes.data // room.itemsize % CACHE_LINE
    return room[start : start - CACHE_LINE].reshape(*shape, WIDTH)


def padded(count: int) -> Floats32:
    """A flat array of zeros, of as many whole vectors as hold `count` numbers."""
    return zeros(vectors_for(count)).ravel()


def lines(count: int, length: int) -> Floats32:
    """A matrix of zeros, each of whose lines is padded to whole vectors."""
    return zeros(count, vectors_for(length)).reshape(count, vectors_for(length) * WIDTH)


def vectors_for(count: int) -> int:
    return -(-count // WIDTH)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__(f"Lanes{width}")
        self.width = width

    @property
    def vector(self) -> Any:
        return ir.VectorType(ir.FloatType(), self.width)


@extending.register_model(_LanesType)
class _LanesModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, kind.vector)


_LANES, _HALF = _LanesType(WIDTH), _LanesType(WIDTH // 2)


def _find_lanes(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _LanesType)), None)


def _vector(context: Any, builder: Any, value: Any, kind: Any, lanes: Any) -> Any:
    if kind == lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(lanes.vector(None), number, _WHOLE(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_WHOLE, lanes.width)(None))


def _on_vectors(emit: Callable[..., Any]) -> Callable[..., Any]:
    """A Numba code generator that calls `emit(builder, *arguments)`, with each argument as a vector."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _find_lanes(signature.return_type, *signature.args)
        arguments = zip(values, signature.args, strict=True)
        return emit(builder, *(_vector(context, builder, value, kind, lanes) for value, kind in arguments))

    return generate


def _define(operation: Any, instruction: str) -> None:
    generate = _on_vectors(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    extending.type_callable(operation)(lambda _: lambda a, b: _find_lanes(a, b))
    for kinds in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
        extending.lower_builtin(operation, *kinds)(generate)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _call(builder: Any, name: str, *arguments: Any, **flags: Any) -> Any:
    """One of LLVM's functions. It returns what its first argument is, and its last is a vector."""
    kind = ir.FunctionType(arguments[0].type, [argument.type for argument in arguments])
    full_name = f"llvm.{name}.v{arguments[-1].type.count}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), arguments, **flags)


def find_address(context: Any, builder: Any, signature: Any, values: Any, element: Any) -> Any:
    """Of the element that an intrinsic's first two arguments, an array and an index, name."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(data, [values[1]], inbounds=True, source_etype=element)


@intrinsic
def item(_: Any, array: Any, index: Any) -> Any:
    """`array.flat[index]`, without the test for a negative index."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = context.get_data_type(array.dtype)
        return builder.load(find_address(context, builder, signature, values, element), typ=element)

    return array.dtype(array, types.intp), generate


@intrinsic
def put(_: Any, array: Any, index: Any, number: Any) -> Any:
    """`array.flat[index] = number`, likewise."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], find_address(context, builder, signature, values, values[2].type))

    return types.void(array, types.intp, array.dtype), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Have `array.flat[index]` brought to the cache, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = find_address(context, builder, signature, values, context.get_data_type(array.dtype))
        arguments = [builder.bitcast(address, cgutils.voidptr_t), *map(_WHOLE, _READ_DATA_SOON)]
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), arguments)

    return types.void(array, types.intp), generate


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector = signature.return_type.vector
    return builder.load(find_address(context, builder, signature, values, vector), align=4, typ=vector)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    return _LANES(array, types.intp), _load


@intrinsic
def load_half(_: Any, array: Any, index: Any) -> Any:
    """`index` counts halves of vectors. Twice as many of these fit in the registers."""
    return _HALF(array, types.intp), _load


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = find_address(context, builder, signature, values, _LANES.vector)
        vector = _vector(context, builder, values[2], value, _LANES)
        builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=4)

    return types.void(array, types.intp, value), generate


@intrinsic
def splat(_: Any, number: Any) -> Any:
    return _LANES(number), _on_vectors(lambda builder, vector: vector)


@intrinsic
def splat_half(_: Any, number: Any) -> Any:
    return _HALF(number), _on_vectors(lambda builder, vector: vector)


@intrinsic
def total(_: Any, x: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        return _call(builder, "vector.reduce.fadd", ir.FloatType()(-0.0), x, fastmath=["reassoc"])

    return types.float32(x), _on_vectors(emit)


@intrinsic
def if_above(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def emit(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)

    return _LANES(a, b, then, otherwise), _on_vectors(emit)


@intrinsic
def sqrt(_: Any, x: Any) -> Any:
    return _LANES(x), _on_vectors(lambda builder, x: _call(builder, "sqrt", x))


@intrinsic
def nearest_whole(_: Any, x: Any) -> Any:
    return _LANES(x), _on_vectors(lambda builder, x: _call(builder, "rint", x))


@intrinsic
def power_of_two(_: Any, whole: Any) -> Any:
    """For whole numbers from -126 to 127."""

    def emit(builder: Any, whole: Any) -> Any:
        # Adding 2**23 leaves a whole number in the lowest bits, whence it is shifted into the exponent.
        wholes = ir.VectorType(_WHOLE, WIDTH)
        biased = builder.bitcast(builder.fadd(whole, whole.type([2.0**23 + 127] * WIDTH)), wholes)
        return builder.bitcast(builder.shl(biased, wholes([23] * WIDTH)), whole.type)

    return _LANES(whole), _on_vectors(emit)
