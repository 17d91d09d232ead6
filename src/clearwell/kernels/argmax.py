"""The largest of many lanes, and where it is, in one pass. A compiler cannot vectorise an argmax itself.

`tag` writes each number's position over its lowest bits, so that the maximum carries its own position.
That costs digits: numbers that differ only in those bits may be ranked either way.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from clearwell.kernels.simd import WIDTH, Lanes, if_above, inlined, intrinsic

_WHOLE = ir.IntType(32)
_WHOLES = ir.VectorType(_WHOLE, WIDTH)


@inlined
def larger(a: Lanes, b: Lanes) -> Lanes:
    return if_above(a, b, a, b)


@intrinsic
def largest(_: Any, lanes: Any) -> Any:
    """The maximum of all lanes, none of which may be NaN."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [values[0].type])
        reduce = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fmax.v{WIDTH}f32")
        return builder.call(reduce, values, fastmath=["nnan", "nsz"])

    return types.float32(lanes), generate


@intrinsic
def tag(_: Any, lanes: Any, first: Any, mask: Any) -> Any:
    """Number the lanes from `first`, a multiple of WIDTH, in the bits of `mask`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first, mask = (
            builder.shuffle_vector(
                builder.insert_element(_WHOLES(None), whole, _WHOLE(0)), *[_WHOLES(None)] * 2
            )
            for whole in values[1:]
        )
        kept = builder.and_(builder.bitcast(values[0], _WHOLES), builder.not_(mask))
        positions = builder.or_(first, _WHOLES(list(range(WIDTH))))
        return builder.bitcast(builder.or_(kept, positions), values[0].type)

    return lanes(lanes, types.int32, types.int32), generate


@intrinsic
def untag(_: Any, number: Any, mask: Any) -> Any:
    """The position that `tag` wrote."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.and_(builder.bitcast(values[0], _WHOLE), values[1])

    return types.int32(types.float32, types.int32), generate
