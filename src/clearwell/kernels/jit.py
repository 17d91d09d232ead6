"""The two ways in which a loop is compiled. Both compile on first call, cache on disk and release the GIL."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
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
    # Numba files cached code under this name, and notices changes only in the function's own file. Code that
    # has inlined an older version of another file could write outside its arrays.
    function.__qualname__ += f"_{_digest_sources(Path(__file__).parent):08x}"
    dispatcher = numba.njit(fastmath=fastmath, **_OPTIONS)(function)
    with suppress(RuntimeError):  # an account that can write nowhere compiles each time
        dispatcher.enable_caching()
    return cast(F, dispatcher)


@cache
def _digest_sources(folder: Path) -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(folder.rglob("*.py"))))
