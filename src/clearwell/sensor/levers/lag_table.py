"""The regressions for one lag after another, worked from the products of one table's lines.

A path is straight between knots, and each knot takes a share of the lever's changes since the move. Summed by
parts, that share is the lever's mean over the span of lags up to the knot, less its mean over the next span,
both measured from the setting before the move. So a later lag changes only the last span.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from clearwell.arrays import Bools, Floats, Ints
from clearwell.sensor.levers.regression import find_slopes, step_before


@dataclass(frozen=True)
class Design:
    """What every curve and lag share."""

    rows: Ints  # the steps that have a result
    results: Floats  # at `rows`
    meanwhile: Floats  # (rows, controls): what no move can have caused
    before: Floats  # (steps, controls): what is known before a move
    made: Bools  # at each step, whether the lever's change is a move
    edges: Ints  # the steps at which one block of moves gives way to the next


class LagTable:
    """Its columns are the move, each knot's share and the result, less what the controls explain of them.

    They are held as weights on its lines, and are not worked out for every row.
    """

    def __init__(self, design: Design, settings: Floats, knots: Ints) -> None:
        """`settings` has a line for each curve, of the lever at every step."""
        self._design, self._knots, self._lengths = design, knots, np.diff(knots, prepend=-1)
        settings = _centre(settings.copy())
        previous = step_before(settings.T).T
        self._totals = settings.cumsum(axis=1)
        self._lagged = np.vstack([design.before.T.copy(), previous, (settings - previous) * design.made])

        # The lines: the result, the controls, then every curve's setting before, move, and spans.
        fixed = np.vstack([design.results, design.meanwhile.T])
        self._shared = len(fixed) + design.before.shape[1]
        self._own = self._shared + np.arange((2 + len(knots)) * len(settings)).reshape(-1, len(settings))
        self._lines = np.empty((self._shared + self._own.size, len(design.rows)))
        self._lines[: len(fixed)] = fixed
        _centre(self._lines[: len(fixed)])
        self._lagged_lines = self._lines[len(fixed) : len(fixed) + len(self._lagged)]

    def advance(self, lag: int) -> None:
        """The lags must rise, and skip no knot."""
        rows, firsts = self._design.rows, self._knots + 1 - self._lengths
        self._at = rows - lag
        self._lagged.take(self._at, axis=1, out=self._lagged_lines, mode="clip")  # "raise" would copy twice
        _centre(self._lagged_lines)
        span = int(np.searchsorted(firsts, lag, "right")) - 1
        if lag <= self._knots[span]:
            within = self._totals.take(rows - firsts[span], axis=1) - self._totals.take(self._at - 1, axis=1)
            self._lines[self._own[2 + span]] = _centre(within / self._lengths[span])
        self._used = used = self._lines[: self._own[2 + span, -1] + 1]
        bounds = [0, *np.searchsorted(self._at, self._design.edges).tolist(), len(rows)]
        self._grams = np.array([used[:, start:end] @ used[:, start:end].T for start, end in pairwise(bounds)])
        gram, passed = self._grams.sum(axis=0), ((lag + 1 - firsts) / self._lengths).clip(0, 1)
        self._weights = np.array([self._weigh_lines(gram, own, passed) for own in self._own.T])

    def sum_products(self) -> Floats:
        """For each curve and block, the move's product with each column."""
        return np.asarray((self._weights[:, 0] @ self._grams).swapaxes(0, 1) @ self._weights.mT)

    def sum_squares(self) -> Floats:
        """For each curve, the products of the shares and the result, over the rows that follow a move."""
        after = self._weights[:, 1:] @ self._used.compress(self._design.made[self._at], axis=1)
        return np.asarray(after @ after.mT)

    def _weigh_lines(self, gram: Floats, own: Ints, passed: Floats) -> Floats:
        """One curve's columns. `passed` is how much of each span lies since the move."""
        line = np.eye(len(self._lines), len(gram))
        previous, move, spans = line[own[0]], line[own[1]], line[own[2:]]
        shares = spans - passed[:, None] * previous
        shares[:-1] -= shares[1:]
        columns = np.vstack([move, shares, line[0]])
        given = np.append(np.arange(1, self._shared), own[0])
        columns[:, given] -= find_slopes(gram[given][:, given], gram[given] @ columns.T).T
        return columns


def _centre(lines: Floats) -> Floats:
    """In place."""
    lines -= lines.mean(axis=1, keepdims=True)
    return lines
