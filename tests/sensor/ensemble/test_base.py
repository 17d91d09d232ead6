from dataclasses import dataclass, replace

import numpy as np
import pytest

import clearwell
from clearwell import Sensor
from clearwell.learners.support_vectors import SVRLearner
from clearwell.report import sensor_report
from clearwell.sensor.ensemble import blends, registry
from clearwell.sensor.ensemble.base import LastValue, Member
from clearwell.sensor.ensemble.estimator import EstimatorMember
from clearwell.sensor.features.columns import FeatureSpec
from tests.plants import plant
from tests.sensor.views import view_of


@dataclass(frozen=True)
class Broken(Member):
    def refit(self, task, known, *, tune):
        if self.name == "cannot learn":
            raise np.linalg.LinAlgError("singular")
        return self

    def predict(self, rows, recent):
        if self.name == "cannot predict":
            raise FloatingPointError
        return np.full(len(rows), np.inf)


@pytest.mark.parametrize("fault", ["cannot learn", "cannot predict", "gives no number"])
def test_a_member_that_fails_gets_no_weight(fault, monkeypatch):
    working = LastValue("last value")
    monkeypatch.setattr(registry, "make_blend", lambda *_: (Broken(fault, FeatureSpec()), working))
    frame = plant(50)
    sensor = clearwell.fit(frame[:40], "y")
    assert sensor.validations[0].scored.weights.tolist() == [[0, 1]] * 12
    assert sensor.predict(frame[40:])["prediction"].to_list() == pytest.approx(
        frame["y"][39:49].to_list(), rel=0.02
    )


def test_more_members_need_only_their_entries(monkeypatch):
    more = [replace(LastValue("mean", smoothed=True), name=f"extra {n}") for n in range(3)]
    monkeypatch.setattr(registry, "make_blend", lambda *given: (*blends.make_blend(*given), *more))
    sensor = Sensor.from_bytes(clearwell.fit(plant(40), "y").to_bytes())
    assert "extra 2" in sensor_report(sensor, "s")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_values_whose_squares_vanish_never_reach_a_kernel():
    view = view_of(a=1e-200 * plant(40)["a"], y=plant(40)["y"])
    member = EstimatorMember("SVR", FeatureSpec("inputs"), SVRLearner(C=1, gamma=0.1))
    with pytest.raises(clearwell.ClearwellError, match="too small or too large"):
        member.refit(view.task, view.results(0, 40), tune=True)
