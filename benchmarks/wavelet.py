"""Training the wavelet network, beside the same descent in fully compiled JAX."""

from collections.abc import Iterator
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.harness import Result, best_time
from benchmarks.plant_rows import plant_rows
from clearwell.models.wavelet import WaveletNetwork

EPOCHS = 1000
PENALTY = WaveletNetwork().penalty


def run() -> Iterator[Result]:
    for rows, columns in (24, 5), (149, 5), (1500, 12), (6000, 30):
        X, y = plant_rows(rows, columns)
        model = WaveletNetwork(epochs=EPOCHS, tol=0, random_state=0).fit(X, y)
        ours = best_time(partial(model.fit, X, y), repeats=5)

        first = WaveletNetwork(epochs=1, learning_rate=1e-30, random_state=0).fit(X, y)
        start = first.input_weights_, first.shifts_, first.dilations_, first.output_weights_
        given = jax.tree.map(jnp.float32, (start, model.x_scale_.apply(X), model.y_scale_.apply(y)))
        final = float(descend(*given))
        theirs = best_time(lambda given=given: descend(*given).block_until_ready())
        note = f"final loss {model.history_[-1]:.5f} and {final:.5f}"
        yield Result(
            f"{rows:,} rows × {columns}, {EPOCHS:,} epochs", ours * 1e3, "JAX", theirs * 1e3, "ms", note
        )


@jax.jit
def descend(start, X, y):
    @jax.value_and_grad
    def loss(parameters):
        W, b, a, v = parameters
        W, b = W / a, b / a
        t = X @ W - b
        errors = (jnp.cos(1.75 * t) * jnp.exp(-t * t / 2)) @ v - y
        return (errors @ errors + PENALTY * ((W * W).sum() + b @ b + v @ v)) / len(y)

    def epoch(_, state):
        parameters, value, gradient, rate = state
        trial = jax.tree.map(lambda p, g: p - rate * g, parameters, gradient)
        new = trial, *loss(trial), rate
        old = parameters, value, gradient, rate / 2
        return jax.tree.map(partial(jnp.where, new[1] <= value), new, old)

    return jax.lax.fori_loop(0, EPOCHS, epoch, (start, *loss(start), np.float32(0.003 * 149 / 2)))[1]
