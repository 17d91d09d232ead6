"""How many numbers the processor that Numba compiles for can hold in its vector registers."""

import platform

import numba
from numba.core.codegen import get_host_cpu_features

_VECTORS_HELD = 8  # the matrix products keep five sums, a source and a weight in registers


def choose_width(machine: str, features: str) -> int:
    """The lanes in a vector. Any more, and the kernels' sums would spill from the registers to memory.

    `features` is LLVM's list, such as "+avx2,-avx512f".
    """
    present = features.split(",")
    if machine.lower() in ("aarch64", "arm64"):
        registers, lanes = 32, 4
    elif "+avx512f" in present:
        registers, lanes = 16, 16  # it has 32, but vectors wider than this would be mostly padding
    elif "+avx" in present:
        registers, lanes = 16, 8
    else:
        registers, lanes = 16, 4
    return registers // _VECTORS_HELD * lanes


def find_width() -> int:
    """Numba files its cached code under the same features, so none is run at another width."""
    features = numba.config.CPU_FEATURES
    return choose_width(platform.machine(), get_host_cpu_features() if features is None else features)
