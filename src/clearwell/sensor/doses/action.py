"""How a dose acts on the result: how strongly, how soon, and whether with diminishing returns.

    scaled result = demand + effect × (the doses, delayed and mixed)

The engineer gives the effect roughly. The rest is whatever makes the demand easiest to foresee.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.sensor.doses.effect_range import EffectRange
from clearwell.sensor.levers.moves import CONVINCING
from clearwell.sensor.levers.record import LeverRecord
from clearwell.sensor.levers.regression import partial_out, step_before, summarize_past
from clearwell.timeutils import DAY

_DEAD_TIMES = np.array([0, 1, 2, 3, 4, 6, 8, 12, 18, 24, 36, 48])  # steps
_MIXING_TIMES = np.array([0.0, 1, 2, 4, 8, 16])  # steps
_LINGERING_SHARES = (0.0, 1 / 3, 2 / 3)
_LINGERING = 5  # times as slow as the rest, as where a chemical builds up in the sludge
_LONGEST_DEAD_TIME, _LONGEST_MIXING = DAY, 2 * DAY
_LOG_OFFSET = 0.05  # of the usual result, so that a zero has a logarithm
_MOST_RESULTS = 2500
_RESULTS_PER_CONTROL = 8
_MEMORIES = np.array([2.0, 8.0])  # steps
_PASSES = 2
# Dosing in answer to an unrecorded load hides an effect, and seldom shows one that is not there. So the
# records may make the effect this many times the most that was stated, but never less than the least.
_MAX_STRENGTHENING = 2.0
_FELT = 0.3  # of the whole effect
_INSTANT = 1e-3  # steps
_PERSISTENCE_LAGS = 3
_RANGE_IN_DEVIATIONS = 4
_MIN_DEVIATION = 0.05
_LONGEST_MEMORY = 1000  # steps: older doses are no longer felt
_TINY = 1e-300


@dataclass(frozen=True)
class DoseTiming:
    dead_time: int = 0  # steps
    mixing: float = 0.0  # steps
    lingering: float = 0.0  # the share of the effect that comes much more slowly

    @property
    def memories(self) -> Floats:
        """Of the quick part and of the lingering one."""
        return np.array([max(self.mixing, _INSTANT), _LINGERING * (self.mixing + 1)])

    def spread(self, doses: Floats) -> Floats:
        """The dose that the result feels at each step."""
        mixed = summarize_past(doses, self.memories)[:, 1:] @ [1 - self.lingering, self.lingering]
        return np.concatenate([np.full(self.dead_time, doses[0]), mixed])[: len(doses)]

    def arrived(self, leads: Ints) -> Floats:
        """The share of a move's effect that has come by each of `leads`. The move's own step is 1."""
        left = np.exp(-(leads - self.dead_time).clip(min=0)[:, None] / self.memories)
        return np.asarray(1 - left @ [1 - self.lingering, self.lingering])

    @property
    def first_felt(self) -> int:
        """The first lead at which a move does enough to steer by."""
        leads = self.dead_time + 1 + np.arange(int(self.memories.max()))
        return int(leads[(self.arrived(leads) >= _FELT).argmax()])


@dataclass(frozen=True)
class Action:
    effect: float  # on the result at its usual level, for one unit more of dose
    usual: float  # that level
    proportional: bool  # whether each unit takes a share of what is left, and not a fixed amount
    timing: DoseTiming = DoseTiming()
    deviation: float = 0.0  # the standard one, of the effect's logarithm
    evidence: float = 0.0  # in standard errors, by which the records show an effect of this sign

    @classmethod
    def learn(cls, record: LeverRecord, stated: EffectRange) -> Self:
        """By the prediction-error method. Where the records do not show the timing, the dose acts at once."""
        rows = np.flatnonzero(~np.isnan(record.results))[-_MOST_RESULTS:]
        results = record.results[rows]
        usual = float(np.median(results))
        guesses = [cls(stated.middle, usual, proportional=False, deviation=_measure_deviation(stated))]
        if stated.middle < 0 <= results.min() and usual > 0:
            guesses.append(replace(guesses[0], proportional=True))
        timings, controls = _list_timings(record), _gather_controls(record, rows)
        felt = _spread_all(record.levels, timings, rows)
        fits = [guess._refine(results, felt, timings, controls, stated) for guess in guesses]
        return min(fits, key=lambda fit: fit[1])[0]

    def scale(self, results: Floats) -> Floats:
        """To where the dose's effect adds up. Near the usual level, one unit there is one of the result."""
        if not self.proportional:
            return results
        return np.asarray(
            self._pivot * np.log((results.clip(min=0) + _LOG_OFFSET * self.usual) / self._pivot)
        )

    def unscale(self, scaled: Floats) -> Floats:
        if not self.proportional:
            return scaled
        return self._pivot * np.exp(scaled / self._pivot) - _LOG_OFFSET * self.usual

    def find_demand(self, results: Floats, doses: Floats) -> Floats:
        """The scaled results less the doses' part in them."""
        return self.scale(results) - self.effect * self.timing.spread(doses)

    def carry(self, doses: Floats, leads: Ints) -> Floats:
        """The doses' part in the scaled result at each of `leads`, if the last one is held."""
        felt = doses[-_LONGEST_MEMORY:]
        held = np.concatenate([felt, np.full(leads.max(), doses[-1])])
        return self.effect * self.timing.spread(held)[len(felt) - 1 + leads]

    @property
    def _pivot(self) -> float:
        return (1 + _LOG_OFFSET) * self.usual

    def _refine(
        self, results: Floats, felt: Floats, timings: list[DoseTiming], controls: Floats, stated: EffectRange
    ) -> tuple[Self, float]:
        """The best timing and effect on this scale, and the logarithm of their misfit."""
        scaled, action, best = self.scale(results), self, 0
        weakest, strongest = stated.sizes[0], _MAX_STRENGTHENING * stated.sizes[1]
        for _ in range(_PASSES):
            demand = scaled - action.effect * felt[:, best]
            news = _keep_news(np.column_stack([scaled, felt]), demand, controls)
            result, doses = news[:, 0], stated.sign * news[:, 1:]
            products, squares = result @ doses, np.einsum("ij,ij->j", doses, doses) + _TINY
            sizes = (products / squares).clip(0, strongest)
            explained = sizes * (2 * products - sizes * squares)
            noise = max((result @ result - explained.max()) / len(result), _TINY)
            evidence = float(np.sqrt(explained.max() / noise))
            if evidence < CONVINCING:
                break
            best = int(explained.argmax())
            size, deviation = self._weigh(sizes[best], noise / squares[best])
            effect = stated.sign * min(max(size, weakest), strongest)
            action = replace(
                self, effect=effect, timing=timings[best], deviation=deviation, evidence=evidence
            )
        misfit = np.abs(result - abs(action.effect) * doses[:, best]).mean()
        # A scale that shrinks the results would otherwise win for that alone.
        stretch = self._pivot / (results + _LOG_OFFSET * self.usual) if self.proportional else 1.0
        return action, float(np.log(misfit + _TINY) - np.mean(np.log(stretch)))

    def _weigh(self, size: float, variance: float) -> tuple[float, float]:
        """The records' size of effect and this one, each by its precision; and the deviation that is left."""
        own = (self.deviation * self.effect) ** 2
        share = own / (own + variance)
        deviation = max(self.deviation * float(np.sqrt(1 - share)), _MIN_DEVIATION)
        return float(share * size + (1 - share) * abs(self.effect)), deviation


