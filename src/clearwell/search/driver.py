"""The one loop that runs every optimiser."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clearwell.arrays import Floats, Ints
from clearwell.language import join_items, say
from clearwell.progress import stage
from clearwell.search.checks import fail, require_choice, require_integer
from clearwell.search.genetic import Genetic
from clearwell.search.objective import AnyFunction, Function, Objective
from clearwell.search.optimiser import Optimiser, RandomSearch
from clearwell.search.space import Dimensions, Space
from clearwell.search.swarm import PSO
from clearwell.search.walk import RandomWalk
from clearwell.search.whale import LXSAWOA, LXWOA, WOA

METHODS: dict[str, type[Optimiser]] = {
    "woa": WOA,
    "lxwoa": LXWOA,
    "lxsawoa": LXSAWOA,
    "ga": Genetic,
    "pso": PSO,
    "random-walk": RandomWalk,
    "random": RandomSearch,
}

_ITERATIONS = 500
# A memoised search may run out of new points before it runs out of budget.
_MAX_IDLE_ITERATIONS = 200


@dataclass(frozen=True)
class SearchResult:
    """The best point found, `x`, and its value, `fun`, which is infinite if every value was NaN."""

    x: Floats
    fun: float
    nfev: int  # candidates that the function received
    history: Floats = field(repr=False)  # the best value so far, after each iteration
    evaluations: Ints = field(repr=False)  # `nfev` after each iteration


def minimize(
    f: Function,
    bounds: ArrayLike,
    *,
    method: str = "lxsawoa",
    population: int = 50,
    iterations: int | None = None,
    max_evaluations: int | None = None,
    seed: int | np.random.Generator | None = None,
    integer: Dimensions = False,
    logarithmic: Dimensions = False,
    memoise: bool | None = None,
    vectorized: bool | None = None,
    description: str | None = None,
    **options: Any,
) -> SearchResult:
    """Search a box for the point where `f` is lowest.

    Args:
        f: Maps one point to its value or, which is faster, a (candidates, dimensions) array to one value
            per candidate. NaN counts as the worst.
        bounds: A (low, high) pair per dimension, both included.
        method: A name in `METHODS`.
        population: Candidates per iteration.
        iterations: How many follow the first population. With neither limit given, 500.
        max_evaluations: The most candidates that `f` will receive. The first limit reached ends the run.
        seed: The same seed gives the same run.
        integer: The indices of the dimensions that take whole numbers, or True for all.
        logarithmic: Likewise, those that are searched by ratio rather than by difference.
        memoise: Score each distinct point once; repeats cost no budget. By default, only if all
            dimensions are integer.
        vectorized: Whether `f` takes a whole array. By default it is first tried with one, and if that
            gives no value per candidate, it is called point by point.
        description: If given, the search reports its progress under this name.
        options: The method's own settings, such as `printed_crossover` for lxwoa and lxsawoa.
    """
    _check(method, options)
    require_integer("population", population, 1)
    for name, limit in (("iterations", iterations), ("max_evaluations", max_evaluations)):
        if limit is not None:
            require_integer(name, limit, 1)
    if iterations is None and max_evaluations is None:
        iterations = _ITERATIONS
    space = Space(bounds, integer, logarithmic)
    if memoise is None:
        memoise = bool(space.integer.all())
    objective = Objective(AnyFunction(f, vectorized), space, max_evaluations, memoise)
    optimiser = METHODS[method](objective, population, _generator(seed), **options)

    history, evaluations, reported = [], [], 0.0
    with stage(description, 1) if description else nullcontext() as advance:
        for progress in _iterate(optimiser, iterations):
            history.append(objective.best)
            evaluations.append(objective.evaluations)
            if advance:
                advance(progress - reported)
                reported = progress
    best = space.decode(objective.leader)
    return SearchResult(best, objective.best, objective.evaluations, np.array(history), np.array(evaluations))


def _iterate(optimiser: Optimiser, iterations: int | None) -> Iterator[float]:
    """Step until a limit is reached, yielding the share of the run that is done."""
    objective = optimiser.objective
    optimiser.begin()
    done, idle, progress = 0, 0, 0.0
    while progress < 1:
        before = objective.evaluations
        optimiser.step(progress)
        done += 1
        idle = idle + 1 if objective.evaluations == before else 0
        progress = max(objective.spent, done / iterations if iterations else idle // _MAX_IDLE_ITERATIONS)
        if optimiser.finished():
            progress = 1.0
        yield progress


def _check(method: str, options: dict[str, Any]) -> None:
    require_choice("method", method, METHODS)
    known = [option.name for option in fields(METHODS[method])[len(fields(Optimiser)) :]]
    for name in options:
        if not known:
            fail(say("{method} has no option {name}, nor any other.", method=method, name=name))
        if name not in known:
            fail(
                say(
                    "{method} has no option {name}. Its options are: {known}.",
                    method=method,
                    name=name,
                    known=join_items(known),
                )
            )


def _generator(seed: int | np.random.Generator | None) -> np.random.Generator:
    if isinstance(seed, np.random.Generator):
        return seed
    if seed is not None:
        require_integer("seed", seed, 0)
    return np.random.Generator(np.random.SFC64(seed))  # NumPy's fastest: drawing is much of a cheap search
