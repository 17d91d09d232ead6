"""Back-propagation networks of one to six hidden layers, and Xu's searches for their widths or weights."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from clearwell.arrays import Bools, Floats
from clearwell.kernels.networks.conjugate import descend, new_descent
from clearwell.kernels.networks.engine import TiledRows, errors, tiled
from clearwell.kernels.networks.graph import Graph, Network, Op
from clearwell.kernels.networks.team import form_team
from clearwell.kernels.threads import parallel_map
from clearwell.language import say
from clearwell.learners.scale import Scale
from clearwell.messages import format_whole
from clearwell.models.base import XU_RANGE, Regressor
from clearwell.models.network import MAX_EPOCHS, MAX_UNITS, NetworkRegressor, in_slices
from clearwell.search import METHODS, SearchResult, minimize

PRINTED = {"goal": 0.01, "penalty": 0.0, "centred": False}  # training as in the paper

_MAX_LAYERS = 6
_LOGISTIC_REACH = 4  # how far from 0 a logistic unit still responds
_MAX_SEARCHED_WEIGHTS = 20_000
_WIDTHS = say(
    "a width from 1 to {units}, or a list of up to {layers} of them", units=MAX_UNITS, layers=_MAX_LAYERS
)
_SEARCHES = {
    "widths": say("Searching for the network's widths"),
    "weights": say("Searching for the network's weights"),
}


class _Trained(Regressor):
    """The settings that a network and a search for one share."""

    hidden: Any

    def check_settings(self) -> None:
        self._require_integer("epochs", 1, MAX_EPOCHS)
        self._require_number("goal", 0)
        self._require_number("penalty", 0, 1e6)
        self._require_choice("centred", (True, False))
        widths = self._widths()
        whole = all(isinstance(width, Integral) and not isinstance(width, bool) for width in widths)
        if not (whole and 1 <= len(widths) <= _MAX_LAYERS and 1 <= min(widths) <= max(widths) <= MAX_UNITS):
            self._refuse("hidden", _WIDTHS)

    def _widths(self) -> tuple[int, ...]:
        """`hidden`, as one width per layer."""
        return tuple(np.atleast_1d(np.asarray(self.hidden, dtype=object)).tolist())


class BPNetwork(_Trained, NetworkRegressor):
    """Sigmoid hidden layers and a linear output, trained by conjugate gradients.

    With Xu's own settings, `PRINTED`, training on plant data stops within a few epochs, while the random
    start still rules the predictions. So the defaults differ in those three.

    Args:
        hidden: The hidden layer's width, or a list of one to six widths.
        epochs: The most steps of conjugate gradients.
        goal: Stop once the loss is this low.
        penalty: The loss is (sum of squared errors + `penalty` × sum of squared weights) / rows.
        centred: Scale each column and y to a mean of 0 and a range of 2, use tanh units, and start from
            small weights. With False, as printed, scale to [0.2, 1], use logistic units, and start as Nguyen
            and Widrow do. Both give the same family of functions, but the first needs far fewer epochs.
        initial_weights: Start from these instead, in the order of `weights_`.
        random_state: Seeds the start.

    Attributes:
        widths_: The hidden layers' widths.
        weights_: Layer by layer, a matrix with a column per unit and a row per input, the biases last.
        history_: The loss after each epoch.
    """

    def __init__(
        self,
        hidden: int | Sequence[int] = 5,
        epochs: int = 100,
        *,
        goal: float = 0.0,
        penalty: float = 1.0,
        centred: bool = True,
        initial_weights: ArrayLike | None = None,
        random_state: int | None = None,
    ):
        self.hidden = hidden
        self.epochs = epochs
        self.goal = goal
        self.penalty = penalty
        self.centred = centred
        self.initial_weights = initial_weights
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        inputs, target = self._training_rows(X, y)
        self.widths_ = tuple(map(int, self._widths()))
        self._learn_scales(inputs, target)
        graph = self._graph(inputs.shape[1], self.widths_)
        start, rows = self._start(graph), self._tiled(inputs, target)
        network = graph.network(rows.size)
        weights, losses = self._descend(network, start, rows, say("Training the BP network"))
        self._require_convergence(losses, weights)
        self.weights_, self.history_, self.n_iter_ = weights, losses[1:].copy(), len(losses) - 1
        self._check_fit(network, inputs, target)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        rows = self._query_rows(X)
        return self._predict(self._lay_out(self._graph(rows.shape[1], self.widths_)), rows)

    def _graph(self, features: int, widths: Sequence[int]) -> Graph:
        graph = Graph(features)
        values = graph.inputs
        for width in widths:
            values = graph.layer(Op.TANH if self.centred else Op.SIGMOID, width, values)
        graph.layer(Op.IDENTITY, 1, values)
        return graph

    def _learn_scales(self, X: Floats, y: Floats) -> None:
        def scale(values: Floats) -> Scale:
            if self.centred:
                return Scale(np.asarray(values.mean(axis=0)), Scale.to_range(values, -1, 1).factor)
            return Scale.to_range(values, *XU_RANGE)

        self.x_scale_ = scale(X).ignoring_constants(X)
        self._scale_target(y, scale(y))

    def _tiled(self, X: Floats, y: Floats) -> TiledRows:
        return tiled(self._scaled(X), self.y_scale_.apply(y))

    def _start(self, graph: Graph) -> Floats:
        if self.initial_weights is None:
            draws = self._generator().uniform(-1, 1, graph.weight_count)
            return self._random_start(graph, draws)
        start, count = np.asarray(self.initial_weights), graph.weight_count
        if start.dtype.kind not in "fi" or start.shape != (count,) or not np.isfinite(start).all():
            self._refuse(
                "initial_weights", say("a list of {size} numbers for these widths and inputs", size=count)
            )
        return start.astype(np.float64)

    def _random_start(self, graph: Graph, draws: Floats) -> Floats:
        """The first weights, from uniform draws in [-1, 1]. A constant input gets none."""
        weights, varies = draws[: graph.weight_count].copy(), np.isfinite(self.x_scale_.factor)
        matrices = [layer.matrix(weights) for layer in graph.layers]
        matrices[0][:-1][~varies] = 0
        if self.centred:
            _start_as_glorot(matrices)
        else:
            _start_as_nguyen_widrow(matrices[:-1], varies)
        return weights

    def _descend(
        self, network: Network, start: Floats, rows: TiledRows, description: str | None
    ) -> tuple[Floats, Floats]:
        """The trained weights, and the loss at the start and after each epoch."""
        run = new_descent(start, self.penalty / rows.size, self.epochs)
        with form_team(network, len(start), rows) as team:
            train = partial(descend, team, run, float(self.goal))
            done = in_slices(train, self.epochs, 3 * len(start) * rows.size, description)
        return run.weights[: len(start)].astype(np.float64), run.losses[: done + 1]


def _start_as_glorot(matrices: Sequence[Floats]) -> None:
    """Rescale the draws, in place, so that no unit starts saturated, whatever the layers' widths."""
    for matrix in matrices:
        slopes = matrix[:-1]
        slopes *= math.sqrt(6 / sum(slopes.shape))
        matrix[-1] = 0


