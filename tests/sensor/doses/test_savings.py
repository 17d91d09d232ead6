import re
from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl
import pytest

import clearwell
from clearwell import ClearwellError
from clearwell.sensor.doses.action import Action
from clearwell.sensor.doses.amounts import express_dose
from clearwell.sensor.doses.question import Question
from clearwell.sensor.doses.savings import replay
from clearwell.simulate import ContactTank
from tests.plants import with_values

DOSE, RESIDUAL, FLOW = ContactTank.DOSE, ContactTank.RESIDUAL, "Flow (m3/h)"


def test_amounts_are_dose_times_flow_and_the_range_follows_the_effect(residual, tank):
    savings = residual.savings(tank[-8:], DOSE, effect="0.5..1", price=0.4)
    later = tank[-savings.results :]
    used = (later[DOSE] * later["Flow (m3/h)"]).sum() / 1000
    assert (savings.operators_amount, savings.unit) == (pytest.approx(used), "kg")
    assert savings.money.middle == pytest.approx(0.4 * used * savings.share.middle)
    assert 0 < savings.share.lower < savings.share.middle < savings.share.upper
    assert savings.operators_breaches == (later[ContactTank.RESIDUAL] < 0.5).sum()
    assert "estimate" in savings.summary


def test_advice_that_takes_more_chemical_is_not_called_a_saving(residual):
    savings = residual.savings(None, DOSE, ">=1.1", effect="0.5..1", price=0.4)
    assert savings.share.upper < 0
    assert re.search(r"a year would take [\d,]+ to [\d,]+ kg more. That is worth \d", " ".join(savings.notes))


def test_breaches_far_beyond_the_confidence_are_told(residual):
    kept, broken = (residual.savings(None, DOSE, f">={floor}", effect="0.5..1") for floor in (0.5, 2))
    assert not any("fell short" in note for note in kept.notes)
    assert any("fell short of its 95% confidence: 100% of the results" in note for note in broken.notes)


def test_the_replayed_doses_give_in_the_tank_what_the_replay_says(residual):
    question = Question.read(residual.engine, DOSE, effect="0.5..1")
    doses, results = replay(question, Action.learn(question.record, question.effect), 8, 300)
    tank = ContactTank()
    true = np.array([tank.measure(hour, doses) for hour in range(300, len(doses))])
    assert np.abs(results[300:] - true).mean() < 0.3 * np.abs(question.record.results[300:] - true).mean()


def test_the_replay_knows_nothing_of_what_came_later(residual):
    question = Question.read(residual.engine, DOSE, effect="0.5..1")
    record, action = question.record, Action.learn(question.record.until(300), question.effect)
    altered = replace(record, results=record.results - 0.3 * (np.arange(len(record.times)) >= 500))
    ours, theirs = (replay(replace(question, record=each), action, 8, 300)[0] for each in (record, altered))
    assert ours[:508] == pytest.approx(theirs[:508])
    assert theirs[508] > ours[508]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"wanted": 0.8}, "against a limit"), ({"price": -1}, "price of one kg"), ({"flow": "Flwo"}, "Flow")],
)
def test_a_bad_question_is_told_why(residual, options, message):
    with pytest.raises(ClearwellError, match=message):
        residual.savings(None, DOSE, effect=1, **options)


def fit(rows):
    return clearwell.fit(rows, RESIDUAL, delay="1h", floor=0.5, model="linear")


def test_a_gap_in_the_dose_is_not_counted_as_used_and_a_faulty_breach_is_told(tank):
    rows = with_values(with_values(tank, DOSE, slice(500, 600), np.nan), RESIDUAL, [650, 670, 690], -5.0)
    savings = fit(rows).savings(None, DOSE, effect="0.5..1")
    later = rows.filter(pl.col("Time") >= datetime.fromisoformat(savings.start))
    known = np.nansum(later[DOSE].to_numpy() * later[FLOW].to_numpy()) / 1000
    held_for_a_day = tank[DOSE][499] * tank[FLOW][500:524].sum() / 1000
    assert savings.operators_amount == pytest.approx(known + held_for_a_day)
    hidden = (later[RESIDUAL] < 0.5).sum() - savings.operators_breaches
    assert hidden > 1
    assert f"A further {hidden} results broke the limit" in savings.notes[0]
    assert "Gaps in the record" in savings.notes[1]


def test_a_flow_that_is_mostly_blank_gives_no_amount(tank):
    with pytest.raises(ClearwellError, match="no value for most of the records"):
        fit(with_values(tank, FLOW, slice(400), np.nan)).savings(None, DOSE, effect="0.5..1")


def test_a_pump_s_setting_needs_one_recent_flow(tank):
    def express(rows, flow=None):
        question = Question.read(fit(rows[-200:]).engine, DOSE)
        return {
            each.unit: each.advised for each in express_dose(question.engine, question.record, 3, 150, flow)
        }

    pump = {"mg/L": 3, "L/h": pytest.approx(3 * tank[FLOW][-1] / 150)}
    assert express(tank) == pump
    assert express(with_values(tank, FLOW, slice(-8, None), np.nan)) == {"mg/L": 3}
    two = tank.with_columns((pl.col(FLOW).reverse() / 2).alias("Raw flow (m3/h)"))
    assert (express(two), express(two, FLOW)) == ({"mg/L": 3}, pump)
