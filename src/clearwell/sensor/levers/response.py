"""The target's response to a held move, by local projections (Jordà 2005) on the lever's own moves.

For each lag, the result that long after a step is regressed on the move at that step, given what came before
it and what it cannot cause. Later changes of the lever enter through the response itself, with the first move
as their instrument, so a controller or operator who undoes a move does not hide its effect.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from clearwell.arrays import Floats, Ints
from clearwell.language import say, say_count
from clearwell.sensor.levers.curve import TRIED_BENDS, Curve
from clearwell.sensor.levers.lag_table import Design, LagTable
from clearwell.sensor.levers.moves import MIN_MOVES, SUGGESTIVE, Moves, UnusableMovesError
from clearwell.sensor.levers.record import LeverRecord
from clearwell.sensor.levers.regression import (
    fill_forward,
    partial_out,
    step_before,
    summarize_past,
    t_statistic,
)

COVERAGE = 0.9

_MIN_RESULTS = 40  # more than the controls that so few results are given
_KNOT_RATIO, _COARSE_KNOT_RATIO = 1.6, 3.0
_MAX_BLOCKS = 30  # stretches of the records, left out in turn to measure the error
_MAX_CELLS = 200_000  # results × lags; beyond it, lags are thinned
_SHORTEST_MEMORY, _MIN_LONGEST_MEMORY = 2, 24  # steps
_MIN_FREEDOM = 2.0
_TINY = 1e-12


@dataclass(frozen=True)
class Response:
    """The target's change at each step from a move of one unit of `curve`, the move's own step first."""

    curve: Curve
    path: Floats
    deviations: Floats  # (blocks, steps): the jackknife's, scaled so that their squares add up to a variance
    freedom: float  # degrees of it in that variance
    moves: int  # that have results after them

    def predict_change(self, present: float, proposed: Floats | float) -> tuple[Floats, Floats]:
        """The target's change and its standard error: at each step, or at one step for each of `proposed`."""
        move, deviation = self.curve.move(present, proposed)
        return move * self.path, np.hypot(move * self.errors, deviation * self.path)

    @property
    def errors(self) -> Floats:
        return np.asarray(np.linalg.norm(self.deviations, axis=0))

    @property
    def reach(self) -> float:
        """Half an interval's width, in standard errors."""
        return float(stdtrit(self.freedom, (1 + COVERAGE) / 2))

    @property
    def is_clear(self) -> bool:
        """Whether the interval at the last step leaves out zero."""
        return bool(abs(self.path[-1]) > self.reach * self.errors[-1])

    def contribution(self, levels: Floats) -> Floats:
        """The lever's part in the target at each step, up to a constant. The path ends where it settles."""
        curved, settled = self.curve(levels), self.path[-1]
        unfolding = np.convolve(np.diff(curved, prepend=curved[0]), self.path - settled)[: len(levels)]
        return np.asarray(settled * curved + unfolding)


