import pytest

from clearwell.live.web.watch.first_issued import undo_revisions
from clearwell.report.scorecard import assess_since_fit
from tests.live import rig
from tests.live.rig import COD, later, live, predictions, readings, sensor


def test_the_report_scores_what_was_first_issued(tmp_path):
    rows = readings(later("bod", 12))
    with live(tmp_path, sensor("bod")) as runner:
        rig.accept(runner, rows)
        first = predictions(runner)
        rig.accept(
            runner, [row | {"values": {COD: 1.2 * row["values"][COD]}} for row in rows if row["values"][COD]]
        )
        revised = predictions(runner)
        (assessment,) = assess_since_fit(undo_revisions(runner.sensor, runner.queries))
    first, revised = ([row["prediction"] for row in each if row["measured"]] for each in (first, revised))
    assert assessment.rows.prediction.tolist() == pytest.approx(first)
    assert revised != pytest.approx(first, rel=0.01)
