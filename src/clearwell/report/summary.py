"""A sensor's verdict and figures, for scripts."""

from collections.abc import Sequence
from dataclasses import asdict

from clearwell.report.inputs import list_timings
from clearwell.report.scorecard import Scorecard
from clearwell.report.verdict import SensorVerdict
from clearwell.sensor import Sensor
from clearwell.sensor.evaluation.alarms import AlarmReplay, AlarmTradeOff
from clearwell.timeutils import format_duration


def summarize(sensor: Sensor) -> dict[str, object]:
    """What `fit --json` and `report --json` print."""
    task, verdict = sensor.task, SensorVerdict.of(sensor)
    return {
        "model": sensor.model.name,
        "target": task.target.name,
        "inputs": [signal.name for signal in task.inputs],
        "verdict": {"tone": verdict.tone, "headline": verdict.headline, "cautions": verdict.cautions},
        "dynamics": {signal.name: asdict(timing) for signal, timing in list_timings(sensor).items()},
        "alarms": [_summarize_alarms(each) for each in verdict.alarms],
        "tests": [_summarize_period(each, verdict.alarms) for each in verdict.first_test],
        "since_fit": [_summarize_period(each, verdict.alarms) for each in verdict.since_fit],
    }


def _summarize_alarms(alarms: AlarmTradeOff) -> dict[str, object]:
    return {
        "side": alarms.side.value,
        "bound": alarms.bound,
        "chance": alarms.chance,
        "sensor": asdict(alarms.scores),
        "pre_alarm": {"level": alarms.pre_alarm_level, **asdict(alarms.pre_alarm)},
    }


def _summarize_horizon_alarms(scorecard: Scorecard, alarms: AlarmTradeOff) -> dict[str, object]:
    side, bound = alarms.side, alarms.bound
    replay = AlarmReplay.of_horizon(scorecard.task, scorecard.horizon, scorecard.rows, side, bound)
    return {
        "side": side.value,
        "bound": bound,
        "sensor": asdict(replay.score(alarms.chance)),
        "last_value": asdict(replay.score_level(bound)),
    }


def _summarize_period(scorecard: Scorecard, alarms: Sequence[AlarmTradeOff]) -> dict[str, object]:
    summary: dict[str, object] = {
        "horizon": format_duration(scorecard.horizon) if scorecard.horizon else None,
        "scored": len(scorecard.rows),
        "left_out": scorecard.left_out,
        "coverage": scorecard.coverage,
        "sensor": asdict(scorecard.scores),
        "outages": [asdict(outage) for outage in scorecard.outages],
        "alarms": [_summarize_horizon_alarms(scorecard, each) for each in alarms],
    }
    for key, (name, predictions) in zip(("last_value", "linear"), scorecard.baselines.items(), strict=False):
        summary[key] = asdict(scorecard.score(predictions))
        summary[f"against_{key}"] = scorecard.comparisons[name].outcome
    return summary