def estimate_response(record: LeverRecord, moves: Moves, steps: int) -> Response:
    """The response over `steps` steps. Raises `UnusableMovesError` where results are too few."""
    projections = _Projections(record, moves, steps)
    curve = _weigh_curves(projections)
    thinned = np.linspace(0, steps - 1, min(_MAX_CELLS // len(projections.rows), steps))
    knots = _place_knots(steps, projections.spacing, _KNOT_RATIO)
    return projections.solve(curve, knots, np.union1d(knots, thinned.round().astype(np.int64)))


class _Projections:
    """The regressions for each lag. Their rows are the steps that have a result."""

    def __init__(self, record: LeverRecord, moves: Moves, steps: int) -> None:
        self.record, self.steps = record, steps
        self.spacing = max(record.target.spacing // record.step, 1)  # of the results, in steps
        rows = np.flatnonzero(~np.isnan(record.results))
        first_read = int(np.isnan(record.readings).argmin())
        self.rows = rows[rows >= first_read + steps]
        following = np.append(self.rows, np.inf)[np.searchsorted(self.rows, moves.starts)]
        waits = following - moves.starts  # for the first result after each move
        self.starts = moves.starts[(waits < max(steps, self.spacing)) & (waits.min() < steps)]
        self._check_enough()
        before, meanwhile = _gather_controls(record, steps)
        blocks = np.array_split(self.starts, min(len(self.starts), _MAX_BLOCKS))
        edges = np.array([block[0] for block in blocks[1:]])
        self.design = Design(
            self.rows, record.results[self.rows], meanwhile[self.rows], before, moves.made, edges
        )

    def solve(self, curve: Curve, knots: Ints, lags: Ints) -> Response:
        """The path, straight between `knots`, that fits `lags`."""
        basis = np.column_stack(
            [np.interp(np.arange(self.steps), knots, unit) for unit in np.eye(len(knots))]
        )
        sums = np.array([table.sum_products()[0] for table in self._walk([curve], knots, lags)])
        products, information = np.einsum("lk,lbc->bkc", basis[lags], sums[..., 1:]), sums[..., 0].sum(axis=0)
        heights = _solve_moments(products.sum(axis=0))
        left_out = np.array([_solve_moments(rest) for rest in products.sum(axis=0) - products])
        # The controls are not refitted for each block, so the noise that they took up is put back.
        controls = self.design.before.shape[1] + self.design.meanwhile.shape[1]
        scale = np.sqrt((1 - 1 / len(left_out)) / (1 - controls / len(self.rows)))
        deviations = scale * (left_out - left_out.mean(axis=0)) @ basis.T
        # Where a few large moves carry the estimate, the variance rests on few blocks.
        freedom = max(information.sum() ** 2 / (information @ information) - 1, _MIN_FREEDOM)
        return Response(curve, basis @ heights, deviations, float(freedom), len(self.starts))

    def measure_misfits(self, curves: list[Curve], knots: Ints) -> Floats:
        """For each curve, the squared error after the moves of the path that fits the lags `knots`."""
        products, squares = [], []
        for table in self._walk(curves, knots, knots):
            products.append(table.sum_products().sum(axis=1)[:, 1:])
            squares.append(table.sum_squares())
        errors = np.array([np.append(-_solve_moments(own), 1) for own in np.stack(products, axis=1)])
        return np.asarray(np.einsum("ci,lcij,cj->c", errors, squares, errors).clip(min=_TINY))

    def _walk(self, curves: list[Curve], knots: Ints, lags: Ints) -> Iterator[LagTable]:
        """One table, at each of `lags` in turn."""
        table = LagTable(self.design, np.array([curve(self.record.levels) for curve in curves]), knots)
        for lag in lags:
            table.advance(lag)
            yield table

    def _check_enough(self) -> None:
        name = self.record.target.name
        if len(self.rows) < _MIN_RESULTS:
            raise UnusableMovesError(
                say_count(
                    '{count} result of "{target}" can be set beside it, and {needed} are needed',
                    '{count} results of "{target}" can be set beside it, and {needed} are needed',
                    len(self.rows),
                    target=name,
                    needed=_MIN_RESULTS,
                )
            )
        if len(self.starts) < MIN_MOVES:
            raise UnusableMovesError(
                say(
                    'a result of "{target}" followed {moves} of its moves, and {needed} are needed',
                    target=name,
                    moves=len(self.starts),
                    needed=MIN_MOVES,
                )
            )


def allow_for_foresight(record: LeverRecord, moves: Moves, response: Response) -> Response:
    """Whoever answered the last result may have seen the move's own step too, which would hide some effect.

    The records cannot tell, so the path lies halfway between the two cases, and its interval reaches both.
    """
    starts, curved = moves.starts, response.curve(record.levels)
    ends = np.minimum(starts + 1, len(curved) - 1)
    sizes = curved[np.where(np.isin(ends, starts), starts, ends)] - curved[starts - 1]
    results, setting = fill_forward(record.results)[starts - 1], curved[starts - 1, None]
    if abs(t_statistic(sizes, results, setting)) < SUGGESTIVE:
        return response
    sizes, results = partial_out(np.column_stack([sizes, results]), setting).T
    answer = sizes @ results / (results @ results)  # the move for each unit of the result
    rows = ~np.isnan(record.results)
    rest = (record.results - response.contribution(record.levels))[rows]
    news = partial_out(rest, np.hstack(_gather_controls(record, len(response.path)))[rows])
    half = np.full(len(response.path), answer * news.var() / np.var(sizes - answer * results) / 2)
    return replace(response, path=response.path - half, deviations=np.vstack([response.deviations, half]))


def _weigh_curves(projections: _Projections) -> Curve:
    levels = projections.record.levels
    knots = _place_knots(projections.steps, projections.spacing, _COARSE_KNOT_RATIO)
    misfits = projections.measure_misfits([Curve.single(levels, bend) for bend in TRIED_BENDS], knots)
    return Curve.weigh(levels, misfits, len(projections.starts))


def _gather_controls(record: LeverRecord, steps: int) -> tuple[Floats, Floats]:
    """Columns of what is known before a move at each step, and of what no move can have caused there."""
    memories = np.geomspace(_SHORTEST_MEMORY, max(2 * steps, _MIN_LONGEST_MEMORY), 4)
    past = [summarize_past(values, memories) for values in (fill_forward(record.results), record.levels)]
    past += [summarize_past(values, memories[1:2]) for values in record.probes.values()]
    independent = list(record.independent.values())
    before = np.column_stack([step_before(np.hstack(past)), *independent])
    meanwhile = [summarize_past(values, memories[:3]) for values in independent]
    return before, np.hstack([record.calendar, *meanwhile])


def _place_knots(steps: int, spacing: int, ratio: float) -> Ints:
    """Lags from the first to the last, ever further apart, and never closer than the results are."""
    knots = [steps - 1]
    while knots[-1] >= spacing:
        knots.append(min(int(knots[-1] / ratio), knots[-1] - spacing))
    return np.array([0, *knots[-2::-1]])


def _solve_moments(products: Floats) -> Floats:
    return np.asarray(np.linalg.lstsq(products[:, :-1], products[:, -1])[0], float)
