"""The two ways in which a loop is compiled. Both compile on first call, cache on disk and release the GIL."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile with IEEE arithmetic: NaN and infinity mean what they should."""
    return cast(F, numba.njit(**_OPTIONS)(function))


def fast_kernel(function: F) -> F:
    """Compile with reordered arithmetic, so that sums vectorise. Never test for NaN in such code."""
    return cast(F, numba.njit(fastmath=True, **_OPTIONS)(function))
