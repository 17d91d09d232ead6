"""The networks in plain double-precision NumPy, from the papers' equations."""

import numpy as np
from scipy.special import expit as sigmoid


def finite_differences(f, x, step=1e-6):
    return np.array([f(x + change) - f(x - change) for change in step * np.eye(len(x))]) / (2 * step)


def to_range(values, low, high, axis=0):
    return low + (high - low) * (values - values.min(axis)) / np.ptp(values, axis)


def taker(flat):
    numbers = iter(flat)
    return lambda *shape: np.fromiter(numbers, float, np.prod(shape)).reshape(shape)


def recurrent(cell, units, parameters, X, output="identity", biases=True):
    """Predictions and last hidden states."""
    take, quantum, kind = taker(parameters), cell.startswith("qw"), cell.removeprefix("qw")

    def bias(size):
        return take(size) if biases and not quantum else 0

    gates = [
        [take(units, units), take(X.shape[2], units), bias(units)]
        for _ in range({"mgu": 2, "gru": 3, "lstm": 4}[kind])
    ]
    v, v0 = take(units, 1), bias(1)
    if quantum:
        gates = [[np.cos(U - take(units)), np.cos(W - take(units)), 0] for U, W, _ in gates]
        v = np.cos(v - take(1))

    def P(gate, x, h):
        U, W, b = gates[gate]
        return x @ W + h @ U + b

    h = c = np.zeros((len(X), units))
    for x in X.swapaxes(0, 1):
        if kind == "mgu":
            f = sigmoid(P(0, x, h))
            h = (1 - f) * h + f * np.tanh(P(1, x, f * h))
        elif kind == "gru":
            z, r = sigmoid(P(0, x, h)), sigmoid(P(1, x, h))
            h = (1 - z) * h + z * np.tanh(P(2, x, r * h))
        else:
            i, f, o = (sigmoid(P(gate, x, h)) for gate in range(3))
            c = f * c + i * np.tanh(P(3, x, h))
            h = o * np.tanh(c)
    y = (h @ v + v0)[:, 0]
    return {"identity": y, "sigmoid": sigmoid(y), "relu": np.maximum(y, 0)}[output], h


def bp(widths, weights, X, unit=sigmoid):
    take = taker(weights)
    for width in widths:
        X = unit(X @ take(X.shape[1], width) + take(width))
    return X @ take(X.shape[1]) + take(1)


def traincgp(f, x, epochs):
    """The loss after each epoch of Polak-Ribière descent with Charalambous's line search."""
    delta, tol, losses, old = 0.01, 0.0005, [], None
    for k in range(epochs):
        g = finite_differences(f, x)
        p = -g if k % len(x) == 0 else -g + (g - old[0]) @ g / (old[0] @ old[0]) * old[1]
        if g @ p / np.linalg.norm(p) >= -0.001 * np.linalg.norm(g):
            p = -g
        old, d = (g, p), p / np.linalg.norm(p)
        if k == 0:
            delta = max(delta, 2 * f(x) / abs(g @ d))
        step = charalambous(lambda t, x=x, d=d: f(x + t * d), delta, tol)
        x, delta = x + step * d, max(step, 0.01)
        tol = min(tol, delta / 20)
        losses.append(f(x))
    return losses


def charalambous(f, delta, tol):
    def s(t):
        return (f(t + 1e-6) - f(t - 1e-6)) / 2e-6

    a, b = 0, delta
    while True:
        m = a if f(a) < f(b) else b
        if b - a <= tol or (f(m) <= f(0) + 0.001 * m * s(0) and abs(s(m)) <= 0.1 * abs(s(0))):
            return m
        if s(b) < 0:
            delta = delta / 3 if f(b) > f(a) else delta * 3
        else:
            w = 3 * (f(a) - f(b)) / (b - a) + s(a) + s(b)
            v = np.sqrt(w * w - s(a) * s(b))
            delta = (b - a) * np.clip(1 - (s(b) + v - w) / (s(b) - s(a) + 2 * v), 0.1, 0.9)
        c = a + delta
        if c > b:
            a, b = b, c
        elif s(c) > 0 or f(c) > f(a):
            b = c
        else:
            a = c


def wavelet(units, parameters, X, frequency=1.75):
    take = taker(parameters)
    W, b, a, v = take(X.shape[1], units), take(units), take(units), take(units)
    t = (X @ W - b) / a
    return np.cos(frequency * t) * np.exp(-t * t / 2) @ v
