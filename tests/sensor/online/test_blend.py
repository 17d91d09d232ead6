from dataclasses import replace

import numpy as np
import pytest

from clearwell.learners.line import LineLearner
from clearwell.learners.trees import ExtraTreesLearner
from clearwell.sensor.ensemble.base import LastValue
from clearwell.sensor.ensemble.estimator import EstimatorMember
from clearwell.sensor.features.columns import FeatureSpec
from clearwell.sensor.online.horizon import HorizonModel
from clearwell.timeutils import HOUR
from tests.plants import plant
from tests.sensor.views import view_of

DAYS, SAMPLED_HOUR = 30, 9
MEMBERS = (
    LastValue("last value"),
    EstimatorMember("trees", FeatureSpec("bare"), ExtraTreesLearner(seed=0, n_estimators=2)),
    EstimatorMember("line without results", FeatureSpec("wide", "none"), LineLearner()),
)


@pytest.mark.parametrize(("unexplained", "trees_at_night"), [(0.2, 1 / 3), (0.4, 2 / 3), (0.6, 1)])
def test_at_an_unsampled_hour_weight_moves_to_the_trees_as_far_as_the_inputs_explain_little(
    unexplained, trees_at_night
):
    """No error is known yet, so the three members start with equal weights."""
    frame = plant(24 * DAYS, "1h")
    sampled = np.arange(len(frame)) % 24 == SAMPLED_HOUR
    view = view_of("1h", a=frame["a"], y=np.where(sampled, frame["y"], np.nan))
    model = HorizonModel.start(MEMBERS, view, DAYS - 1)
    noise = (unexplained * model.ensemble.training.std) ** 2
    stand_in = replace(model.ensemble.stand_in, variances=np.zeros(4), noise=noise)
    model = replace(model, ensemble=replace(model.ensemble, stand_in=stand_in))

    times = view.result_times[-1] - HOUR * np.array([2, 1, 0])
    night, near, sampled_hour = model.predict_times(view, times, lambda _: None).log.weights
    rest = (1 - trees_at_night) / 2
    assert night == pytest.approx([rest, trees_at_night, rest])
    assert near == pytest.approx([1 / 3] * 3)
    assert sampled_hour == pytest.approx([1 / 3] * 3)
