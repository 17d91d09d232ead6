"""Whole numbers that compiled threads share without a lock. Each function takes an int64 array and an index.

A thread that `observe`s a number also sees all that was written before it was `publish`ed.
"""

import platform
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from clearwell.kernels.simd import find_address, intrinsic

_WHOLE = ir.IntType(64)
_HAS_PAUSE = platform.machine().lower() in ("x86_64", "amd64")


@intrinsic
def observe(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = find_address(context, builder, signature, values, _WHOLE)
        return builder.load_atomic(address, "acquire", 8, typ=_WHOLE)

    return types.int64(array, types.intp), generate


@intrinsic
def publish(_: Any, array: Any, index: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = find_address(context, builder, signature, values, _WHOLE)
        builder.store_atomic(values[2], address, "release", 8)

    return types.void(array, types.intp, types.int64), generate


@intrinsic
def replace_if(_: Any, array: Any, index: Any, old: Any, new: Any) -> Any:
    """Publish `new` only if the number is still `old`, and say whether it was."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = find_address(context, builder, signature, values, _WHOLE)
        return builder.extract_value(builder.cmpxchg(address, *values[2:], "acq_rel", "acquire"), 1)

    return types.boolean(array, types.intp, types.int64, types.int64), generate


@intrinsic
def pause(_: Any) -> Any:
    """Idle for some tens of cycles, and leave them to the core's other thread."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        if _HAS_PAUSE:
            kind = ir.FunctionType(ir.VoidType(), [])
            builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.sse2.pause"), [])
        else:
            builder.fence("seq_cst")

    return types.void(), generate
