"""SVRs whose C, ε and γ are found by search."""

from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from clearwell.arrays import Floats, Ints
from clearwell.kernels.svr_trials import Trials
from clearwell.language import say
from clearwell.learners.cautions import caution
from clearwell.models.base import Regressor
from clearwell.models.svr import SCALINGS, ScaledSVR, learn_scales
from clearwell.search import METHODS, minimize

_SETTINGS = ("C", "epsilon", "gamma")
_BOUNDS = [f"{name}_bounds" for name in _SETTINGS]
_FOLDS = 5
_GENE_BITS = 6
_MAX_SEARCH_ROWS = 3000  # each thread holds two matrices of this size squared

Errors = Callable[[Floats], Floats]


class _TunedSVR(Regressor):
    """Scales the rows, searches, and fits the winner. A subclass says how it searches."""

    population: int
    fitness: str
    held_back: float
    refit: bool
    search_rows: int
    scaling: str
    random_state: int | None

    def check_settings(self) -> None:
        self._require_integer("population", 1)
        self._require_choice("fitness", ("held-back", "folds", "training"))
        self._require_choice("refit", (True, False))
        self._require_integer("search_rows", 2, _MAX_SEARCH_ROWS)
        self._require_held_back()
        self._require_choice("scaling", SCALINGS)
        for name in _BOUNDS:
            pair = np.asarray(getattr(self, name))
            if pair.shape != (2,) or pair.dtype.kind not in "if" or not 0 < pair[0] <= pair[1] < np.inf:
                self._refuse(name, say("a pair (low, high) of numbers above 0"))

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, target = self._training_rows(X, y)
        random, cut = self._generator(), self._held_back_from(len(rows))
        end = len(rows) if self.refit or self.fitness != "held-back" else cut or 1
        x_scale, y_scale = learn_scales(rows[:end], target[:end], self.scaling)
        inputs, output = x_scale.apply(rows), y_scale.apply(target)
        splits = [
            (self._thinned(train, random), self._thinned(check, random))
            for train, check in self._splits(len(rows), cut)
        ]
        trials = [Trials(inputs[train], output[train], inputs[check]) for train, check in splits]
        measured = np.concatenate([output[check] for _, check in splits])

        def errors(settings: Floats) -> Floats:
            return np.hstack([split.predict(settings) for split in trials]) - measured

        best, history = self._search(errors, random)
        if not np.isfinite(history[-1]):
            self._fail(say("no trial converged. Search lower values of C."))
        self.history_ = history * y_scale.factor
        self.best_params_ = dict(zip(_SETTINGS, best.tolist(), strict=True))
        self.best_estimator_ = self.settled().fit(rows[:end], target[:end])
        return self

    def predict(self, X: ArrayLike) -> Floats:
        rows = self._query_rows(X)
        return self.best_estimator_._predict(rows)

    def settled(self) -> ScaledSVR:
        """An unfitted SVR with the settings that were found, which scales as this one does."""
        return ScaledSVR(**self.best_params_, scaling=self.scaling)

    def _search(self, errors: Errors, random: np.random.Generator) -> tuple[Floats, Floats]:
        """The best (C, ε, γ), and the typical error of the best so far after each iteration."""
        raise NotImplementedError

    def _splits(self, count: int, cut: int) -> list[tuple[Ints, Ints]]:
        """Pairs of rows to fit and rows to score."""
        rows = np.arange(count)
        if self.fitness == "training" or count == 1:
            return [(rows, rows)]
        blocks = [rows[cut:]] if self.fitness == "held-back" else np.array_split(rows, min(_FOLDS, count))
        return [(np.delete(rows, block), block) for block in blocks]

    def _thinned(self, rows: Ints, random: np.random.Generator) -> Ints:
        # At random, since an even stride could fall in step with the hour of the day.
        return (
            rows if len(rows) <= self.search_rows else np.sort(random.choice(rows, self.search_rows, False))
        )


