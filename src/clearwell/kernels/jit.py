"""The two ways in which a loop is compiled. Both compile on first call, cache on disk and release the GIL."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile with IEEE arithmetic: NaN and infinity mean what they should."""
    return _compiled(function, fastmath=False)


def fast_kernel(function: F) -> F:
    """Compile with reordered arithmetic, so that sums vectorise. Never test for NaN in such code."""
    return _compiled(function, fastmath=True)


def _compiled(function: F, *, fastmath: bool) -> F:
    dispatcher = numba.njit(fastmath=fastmath, **_OPTIONS)(function)
    with suppress(
        RuntimeError
    ):  # an account that can write nowhere, as a service's may be, compiles each time
        dispatcher.enable_caching()
    return cast(F, dispatcher)
