"""What an estimator must say about a fit that it returns all the same."""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from clearwell.arrays import Floats
from clearwell.errors import ClearwellWarning
from clearwell.language import join_sentences, say

# Of the mean's squared error. A penalised fit to pure noise ends this near the mean, on either side.
_LEVEL_WITH_MEAN = 1.02
# The other training rows are not predicted if so many show an error below this share of the mean's.
_SCREENED_ROWS, _PLAINLY_BETTER = 128, 0.7

_collected: ContextVar[list[str] | None] = ContextVar("cautions", default=None)


def caution(message: str) -> None:
    """Warn, unless `collecting_cautions` is listening in this thread."""
    collected = _collected.get()
    if collected is None:
        warnings.warn(message, ClearwellWarning, stacklevel=2)
    elif message not in collected:
        collected.append(message)


@contextmanager
def collecting_cautions() -> Iterator[list[str]]:
    """Gather each caution once, in place of warnings, which another process's caller would never see."""
    collected: list[str] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)


def fits_worse_than_mean(
    predict: Callable[[Floats], Floats], x: Floats, y: Floats, *, robust: bool = False
) -> bool:
    """A `robust` fit aims nearer the median on purpose, so it must be worse in absolute error too."""
    screened = np.arange(0, len(x), math.ceil(len(x) / _SCREENED_ROWS))
    if len(screened) < len(x) and _is_plainly_better(y[screened], predict(x[screened])):
        return False
    return _is_worse(y, predict(x), robust=robust)


def _is_plainly_better(measured: Floats, fitted: Floats) -> bool:
    return bool(np.mean((fitted - measured) ** 2) < _PLAINLY_BETTER * measured.var())


def _is_worse(measured: Floats, fitted: Floats, *, robust: bool) -> bool:
    if not np.ptp(measured):
        return False
    errors, deviations = fitted - measured, measured - measured.mean()
    if robust and np.abs(errors).sum() <= np.abs(deviations).sum():
        return False
    return bool(errors @ errors > _LEVEL_WITH_MEAN * (deviations @ deviations))


def caution_poor_fit(estimator: object, advice: str) -> None:
    name = type(estimator).__name__
    finding = say("{model} fits its own training rows worse than their mean does.", model=name)
    caution(join_sentences(finding, advice))
