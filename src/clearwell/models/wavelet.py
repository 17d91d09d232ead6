"""The Morlet wavelet network of Guo et al. (2019), doi:10.11907/rjdk.191715."""

from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from clearwell.arrays import Floats
from clearwell.kernels.networks.engine import tiled
from clearwell.kernels.networks.graph import Graph, Op
from clearwell.kernels.networks.steepest import descend, new_slope, weights_of
from clearwell.kernels.networks.team import form_team
from clearwell.language import say
from clearwell.learners.scale import Scale
from clearwell.models.network import MAX_EPOCHS, MAX_UNITS, NetworkRegressor, in_slices

ACTIVATIONS = {"morlet": Op.MORLET, "tanh": Op.TANH}
PRINTED = {"penalty": 0.0, "backtrack": False, "train_wavelets": False}  # training as in the paper

_PAPER_ROWS = 149


class WaveletNetwork(NetworkRegressor):
    """Predicts Σ v ψ((W·x - b)/a), with ψ(t) = cos(frequency × t) exp(-t²/2). X and y are scaled to [-1, 1].

    Args:
        hidden: The number of wavelets.
        epochs: The most steps of full-batch descent.
        learning_rate: As the paper gives it, for half the sum of squared errors over 149 rows. Other
            numbers of rows take steps of the same size.
        frequency: Of the wavelet.
        dilation: Each wavelet's a at the start. Each b starts at 0.
        train_wavelets: Train a and b too. With False, as printed, only even functions can be learned.
        activation: "tanh" gives the paper's BP comparator: tanh units with biases, and an output bias.
        penalty: The loss is (sum of squared errors + `penalty` × sum of squares of W/a, b/a and v) / rows.
            The paper has none, and then learns the noise of a few hundred plant rows. A wavelet is
            steeper than a tanh unit, so it needs more than the 1 that suits those.
        tol: Stop once an epoch changes the loss by less than this share.
        backtrack: Take back a step that raises the loss, and halve the rate. With False, as printed, too
            high a rate diverges.
        random_state: Seeds the start.

    Attributes:
        history_: The loss after each epoch, on the scaled target.
        input_weights_, shifts_, dilations_, output_weights_: W (a column per wavelet), b, a and v.
    """

    def __init__(
        self,
        hidden: int = 9,
        epochs: int = 1000,
        learning_rate: float = 0.003,
        *,
        frequency: float = 1.75,
        dilation: float = 0.5,
        train_wavelets: bool = True,
        activation: str = "morlet",
        penalty: float = 3.0,
        tol: float = 1e-6,
        backtrack: bool = True,
        random_state: int | None = None,
    ):
        self.hidden = hidden
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.frequency = frequency
        self.dilation = dilation
        self.train_wavelets = train_wavelets
        self.activation = activation
        self.penalty = penalty
        self.tol = tol
        self.backtrack = backtrack
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        inputs, target = self._training_rows(X, y)
        self.x_scale_ = Scale.to_range(inputs, -1, 1).ignoring_constants(inputs)
        self._scale_target(target, Scale.to_range(target, -1, 1))
        graph, rows = self._graph(), tiled(self._scaled(inputs), self.y_scale_.apply(target))
        network = graph.network(rows.size, frequency=self.frequency)
        run = new_slope(
            *self._start(),
            self.hidden,
            self.penalty / rows.size,
            self.learning_rate * _PAPER_ROWS / 2,
            self.epochs,
        )
        with form_team(network, graph.weight_count, rows) as team:
            train = partial(descend, team, run, float(self.tol), bool(self.backtrack))
            work = graph.weight_count * rows.size
            self.n_iter_ = in_slices(train, self.epochs, work, say("Training the wavelet network"))
        losses = run.losses[: self.n_iter_ + 1]
        self._require_convergence(losses, run.parameters)
        self.history_, self.weights_ = losses[1:].copy(), weights_of(run)
        table = run.parameters[: -self.hidden - 1].reshape(-1, self.hidden)
        self.input_weights_, self.shifts_, self.output_weights_ = table[:-2], table[-2], table[-1]
        self.dilations_ = run.parameters[-self.hidden :]
        self._check_fit(network, inputs, target)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        rows = self._query_rows(X)
        return self._predict(self._lay_out(self._graph(), frequency=self.frequency), rows)

    def check_settings(self) -> None:
        self._require_integer("hidden", 1, MAX_UNITS)
        self._require_integer("epochs", 1, MAX_EPOCHS)
        self._require_number("learning_rate", 0, above=True)
        self._require_number("frequency", 0, 1000)
        self._require_number("dilation", 0.001)
        self._require_choice("activation", ACTIVATIONS)
        self._require_number("penalty", 0, 1e6)
        self._require_number("tol", 0)
        for name in "train_wavelets", "backtrack":
            self._require_choice(name, (True, False))

    def _graph(self) -> Graph:
        graph = Graph(self.n_features_in_)
        graph.layer(Op.IDENTITY, 1, graph.layer(ACTIVATIONS[self.activation], self.hidden, graph.inputs))
        return graph

    def _start(self) -> tuple[Floats, Floats]:
        """The first parameters, and 1 for each that is trained."""
        random, reach, units = self._generator(), 2.4 / self.n_features_in_, self.hidden
        wavelets = self.activation == "morlet"
        groups = [
            (random.uniform(-reach, reach, self.n_features_in_ * units), True),
            (np.zeros(units), self.train_wavelets or not wavelets),
            (random.uniform(-reach, reach, units), True),
            (np.zeros(1), not wavelets),
            (np.full(units, self.dilation if wavelets else 1.0), self.train_wavelets and wavelets),
        ]
        free = [np.full(len(values), float(trained)) for values, trained in groups]
        return np.concatenate([values for values, _ in groups]), np.concatenate(free)
