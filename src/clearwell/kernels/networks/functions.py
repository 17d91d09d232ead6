"""Elementary functions of lanes, as minimax fits that are good to a few roundings of float32.

The C library's versions take one number at a time. Each of these passes NaN on.
"""

import math

from clearwell.kernels.simd import Lanes, if_above, inlined, nearest_whole, power_of_two

_TANH_ABOVE = 0.134125093, 3.53315516e-3, 2.12369756e-5, 1.42502861e-8
_TANH_BELOW = 0.46745833, 2.60194212e-2, 3.34745055e-4, 8.13725443e-7


@inlined
def clip(x: Lanes, limit: float) -> Lanes:
    low = if_above(-limit, x, -limit, x)
    return if_above(low, limit, limit, low)


@inlined
def tanh(z: Lanes) -> Lanes:
    return _scaled_tanh(z, 1.0)


@inlined
def _scaled_tanh(z: Lanes, k: float) -> Lanes:
    """k tanh(kz). The compiler works the constant k into the coefficients, so that it costs nothing."""
    x = clip(z, 8.5 / k)
    return x * _polynomial(_TANH_ABOVE, x * x, k * k, k * k) / _polynomial(_TANH_BELOW, x * x, k * k, 1.0)


@inlined
def _polynomial(coefficients: tuple[float, ...], u: Lanes, k: float, factor: float) -> Lanes:
    """`factor` times 1 + a ku + b (ku)² + c (ku)³ + d (ku)⁴."""
    a, b, c, d = coefficients
    tail = factor * k**2 * b + u * (factor * k**3 * c + u * (factor * k**4 * d))
    return factor + u * (factor * k * a + u * tail)


@inlined
def sigmoid(z: Lanes) -> Lanes:
    return 0.5 + _scaled_tanh(z, 0.5)


@inlined
def gaussian(t: Lanes) -> Lanes:
    """exp(-t²/2), but never below 2**-40: smaller values would breed slow subnormal numbers."""
    exponent = t * t * (-0.5 / math.log(2))
    exponent = if_above(-40, exponent, -40, exponent)
    whole = nearest_whole(exponent)
    r = exponent - whole
    tail = 0.240221197 + r * (5.55071329e-2 + r * (9.67554129e-3 + r * 1.32764668e-3))
    return (1.00000007 + r * (0.693146967 + r * tail)) * power_of_two(whole)


@inlined
def sine_and_cosine(angle: Lanes) -> tuple[Lanes, Lanes]:
    turns = angle * (0.5 / math.pi)
    r = turns - nearest_whole(turns)
    u = r * r
    odd = 81.5961841 + u * (-76.5801028 + u * (41.2054035 + u * -12.2712743))
    even = 64.9391191 + u * (-85.4501678 + u * (60.1678471 + u * (-25.9683626 + u * 6.52967132)))
    return r * (6.28318282 + u * (-41.3414214 + u * odd)), 1 + u * (-19.7392045 + u * even)
