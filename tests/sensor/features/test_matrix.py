"""Limits, logarithms and anchors, against values worked by hand."""

import numpy as np
import pytest

from clearwell.sensor.features.columns import FeatureSpec
from clearwell.sensor.features.matrix import FeatureTransformer
from tests.sensor.views import view_of

LEARNED = 60
INPUT = np.resize([10.0, 20, 30], LEARNED)
RAMP = 100.0 + np.arange(LEARNED)


def learn(spec, y, a=INPUT):
    """A transformer of the first rows, and all the rows."""
    view = view_of(y=y, a=a)
    rows = view.results(0, len(y))
    return FeatureTransformer.learn(spec, view.task, rows[:LEARNED]), rows


def test_a_feature_may_leave_its_training_range_only_by_the_margin():
    a = np.append(INPUT, [31, 36, 9, 4])
    transformer, rows = learn(FeatureSpec("inputs", margin=0.1), 100.0 + np.arange(len(a)), a)
    seen = transformer.x_scale.undo(transformer.apply(rows[LEARNED:])[0])
    assert seen[:, transformer.names.index("a: now")] == pytest.approx([31, 32, 9, 8])


def test_a_logarithm_is_offset_by_a_share_of_the_columns_mean():
    spec = FeatureSpec("inputs", "none", target_log_offset=0.5, input_log_offset=1)
    transformer, rows = learn(spec, np.resize([2.0, 4, 6], LEARNED))
    assert transformer.maker.change(rows[:3]) == pytest.approx(np.log([4, 6, 8]))
    assert transformer.unscaled(rows[:3])[:, 0] == pytest.approx(np.log([30, 40, 50]))
    assert transformer.restore(transformer.y(rows[:3]), transformer.maker.anchors(rows[:3])) == pytest.approx(
        [2, 4, 6]
    )


def test_a_column_that_has_been_negative_gets_no_logarithm():
    spec = FeatureSpec("inputs", "none", target_log_offset=1, input_log_offset=1)
    transformer, rows = learn(spec, np.resize([-2.0, 4, 6], LEARNED))
    assert transformer.maker.change(rows[:3]) == pytest.approx([-2, 4, 6])
    assert transformer.unscaled(rows[:3])[:, 0] == pytest.approx(np.log([30, 40, 50]))


@pytest.mark.parametrize(("anchor", "change"), [("none", 159), ("best", 1), ("mean", 1 + 11 / 3)])
def test_a_steady_rise_is_measured_from_its_anchor(anchor, change):
    """The last result is the best one. A mean of 12 with falling weights is 11/3 steps older."""
    transformer, rows = learn(FeatureSpec(anchor=anchor), RAMP)
    assert transformer.maker.change(rows[-1:]) == pytest.approx([change])
    assert transformer.restore(transformer.y(rows), transformer.maker.anchors(rows)) == pytest.approx(RAMP)


def test_results_that_swing_about_a_level_are_anchored_to_a_mean():
    transformer, rows = learn(FeatureSpec(anchor="best"), np.resize([10.0, 20], LEARNED))
    assert transformer.maker.change(rows[-2:]) == pytest.approx([-5, 5], abs=0.5)
