"""Recurrent networks, ordinary and quantum-weighted, after Zhang, Yao and Luo."""

import math
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, validate_data

from clearwell.arrays import Bools, Floats, Floats32, Ints
from clearwell.kernels.networks.engine import empty_batch
from clearwell.kernels.networks.graph import Graph, Network, Op
from clearwell.kernels.networks.minibatch import new_trainee, train
from clearwell.kernels.networks.phases import activity_places
from clearwell.kernels.networks.team import form_team
from clearwell.kernels.networks.updates import Rule, new_updater
from clearwell.kernels.simd import WIDTH
from clearwell.language import say
from clearwell.learners.scale import Scale
from clearwell.models.cells import CELLS
from clearwell.models.network import MAX_EPOCHS, MAX_UNITS, NetworkRegressor, blocks, in_slices

_QUANTUM = "qw"
CELL_NAMES = [prefix + name for prefix in (_QUANTUM, "") for name in CELLS]
OPTIMIZERS = {rule.name.lower(): rule for rule in Rule}
OUTPUTS = {"identity": Op.IDENTITY, "sigmoid": Op.SIGMOID, "relu": Op.RELU}

_MAX_STEPS = 1000


class RecurrentNetwork(NetworkRegressor):
    """Predicts one value from each window. X has the shape (rows, steps, features), oldest step first.

    The defaults are those of doi:10.12153/j.issn.1674-991X.20221049. Each feature and y are scaled to [0, 1].

    Args:
        cell: qwmgu, qwgru or qwlstm, with weights cos(λ - μ) and no biases; or mgu, gru or lstm.
        hidden: The number of units.
        epochs: Passes over the training windows.
        batch_size: Windows per update.
        optimizer: adam, sgd, momentum, adagrad, rmsprop, ftrl or proximal.
        learning_rate: The optimiser's η.
        momentum: Used by the optimiser of that name.
        l1, l2: Penalties, used by ftrl and proximal.
        output: The read-out's activation: identity, sigmoid or relu.
        clean: Fill a missing input with its feature's training mean, and leave out of training each window
            in which an input or the target lies far from the mean.
        z_threshold: How far that is, in standard deviations.
        control: Start from the weights of the quantum-weighted cell with this seed, and train them directly,
            as an ordinary cell without biases.
        shuffle: Whether each epoch takes the windows in a new order.
        random_state: Seeds the start and the order.

    Attributes:
        history_: Each epoch's mean squared error, on the scaled target.
        parameters_: What was trained: the phases of a quantum-weighted cell, or else the weights.
        n_dropped_: How many training windows `clean` left out.
        coef_, intercept_: With the identity output, a prediction is `hidden_states(X) @ coef_ + intercept_`.
    """

    def __init__(
        self,
        cell: str = "qwmgu",
        hidden: int = 5,
        epochs: int = 1000,
        batch_size: int = 96,
        optimizer: str = "adam",
        *,
        learning_rate: float = 0.001,
        momentum: float = 0.9,
        l1: float = 0.0,
        l2: float = 0.0,
        output: str = "identity",
        clean: bool = False,
        z_threshold: float = 2.5,
        control: bool = False,
        shuffle: bool = True,
        random_state: int | None = None,
    ):
        self.cell = cell
        self.hidden = hidden
        self.epochs = epochs
        self.batch_size = batch_size
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.l1 = l1
        self.l2 = l2
        self.output = output
        self.clean = clean
        self.z_threshold = z_threshold
        self.control = control
        self.shuffle = shuffle
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.check_settings()
        windows, target = validate_data(self, X, y, y_numeric=True, **self._accepted())
        if windows.ndim != 3 or not 1 <= windows.shape[1] <= _MAX_STEPS or not windows.shape[2]:
            self._fail(
                say(
                    "X must have the shape (rows, steps, features), with 1 to {most} steps, not {shape}. "
                    "For a single feature, pass X[:, :, None].",
                    most=_MAX_STEPS,
                    shape=windows.shape,
                )
            )
        self.window_shape_ = windows.shape[1:]
        target = np.asarray(target, np.float64)
        kept = self._learn_cleaning(windows, target) if self.clean else np.ones(len(windows), np.bool_)
        self._train(self._training_table(windows, target, kept))
        self._check_fit(self._network(), windows if kept.all() else windows[kept], target[kept])
        return self

    def predict(self, X: ArrayLike) -> Floats:
        windows = self._query_windows(X)
        return self._predict(self._network(), windows)

    def hidden_states(self, X: ArrayLike) -> Floats:
        """Each window's last hidden state, as an array of shape (rows, hidden)."""
        windows = self._query_windows(X)
        return np.concatenate([states for _, states in self._outputs(self._network(), windows)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        tags.input_tags.allow_nan = self.clean
        return tags

    def check_settings(self) -> None:
        self._require_choice("cell", CELL_NAMES)
        self._require_integer("hidden", 1, MAX_UNITS)
        self._require_integer("epochs", 1, MAX_EPOCHS)
        self._require_integer("batch_size", 1)
        self._require_choice("optimizer", OPTIMIZERS)
        self._require_number("learning_rate", 0, above=True)
        self._require_number("momentum", 0, 1)
        self._require_number("l1", 0)
        self._require_number("l2", 0)
        self._require_number("z_threshold", 0, above=True)
        self._require_choice("output", OUTPUTS)
        for name in "clean", "control", "shuffle":
            self._require_choice(name, (True, False))

    def _accepted(self) -> dict[str, object]:
        return {
            "dtype": np.float64,
            "allow_nd": True,
            "ensure_all_finite": "allow-nan" if self.clean else True,
        }

    def _query_windows(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        if np.shape(X)[1:] != tuple(self.window_shape_):
            steps, features = self.window_shape_
            self._fail(
                say(
                    "X must have the shape (rows, {steps}, {features}), as in training, not {shape}.",
                    steps=steps,
                    features=features,
                    shape=np.shape(X),
                )
            )
        return np.asarray(validate_data(self, X, reset=False, **self._accepted()))

    def _training_table(self, windows: Floats, target: Floats, kept: Bools) -> Floats32:
        """Learn the scales. Returns a row per kept window: its inputs, then its target."""
        self.n_dropped_ = int((~kept).sum())
        parts = [(block, kept[block]) for block in blocks(windows) if kept[block].any()]
        extremes = np.concatenate([_extremes(self._filled(windows[block][rows])) for block, rows in parts])
        # One scale per feature, repeated for each step: NumPy is slow to broadcast a short last axis.
        extremes = extremes[:, np.newaxis].repeat(windows.shape[1], axis=1)
        self.x_scale_ = Scale.to_range(extremes, 0, 1).ignoring_constants(extremes)
        self._scale_target(target[kept], Scale.to_range(target[kept], 0, 1))

        table, end = np.empty((kept.sum(), windows[0].size + 1), np.float32), 0
        table[:, -1] = self.y_scale_.apply(target[kept])
        for block, rows in parts:
            first, end = end, end + rows.sum()
            table[first:end, :-1] = self._scaled(windows[block][rows]).reshape(end - first, -1)
        return table

    def _learn_cleaning(self, windows: Floats, target: Floats) -> Bools:
        """Which windows to train on. A feature that is never measured is filled with 0."""
        kept = _usual(target, self.z_threshold)
        self.means_ = np.zeros(windows.shape[2])
        for feature, values in enumerate(windows.transpose(2, 0, 1)):
            if not np.isnan(values).all():
                self.means_[feature] = np.nanmean(values)
            filled = np.nan_to_num(values, nan=self.means_[feature])
            kept &= _usual(filled, self.z_threshold).all(axis=1)
        if not kept.any():
            self._fail(
                say(
                    "every training window holds an outlier, so clean=True leaves none. "
                    "Set clean=False, raise z_threshold, or use shorter windows."
                )
            )
        return kept

    def _filled(self, windows: Floats) -> Floats:
        return np.where(np.isnan(windows), self.means_, windows) if self.clean else windows

    def _scaled(self, X: Floats) -> Floats:
        """A constant feature is held midway, where it gives a quantum-weighted cell a bias."""
        return np.asarray(super()._scaled(self._filled(X)) + 0.5 * np.isinf(self.x_scale_.factor))

    def _graph(self) -> Graph:
        graph = Graph(self.window_shape_[1], biases=not (self.cell.startswith(_QUANTUM) or self.control))
        state = graph.state(self.hidden)
        new_state = CELLS[self.cell.removeprefix(_QUANTUM)](graph, self.hidden, graph.inputs, state)
        graph.carry(state, new_state)
        graph.layer(OUTPUTS[self.output], 1, new_state)
        return graph

    def _network(self) -> Network:
        return self._lay_out(self._graph(), self.window_shape_[0])

    def _train(self, table: Floats32) -> None:
        graph, random, steps = self._graph(), self._generator(), self.window_shape_[0]
        start, activities = self._start(graph, random)
        trainee = new_trainee(start, activities)
        batch = empty_batch(table, self.batch_size)
        seed = random.integers(2**63, size=1) if self.shuffle else np.empty(0, np.int64)
        rule = OPTIMIZERS[self.optimizer]
        updater = new_updater(rule, len(start), self.learning_rate, self.momentum, self.l1, self.l2)
        losses = np.zeros(self.epochs)
        with form_team(graph.network(batch.size, steps), graph.weight_count, batch, table) as team:
            in_slices(
                partial(train, team, trainee, updater, seed, losses),
                self.epochs,
                graph.weight_count * steps * len(table) * math.ceil(WIDTH / batch.size),
                say("Training the {cell} network", cell=self.cell.upper()),
            )
        parameters = trainee.parameters[: len(start)].astype(np.float64)
        self._require_convergence(losses, parameters)
        self.history_, self.parameters_ = losses, parameters
        self.weights_ = parameters if activities is None else _cosines(parameters, activities)
        read_out = graph.layers[-1].matrix(self.weights_)[:, 0]
        self.coef_ = read_out[: self.hidden] * self.output_scale_.factor
        self.intercept_ = float(self.output_scale_.undo(read_out[self.hidden :].sum()))

    def _start(self, graph: Graph, random: np.random.Generator) -> tuple[Floats, Ints | None]:
        """The first parameters, and if they are phases, where each weight finds its activity phase."""
        if graph.biases:
            return _glorot(graph, random), None
        activities = activity_places(graph)
        phases = random.uniform(0, 2 * math.pi, activities.max() + 1)
        return (_cosines(phases, activities), None) if self.control else (phases, activities)


def _cosines(phases: Floats, activities: Ints) -> Floats:
    return np.asarray(np.cos(phases[: len(activities)] - phases[activities]))


def _glorot(graph: Graph, random: np.random.Generator) -> Floats:
    """Uniform weights, scaled for each operand's matrix, and zero biases."""
    parts = []
    for layer in graph.layers:
        units = layer.result.units
        for operand in layer.operands:
            parts.append(
                math.sqrt(6 / (operand.units + units)) * random.uniform(-1, 1, operand.units * units)
            )
        parts.append(np.zeros(units))
    return np.concatenate(parts)


def _usual(values: Floats, z_threshold: float) -> Bools:
    return np.asarray(np.abs(Scale.standard(values.ravel()).apply(values)) <= z_threshold)


def _extremes(windows: Floats) -> Floats:
    return np.array([windows.min(axis=0).min(axis=0), windows.max(axis=0).max(axis=0)])