class GASVR(_TunedSVR):
    """The SVR of Xue et al. (2020), tuned by a binary genetic algorithm on mean absolute error.

    Each of three 6-bit genes takes 64 evenly spaced values. It warns if the best lies on the edge of its
    range, since a better one may lie beyond.

    Args:
        population, generations, crossover, mutation: The algorithm's settings.
        fitness: Where error is measured: on the "held-back" last rows, over five "folds", or on the
            "training" rows themselves.
        held_back: The share of rows held back, or their number.
        refit: Whether the winner then learns from the held-back rows too.
        search_rows: The most rows that a trial is fitted to, and the most that it is scored on.
        random_state: Seeds the search.
        C_bounds, epsilon_bounds, gamma_bounds: The (low, high) of each gene. The paper gives none. The
            defaults' grid holds both its winner and its untuned settings.
        scaling: As for `ScaledSVR`.

    Attributes:
        best_params_: C, ε and γ.
        best_estimator_: The `ScaledSVR` that has them.
        history_: The best mean absolute error after each generation, in the target's unit.
        n_evaluations_: How many distinct candidates were fitted.
    """

    def __init__(
        self,
        population: int = 500,
        generations: int = 200,
        crossover: float = 0.6,
        mutation: float = 0.01,
        fitness: str = "held-back",
        held_back: float = 0.2,
        refit: bool = True,
        search_rows: int = 384,
        random_state: int | None = None,
        *,
        C_bounds: tuple[float, float] = (0.1, 6.4),
        epsilon_bounds: tuple[float, float] = (0.002, 0.128),
        gamma_bounds: tuple[float, float] = (0.002, 0.128),
        scaling: str = "standard",
    ):
        self.population = population
        self.generations = generations
        self.crossover = crossover
        self.mutation = mutation
        self.fitness = fitness
        self.held_back = held_back
        self.refit = refit
        self.search_rows = search_rows
        self.random_state = random_state
        self.C_bounds = C_bounds
        self.epsilon_bounds = epsilon_bounds
        self.gamma_bounds = gamma_bounds
        self.scaling = scaling

    def check_settings(self) -> None:
        super().check_settings()
        self._require_integer("generations", 1)
        self._require_number("crossover", 0, 1)
        self._require_number("mutation", 0, 1)

    def _search(self, errors: Errors, random: np.random.Generator) -> tuple[Floats, Floats]:
        low, high = np.array([getattr(self, name) for name in _BOUNDS], np.float64).T
        grid = np.linspace(low, high, 2**_GENE_BITS, axis=1)

        def decode(genes: Floats) -> Floats:
            return np.asarray(grid[np.arange(len(grid)), genes.astype(int)])

        found = minimize(
            lambda genes: np.abs(errors(decode(genes))).mean(axis=1),
            [(0, 2**_GENE_BITS - 1)] * len(grid),
            method="ga",
            population=self.population,
            iterations=self.generations,
            seed=random,
            integer=True,
            vectorized=True,
            description=say("Tuning the SVR"),
            bits=_GENE_BITS,
            crossover=self.crossover,
            mutation=self.mutation,
        )
        self.n_evaluations_ = found.nfev
        best = decode(found.x)
        self._check_edges(best)
        return np.array([float(f"{value:.12g}") for value in best]), found.history  # 0.3, not 0.30000000004

    def _check_edges(self, best: Floats) -> None:
        for setting, name, value in zip(_SETTINGS, _BOUNDS, best, strict=True):
            low, high = getattr(self, name)
            if low < high and value in (low, high):
                caution(
                    say(
                        "GASVR: the best {setting}, {value}, is on the edge of its range, so a better one "
                        "may lie beyond. Widen {bounds}, which is {given}.",
                        setting=setting,
                        value=value,
                        bounds=name,
                        given=f"{low:g},{high:g}",
                    )
                )


class SearchedSVR(_TunedSVR):
    """An SVR tuned by any optimiser on mean squared error: Xu's LXSAWOA-SVR and PSO-SVR.

    Args:
        method, population, iterations: As for `clearwell.search.minimize`.
        C_bounds, epsilon_bounds, gamma_bounds: The (low, high) of each setting, for the scaled rows.
        logarithmic: Whether they are searched by ratio rather than by difference.
        fitness, held_back, refit, search_rows: As for `GASVR`.
        random_state: Seeds the search.
        scaling: As for `ScaledSVR`.

    Attributes:
        best_params_: C, ε and γ.
        best_estimator_: The `ScaledSVR` that has them.
        history_: The best RMSE after each iteration, in the target's unit.
        n_evaluations_: How many distinct candidates were fitted.
    """

    def __init__(
        self,
        method: str = "lxsawoa",
        population: int = 50,
        iterations: int = 50,
        C_bounds: tuple[float, float] = (0.1, 1000),
        epsilon_bounds: tuple[float, float] = (0.001, 1),
        gamma_bounds: tuple[float, float] = (0.001, 10),
        logarithmic: bool = True,
        fitness: str = "held-back",
        held_back: float = 0.2,
        refit: bool = True,
        search_rows: int = 384,
        random_state: int | None = None,
        *,
        scaling: str = "standard",
    ):
        self.method = method
        self.population = population
        self.iterations = iterations
        self.C_bounds = C_bounds
        self.epsilon_bounds = epsilon_bounds
        self.gamma_bounds = gamma_bounds
        self.logarithmic = logarithmic
        self.fitness = fitness
        self.held_back = held_back
        self.refit = refit
        self.search_rows = search_rows
        self.random_state = random_state
        self.scaling = scaling

    def check_settings(self) -> None:
        super().check_settings()
        self._require_choice("method", METHODS)
        self._require_integer("iterations", 1)
        self._require_choice("logarithmic", (True, False))

    def _search(self, errors: Errors, random: np.random.Generator) -> tuple[Floats, Floats]:
        found = minimize(
            lambda settings: np.square(errors(settings)).mean(axis=1),
            [getattr(self, name) for name in _BOUNDS],
            method=self.method,
            population=self.population,
            iterations=self.iterations,
            seed=random,
            logarithmic=bool(self.logarithmic),
            memoise=True,
            vectorized=True,
            description=say("Tuning the SVR"),
        )
        self.n_evaluations_ = found.nfev
        return found.x, np.sqrt(found.history)
