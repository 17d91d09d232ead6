"""Training each recurrent cell, beside the same cell in fully compiled JAX and in PyTorch."""

from collections.abc import Iterator
from functools import partial, reduce

import jax
import jax.numpy as jnp
import numpy as np
import torch
from scipy.signal import lfilter

from benchmarks.harness import Result, best_time
from clearwell.models.recurrent import CELL_NAMES, RecurrentNetwork

ROWS, FEATURES, BATCH = 7008, 6, 96
SIZES = [(3, 5, 100), (12, 20, 10), (24, 20, 10)]  # steps, units, epochs
FUSED = {"mgu": (1, 1), "gru": (2, 1), "lstm": (4,)}  # how many gates share each matrix product


def run() -> Iterator[Result]:
    for steps, units, epochs in SIZES:
        for cell in CELL_NAMES:
            yield from compare(cell, steps, units, epochs)


def compare(cell, steps, units, epochs):
    X, y = windows(steps)
    model = RecurrentNetwork(cell, units, epochs, BATCH, random_state=0).fit(X, y)
    ours = best_time(partial(model.fit, X, y)) / epochs
    work = f"{cell}, {steps} steps × {units} units, per epoch of {ROWS:,} windows"

    start = starting_parameters(cell, units, X, y)
    X, y = model.x_scale_.apply(X).astype(np.float32), model.y_scale_.apply(y).astype(np.float32)
    random = np.random.default_rng(0)
    orders = np.array([random.permutation(ROWS).reshape(-1, BATCH) for _ in range(epochs)])
    given = jax.device_put((start, X, y, orders))
    train = jax.jit(partial(train_in_jax, cell)).lower(*given).compile()
    losses = []
    theirs = best_time(lambda: losses.append(float(train(*given))), repeats=2) / epochs
    note = f"loss after {epochs} epochs {model.history_[-1]:.4f} and {losses[-1]:.4f}"
    yield Result(work, ours * 1e3, "JAX", theirs * 1e3, "ms", note)

    epoch = torch_epoch(cell, units, start, torch.tensor(X), torch.tensor(y))
    epoch(orders[0, :2])
    theirs = best_time(lambda: losses.append(epoch(orders[0])), repeats=1)
    note = f"first epoch's loss {model.history_[0]:.4f} and {losses[-1]:.4f}"
    yield Result(work, ours * 1e3, "PyTorch", theirs * 1e3, "ms", note)


def windows(steps):
    """Simulated hourly signals with a daily cycle. The target is the first signal, an hour on."""
    random = np.random.default_rng(0)
    hours = np.arange(ROWS + steps)[:, None]
    drift = lfilter([0.3], [1, -0.9], random.normal(size=(len(hours), FEATURES)), axis=0)
    signals = drift + np.sin(2 * np.pi * hours / 24 + np.arange(FEATURES))
    return signals[np.arange(ROWS)[:, None] + np.arange(steps)], signals[steps:, 0]


def starting_parameters(cell, units, X, y):
    """Clearwell's own start, as one dict per matrix product, the read-out last."""
    flat = RecurrentNetwork(cell, units, 1, learning_rate=1e-30, random_state=0).fit(X, y).parameters_
    fused, quantum = FUSED[cell.removeprefix("qw")], cell.startswith("qw")
    numbers = iter(flat)
    layers = [({"h": units, "x": FEATURES}, units)] * sum(fused) + [({"h": units}, 1)]

    def take(rows, columns):
        return np.fromiter(numbers, np.float32, rows * columns).reshape(rows, columns)

    bias = {} if quantum else {"b": 1}
    parts = [{name: take(rows, width) for name, rows in (ins | bias).items()} for ins, width in layers]
    if quantum:
        for part, (ins, width) in zip(parts, layers, strict=True):
            part.update({f"mu_{name}": take(1, width) for name in ins})
    groups = np.split(np.array(parts), np.cumsum(fused))
    return [{name: np.hstack([part[name] for part in group]) for name in group[0]} for group in groups]


def loss(library, sigmoid, loop, cell, parameters, X, y):
    """The mean squared error, in either library."""
    if cell.startswith("qw"):
        parameters = [{k: library.cos(p[k] - p[f"mu_{k}"]) for k in "hx" if k in p} for p in parameters]
    units = len(parameters[-1]["h"])

    def product(index, h, x=None):
        p = parameters[index]
        total = h @ p["h"] if x is None else h @ p["h"] + x @ p["x"]
        return total + p["b"] if "b" in p else total

    def step(state, x):
        h, c = state
        sums = product(0, h, x)
        if cell.endswith("lstm"):
            gates = sigmoid(sums[:, : 3 * units])
            c = gates[:, units:-units] * c + gates[:, :units] * library.tanh(sums[:, -units:])
            return gates[:, -units:] * library.tanh(c), c
        gates = sigmoid(sums)
        return h + gates[:, :units] * (library.tanh(product(1, gates[:, -units:] * h, x)) - h), c

    zero = library.zeros((len(y), units))
    h, _ = loop(step, (zero, zero), X.swapaxes(0, 1))
    return ((product(-1, h)[:, 0] - y) ** 2).mean()


def train_in_jax(cell, start, X, y, orders):
    """Every epoch in one compiled call, with the shuffles made beforehand. Returns the last epoch's loss."""

    def loop(step, state, xs):
        return jax.lax.scan(lambda s, x: (step(s, x), None), state, xs, unroll=len(xs) <= 3)[0]

    def adam(state, rows):
        w, m, n, t = state
        value, g = jax.value_and_grad(partial(loss, jnp, jax.nn.sigmoid, loop, cell))(w, X[rows], y[rows])
        m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
        n = jax.tree.map(lambda n, g: 0.999 * n + 0.001 * g * g, n, g)
        rate = 0.001 * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
        w = jax.tree.map(lambda w, m, n: w - rate * m / (jnp.sqrt(n) + 1e-8), w, m, n)
        return (w, m, n, t + 1), value

    zeros = jax.tree.map(jnp.zeros_like, start)
    values = jax.lax.scan(adam, (start, zeros, zeros, 1.0), orders.reshape(-1, BATCH))[1]
    return values[-orders.shape[1] :].mean()


def torch_epoch(cell, units, start, X, y):
    """PyTorch's own layer, from its own start, where it has one; else the cell's equations."""
    if cell in ("gru", "lstm"):
        torch.manual_seed(0)
        layer = getattr(torch.nn, cell.upper())(FEATURES, units, batch_first=True)
        read_out = torch.nn.Linear(units, 1)
        trained = [*layer.parameters(), *read_out.parameters()]

        def error(X, y):
            return ((read_out(layer(X)[0][:, -1])[:, 0] - y) ** 2).mean()
    else:
        parameters = jax.tree.map(partial(torch.tensor, requires_grad=True), start)
        trained, error = (
            jax.tree.leaves(parameters),
            partial(loss, torch, torch.sigmoid, reduce_steps, cell, parameters),
        )
    optimiser = torch.optim.Adam(trained, fused=True)

    def epoch(order):
        total = 0.0
        for rows in order:
            optimiser.zero_grad()
            value = error(X[rows], y[rows])
            value.backward()
            optimiser.step()
            total += value.item()
        return total / len(order)

    return epoch


def reduce_steps(step, state, xs):
    return reduce(step, xs, state)
