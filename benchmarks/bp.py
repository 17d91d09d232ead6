"""One BP gradient beside JAX's, and the LXSAWOA-MBP search beside mealpy over scikit-learn's MLP."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import jax
import numpy as np
from numba import njit

from benchmarks.harness import Result, best_time
from benchmarks.plant_rows import plant_rows
from clearwell.kernels.networks.engine import tiled
from clearwell.kernels.networks.team import backpropagate, form_team
from clearwell.models.bp import BPNetwork, SearchedBPNetwork

REPEATS, RATE = 200, 0.01


def run() -> Iterator[Result]:
    for rows, shape in (24, (8, 18, 10)), (400, (8, 18, 10)), (4000, (30, 7, 16, 12)):
        yield gradient(rows, shape)
    if "MEALPY_PYTHON" not in os.environ:
        print(
            "For the searches, set MEALPY_PYTHON to a Python with requirements-mealpy.txt.", file=sys.stderr
        )
        return
    for rows, columns in (24, 8), (400, 8), (900, 20):
        yield search(rows, columns, evaluations=100)


def gradient(rows, shape):
    """Both sides take plain descent steps inside a compiled loop, so that neither pays for calls."""
    X, y = (values.astype(np.float32) for values in plant_rows(rows, shape[0]))
    graph = BPNetwork(centred=False)._graph(shape[0], shape[1:])
    start = np.random.default_rng(0).uniform(-1, 1, graph.weight_count).astype(np.float32)

    network, tiles = graph.network(rows), tiled(X, y)

    def ours():
        with form_team(network, graph.weight_count, tiles) as team:
            return descend(team, start)

    layers = [(layer.matrix(start)[:-1], layer.matrix(start)[-1]) for layer in graph.layers]
    theirs = partial(descend_in_jax, *jax.device_put((layers, X, y)))
    note = f"error after {REPEATS} steps {ours():.5f} and {theirs():.5f}"
    times = [best_time(work, 5) / REPEATS * 1e6 for work in (ours, lambda: theirs().block_until_ready())]
    work = f"One gradient of {'-'.join(map(str, shape))}-1, {rows:,} rows"
    return Result(work, times[0], "JAX", times[1], "µs", note)


@njit(nogil=True)
def descend(team, start):
    weights, slopes = start.copy(), start.copy()
    for _ in range(REPEATS):
        error = backpropagate(team, weights, slopes)
        for index in range(len(weights)):
            weights[index] -= np.float32(RATE) * slopes[index]
    return error


@jax.jit
def descend_in_jax(start, X, y):
    def loss(layers):
        values = X
        for weights, biases in layers[:-1]:
            values = jax.nn.sigmoid(values @ weights + biases)
        return (((values @ layers[-1][0] + layers[-1][1])[:, 0] - y) ** 2).mean()

    def step(layers, _):
        error, slopes = jax.value_and_grad(loss)(layers)
        return jax.tree.map(lambda w, g: w - RATE * g, layers, slopes), error

    return jax.lax.scan(step, start, length=REPEATS)[1][-1]


def search(rows, columns, evaluations):
    X, y = plant_rows(rows, columns)
    model = SearchedBPNetwork(max_evaluations=evaluations, random_state=0).fit(X, y)
    began = time.process_time()
    ours = best_time(partial(model.fit, X, y), repeats=1)
    busy = (time.process_time() - began) / ours
    job = {
        "X": X.tolist(),
        "y": y.tolist(),
        "evaluations": evaluations,
        "epochs": model.epochs,
        "penalty": model.penalty,
    }
    command = [os.environ["MEALPY_PYTHON"], "-I", Path(__file__).with_name("bp_mealpy.py")]
    theirs, error = json.loads(subprocess.check_output(command, input=json.dumps(job), text=True))
    note = f"held-back RMSE {model.history_[-1]:.3f} and {error:.3f}; Clearwell kept {busy:.1f} cores busy"
    return Result(
        f"Search of {evaluations} networks, {rows} rows × {columns}", ours, "mealpy", theirs, note=note
    )