def _measure_deviation(stated: EffectRange) -> float:
    weakest, strongest = stated.sizes
    return max(float(np.log(strongest / weakest)) / _RANGE_IN_DEVIATIONS, _MIN_DEVIATION)


def _list_timings(record: LeverRecord) -> list[DoseTiming]:
    """The promptest comes first."""
    dead_times = _DEAD_TIMES[_DEAD_TIMES * record.step <= max(_LONGEST_DEAD_TIME, 2 * record.step)]
    mixings = _MIXING_TIMES[_MIXING_TIMES * record.step <= max(_LONGEST_MIXING, record.step)]
    return [DoseTiming(*each) for each in product(dead_times.tolist(), mixings.tolist(), _LINGERING_SHARES)]


def _spread_all(doses: Floats, timings: list[DoseTiming], rows: Ints) -> Floats:
    """A column for each timing, of the dose that is felt at `rows`."""
    mixed = {timing: timing.spread(doses) for timing in timings if not timing.dead_time}
    felt = [mixed[replace(each, dead_time=0)][(rows - each.dead_time).clip(min=0)] for each in timings]
    return np.array(felt).T


def _gather_controls(record: LeverRecord, rows: Ints) -> Floats:
    """What no dose can have caused, as far as so many results can bear."""
    columns = [record.calendar]
    for values in record.independent.values():
        columns += [summarize_past(values, _MEMORIES), step_before(values)[:, None]]
    return np.hstack(columns)[rows, : max(len(rows) // _RESULTS_PER_CONTROL, 1)]


def _keep_news(columns: Floats, demand: Floats, controls: Floats) -> Floats:
    """`columns` less their own past, as far as the demand persists, and less what the controls explain."""

    def recall(values: Floats) -> list[Floats]:
        return [values[_PERSISTENCE_LAGS - lag : len(values) - lag] for lag in range(_PERSISTENCE_LAGS + 1)]

    controls = controls[_PERSISTENCE_LAGS:]
    now, *past = partial_out(np.column_stack(recall(demand)), controls).T
    persistence = np.linalg.lstsq(np.column_stack(past), now)[0]
    now, *past = recall(columns)
    return partial_out(now - np.tensordot(persistence, past, 1), controls)