def _start_as_nguyen_widrow(hidden: Sequence[Floats], varies: Bools) -> None:
    """Rescale the draws, in place, to spread each layer's logistic units over its inputs' range.

    After a narrow layer, a wide one gets very steep units, which training may never undo.
    """
    low, high = XU_RANGE
    for matrix in hidden:
        slopes, units = matrix[:-1], matrix.shape[1]
        if varies.any():
            length = _LOGISTIC_REACH * 0.7 * units ** (1 / varies.sum())
            slopes *= 2 * length / (high - low) / np.sqrt((slopes**2).sum(axis=0))
            places = (2 * np.arange(units) + 1 - units) / max(units - 1, 1)
            centring = (low + high) / 2 * slopes.sum(axis=0)
            matrix[-1] = length * places * np.sign(slopes[varies.argmax()]) - centring
        varies, low, high = np.ones(units, np.bool_), 0.0, 1.0


class SearchedBPNetwork(_Trained):
    """LXSAWOA-MBP (Xu): a search for each hidden layer's width, or for the weights that training starts from.

    Rows must be in time order. The winner is then trained on all of them.

    Args:
        search: "widths" trains a network for each candidate, once. "weights" scores untrained networks,
            with weights and biases in [-1, 1].
        method, population, iterations, max_evaluations: As for `clearwell.search.minimize`.
        layers, max_width: For "widths": how many hidden layers, up to six, and the most units in each.
        hidden: For "weights": the hidden layer's width, or a list of widths.
        fitness: Where error is measured: on the "held-back" last rows or, as printed, on the "training" rows.
        held_back: The share of rows held back, or their number.
        search_rows: The most rows that a candidate is trained on, and the most that it is scored on. They
            are the latest.
        epochs, goal, penalty, centred: As for `BPNetwork`.
        random_state: Seeds the search, and every candidate's start.

    Attributes:
        best_params_: What was found.
        best_estimator_: The `BPNetwork` that has it, trained on all the rows.
        history_: The best fitness after each iteration, as RMSE in the target's unit.
        n_evaluations_: How many candidates were scored.
    """

    def __init__(
        self,
        search: str = "widths",
        method: str = "lxsawoa",
        *,
        population: int = 50,
        iterations: int = 50,
        max_evaluations: int | None = None,
        layers: int = 2,
        max_width: int = 20,
        hidden: int | Sequence[int] = 11,
        fitness: str = "held-back",
        held_back: float = 0.2,
        search_rows: int = 2000,
        epochs: int = 100,
        goal: float = 0.0,
        penalty: float = 1.0,
        centred: bool = True,
        random_state: int | None = None,
    ):
        self.search = search
        self.method = method
        self.population = population
        self.iterations = iterations
        self.max_evaluations = max_evaluations
        self.layers = layers
        self.max_width = max_width
        self.hidden = hidden
        self.fitness = fitness
        self.held_back = held_back
        self.search_rows = search_rows
        self.epochs = epochs
        self.goal = goal
        self.penalty = penalty
        self.centred = centred
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        inputs, target = self._training_rows(X, y)
        self.seed_ = int(self._generator().integers(2**31))
        trainer, (training, scored) = self._network(), self._split(len(inputs))
        if self.search == "widths":
            trainer._learn_scales(inputs[training], target[training])
            rows = [trainer._tiled(inputs[part], target[part]) for part in (training, scored)]
            found = self._search_widths(trainer, *rows)
            self.best_params_: dict[str, Any] = {"hidden": tuple(map(int, found.x))}
        else:
            widths = tuple(map(int, self._widths()))
            trainer._learn_scales(inputs, target)  # weights mean something only on the winner's scale
            found = self._search_weights(trainer, widths, trainer._tiled(inputs[scored], target[scored]))
            self.best_params_ = {"hidden": widths, "initial_weights": found.x}
        self.history_, self.n_evaluations_ = np.sqrt(found.history) * trainer.y_scale_.factor, found.nfev
        self.best_estimator_ = self.settled().fit(inputs, target)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        rows = self._query_rows(X)
        return self.best_estimator_.predict(rows)

    def settled(self) -> BPNetwork:
        """An unfitted network with what was found. On the same rows it gives the same model."""
        check_is_fitted(self, "best_params_")
        return self._network(**self.best_params_)

    def _network(self, **found: Any) -> BPNetwork:
        shared = {name: getattr(self, name) for name in ("epochs", *PRINTED)}
        return BPNetwork(**shared, **found, random_state=self.seed_)

    def check_settings(self) -> None:
        super().check_settings()
        self._require_choice("search", _SEARCHES)
        self._require_choice("method", METHODS)
        self._require_integer("population", 1)
        self._require_integer("iterations", 1)
        if self.max_evaluations is not None:
            self._require_integer("max_evaluations", 1)
        self._require_integer("layers", 1, _MAX_LAYERS)
        self._require_integer("max_width", 1, MAX_UNITS)
        self._require_choice("fitness", ("held-back", "training"))
        self._require_integer("search_rows", 2)
        self._require_held_back()

    def _split(self, count: int) -> tuple[slice, slice]:
        """The rows to train candidates on, and those to score them on."""
        cut = self._held_back_from(count)
        if self.fitness == "training" or count == 1:
            return slice(-self.search_rows, None), slice(-self.search_rows, None)
        cut = max(cut, count - self.search_rows)
        return slice(max(0, cut - self.search_rows), cut), slice(cut, None)

    def _search_widths(self, trainer: BPNetwork, training: TiledRows, scored: TiledRows) -> SearchResult:
        # Every candidate starts from the same random numbers, as it would if fitted alone with this seed.
        widest = trainer._graph(self.n_features_in_, [self.max_width] * self.layers)
        draws = trainer._generator().uniform(-1, 1, widest.weight_count)

        def fitness(widths: list[int]) -> float:
            graph = trainer._graph(self.n_features_in_, widths)
            network = graph.network(training.size)
            weights, _ = trainer._descend(network, trainer._random_start(graph, draws), training, None)
            return float(errors(network, weights[np.newaxis], scored)[0])

        bounds = [(1, self.max_width)] * self.layers
        return self._minimize(lambda points: parallel_map(fitness, points.astype(int).tolist()), bounds)

    def _search_weights(self, trainer: BPNetwork, widths: tuple[int, ...], scored: TiledRows) -> SearchResult:
        graph = trainer._graph(self.n_features_in_, widths)
        if graph.weight_count > _MAX_SEARCHED_WEIGHTS:
            most = format_whole(_MAX_SEARCHED_WEIGHTS)
            self._refuse("hidden", say("small enough to leave at most {most} weights to search", most=most))
        network = graph.network(1)
        return self._minimize(lambda points: errors(network, points, scored), [(-1, 1)] * graph.weight_count)

    def _minimize(self, f: Callable[[Floats], ArrayLike], bounds: ArrayLike) -> SearchResult:
        return minimize(
            f,
            bounds,
            method=self.method,
            population=self.population,
            iterations=self.iterations,
            max_evaluations=self.max_evaluations,
            seed=self.seed_,
            vectorized=True,
            integer=self.search == "widths",
            description=_SEARCHES[self.search],
        )
