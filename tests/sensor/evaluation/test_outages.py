from dataclasses import replace

import numpy as np
import pytest

from clearwell.sensor.ensemble.base import LastValue
from clearwell.sensor.evaluation.results import score_outages
from clearwell.sensor.online.horizon import HorizonModel
from tests.sensor.views import view_of


def test_an_outage_is_scored_with_members_that_had_learned_none_of_its_results():
    """Older members are right, and those that learned up to the first tested row are out by 1.

    So the mean error is the share of the 20 rows that the newer ones predict.
    """
    view = view_of(a=np.resize([1.0, 2, 3], 80), y=np.resize([9.0, 11], 80))
    older, newer = (HorizonModel.start((LastValue("constant"),), view, count) for count in (40, 60))
    refits = [
        replace(model.ensemble, members=(LastValue("constant", mean=says),))
        for model, says in ((older, 10.0), (newer, 11.0))
    ]
    tested = view.result_times[60:], np.full(20, 10.0)

    scores = score_outages(newer, refits, view, *tested)
    assert {score.days: score.mae for score in scores} == pytest.approx({1: 19 / 20, 3: 17 / 20, 7: 13 / 20})
    assert [score.count for score in score_outages(newer, refits[1:], view, *tested)] == [19, 17, 13]
