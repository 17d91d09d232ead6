"""What the neural networks share: scaled inputs, and training that shows progress and can be stopped."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext

import numpy as np

from clearwell.arrays import Floats
from clearwell.kernels.networks.engine import outputs
from clearwell.kernels.networks.graph import Graph, Network
from clearwell.kernels.simd import WIDTH
from clearwell.language import say
from clearwell.learners.cautions import caution_poor_fit, fits_worse_than_mean
from clearwell.learners.scale import Scale
from clearwell.models.base import Regressor
from clearwell.progress import stage

MAX_UNITS = 500
MAX_EPOCHS = 1_000_000

_FARTHEST = 1e6  # every unit is saturated long before a scaled input gets here, and float32 cannot overflow
_SLICE = 2e9  # weights × rows × epochs: about a tenth of a second
_BLOCK = 2**15  # numbers scaled at a time, so that the copies stay in the cache


class NetworkRegressor(Regressor):
    """After `fit`, `weights_` holds every layer's weights, for inputs and a target that are scaled."""

    x_scale_: Scale
    weights_: Floats

    def _scale_target(self, y: Floats, scale: Scale) -> None:
        """A constant target gives no unit to measure the network's errors in, so it is predicted as it is."""
        self.y_scale_ = scale
        self.output_scale_ = scale if np.ptp(y) else Scale(np.asarray(y[0]), np.zeros(()))

    def _scaled(self, X: Floats) -> Floats:
        return self.x_scale_.apply(X).clip(-_FARTHEST, _FARTHEST)

    def _lay_out(self, graph: Graph, steps: int = 1, frequency: float = 0.0) -> Network:
        """The fitted network, with memory for predicting."""
        if graph.weight_count != len(self.weights_):  # the kernels check no bounds
            self._fail(say("its settings have changed since fit. Fit it again."))
        return graph.network(1, steps, frequency)

    def _predict(self, network: Network, X: Floats) -> Floats:
        return self.output_scale_.undo(np.concatenate([y for y, _ in self._outputs(network, X)]))

    def _outputs(self, network: Network, X: Floats) -> Iterator[tuple[Floats, Floats]]:
        """Block by block, the scaled predictions and the values from which the read-out makes them."""
        return (outputs(network, self.weights_, self._scaled(X[block])) for block in blocks(X))

    def _check_fit(self, network: Network, X: Floats, y: Floats) -> None:
        if fits_worse_than_mean(lambda rows: self._predict(network, rows), X, y):
            advice = say("Training has failed: try more epochs, other settings or another seed.")
            caution_poor_fit(self, advice)

    def _require_convergence(self, losses: Floats, weights: Floats) -> None:
        # The target spans about 1, so a loss that ends above 100, and far above its start, has run away.
        bounded = np.isfinite(losses).all() and losses[-1] < 100 * max(losses[0], 1)
        if bounded and np.abs(weights).max() < 1e15:
            return
        if hasattr(self, "learning_rate"):
            self._fail(say("training diverged. Lower learning_rate."))
        self._fail(say("training diverged. Check the data for absurd values."))


def blocks(X: Floats) -> list[slice]:
    size = WIDTH * max(1, _BLOCK // (WIDTH * X[0].size))
    return [slice(first, first + size) for first in range(0, len(X), size)]


def in_slices(run: Callable[[int, int], int], epochs: int, work: int, description: str | None) -> int:
    """Train by `run(first, end)`, which returns the epochs done so far, until it stops short or all are done.

    Compiled code cannot be interrupted, so it gets few epochs at a time. `work` is one's weights × rows.
    """
    size, done = max(1, int(_SLICE // work)), 0
    with stage(description, epochs) if description else nullcontext(lambda amount: None) as advance:
        while done < epochs:
            first, end = done, min(done + size, int(epochs))
            done = run(first, end)
            advance((end if done == end else epochs) - first)
            if done < end:
                break
    return done
