"""The parts of a Gaussian process's covariance, and of its gradient, that take each pair of rows in turn."""

import math

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.kernels.jit import fast_kernel
from clearwell.kernels.simd import inlined

_DEGREE = 12  # of the series of exp, which need cover only half a doubling
_SERIES = np.array([1 / math.factorial(power) for power in range(_DEGREE + 1)])
_LEAST_EXPONENT = -200.0
_LOG_2 = math.log(2)
_EXPONENT_BIAS, _FRACTION_BITS = 1023, 52  # of a double


@fast_kernel
def add_radial(products: Floats, own: Floats, others: Floats, matrix: Floats) -> None:
    """Turn each of `products` into exp(products[i, j] + own[i] + others[j]), and add that to `matrix`."""
    for i in range(len(own)):
        radial, total, shift = products[i], matrix[i], own[i]
        for j in range(len(others)):
            radial[j] = _exp(radial[j] + shift + others[j])
        for j in range(len(others)):
            total[j] += radial[j]


@fast_kernel
def add_by_lag(times: Ints, other_times: Ints, by_lag: Floats, matrix: Floats) -> None:
    """The last of `by_lag` stands for all longer lags too."""
    longest = len(by_lag) - 1
    for i in range(len(times)):
        total, time = matrix[i], times[i]
        for j in range(len(other_times)):
            total[j] += by_lag[np.uint64(min(abs(time - other_times[j]), longest))]


@fast_kernel
def sum_by_lag(times: Ints, matrix: Floats, by_lag: Floats) -> None:
    """The reverse of `add_by_lag`, for a symmetric `matrix`."""
    longest = len(by_lag) - 1
    for i in range(len(times)):
        by_lag[0] += matrix[i, i]
        for j in range(i):
            by_lag[np.uint64(min(abs(times[i] - times[j]), longest))] += 2 * matrix[i, j]


@inlined
def _exp(exponent: float) -> float:
    """Unlike the C library's and, without AVX-512, NumPy's, it runs in vectors."""
    exponent = max(exponent, _LEAST_EXPONENT)
    doublings = np.floor(exponent / _LOG_2 + 0.5)
    rest, total = exponent - doublings * _LOG_2, 0.0
    for power in range(_DEGREE, -1, -1):
        total = total * rest + _SERIES[power]
    scale = np.int64((np.int64(np.int32(doublings)) + _EXPONENT_BIAS) << _FRACTION_BITS)
    return float(total * scale.view(np.float64))
