from dataclasses import replace

import numpy as np
import pytest

from clearwell.records import Column
from clearwell.sensor.data.bins import Bins
from clearwell.sensor.data.history import Series
from clearwell.sensor.task import Signal, Task
from clearwell.timegrid import TimeGrid
from clearwell.timeutils import HOUR, MINUTE

SIGNAL = Signal("level", "", 0, HOUR, daily=False)
TASK = Task(Signal("y", "", HOUR, HOUR, daily=False), (SIGNAL,), (0,), TimeGrid(HOUR), timed=True)
POLLED = dict.fromkeys(range(-115, 1, 5), 1000)


def series_of(*batches):
    """Each batch has a value at each of some minutes."""
    series = Series.empty(SIGNAL)
    for batch in batches:
        times, values = np.array(list(batch)) * MINUTE, np.array(list(batch.values()), float)
        series = series.with_readings(
            Column("level", times, values, np.zeros(len(times), np.uint8)), SIGNAL, TASK
        )
    return series


@pytest.mark.parametrize("phase", [0, 2])
def test_evenly_spaced_readings_count_alike_and_leave_their_shape(phase):
    bins = series_of({minute - phase: 10 + minute / 5 for minute in range(-115, 61, 5)}).bins
    assert (bins.measured[-1], bins.coverage[-1]) == pytest.approx((16.5, 1))
    assert bins.shape[-1] == pytest.approx([22 - 16.5, 20.5 - 16.5, np.arange(12).std()])


@pytest.mark.parametrize("before", [{-7: 1000}, POLLED])
def test_values_sent_on_change_count_by_the_time_they_stood(before):
    bins = series_of(before, {54: 500, 56: 200, 58: 100}).bins
    assert bins.measured[-1] == pytest.approx((54 * 1000 + 2 * (500 + 200 + 100)) / 60, rel=0.005)
    assert bins.coverage[-1] == 1


def test_a_polled_signal_that_stops_covers_only_part_of_its_step():
    assert series_of(POLLED, {5: 990, 10: 980, 15: 970}).bins.coverage.tolist() == [1, 1, 0.25]


def test_a_late_reading_changes_the_step_that_it_stood_into():
    changes = {54: 500, 56: 200, 58: 100}
    late, prompt = series_of({-30: 5}, changes, {-7: 1000}), series_of({-30: 5, -7: 1000} | changes)
    assert late.bins.measured.tolist() == prompt.bins.measured.tolist()


def test_compact_bins_hold_the_same_values_in_less_memory():
    values = np.arange(1000.0)
    faults, counts = np.zeros(1000, np.uint8), np.ones(1000, np.int64)
    counts[7] = 2
    bins = Bins.of_means(np.arange(1000), values, values.copy(), faults, counts, np.zeros(1000, bool))
    bins = replace(bins, screened=np.where(values == 5, np.nan, values))
    compact = bins.compact()
    for name, array in vars(bins).items():
        np.testing.assert_array_equal(getattr(compact, name), array, strict=True)
    assert compact.usable is compact.measured
    assert compact.shape.strides == (0, 0)
