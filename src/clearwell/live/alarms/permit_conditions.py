"""The conditions of the permit's alarms. Nothing here is stored or sent."""

from collections.abc import Iterator, Set

import polars as pl

from clearwell.live.alarms.conditions import SAMPLE_NEWS, Condition, Kind
from clearwell.permits import Assessment, LimitAssessment
from clearwell.permits.assessment import is_settled_breach
from clearwell.permits.periods import LONG_PERIODS
from clearwell.permits.standing import Standing, read_periods
from clearwell.sensor.alarm_rule import AlarmRule


def check_permit(
    assessment: Assessment, rule: AlarmRule, standing: Set[tuple[Kind, str]]
) -> Iterator[Condition]:
    judged = {each.limit.name: each for each in assessment.limits}
    for limit in assessment.permit.limits:
        if assessed := judged.get(limit.name):
            breach = _check_closed_periods(assessed, rule, assessment.now)
            stands = (Kind.PERMIT_AT_RISK, limit.name) in standing
            yield from (
                breach,
                _check_open_periods(assessed, rule, stands=stands, breached=bool(breach.active)),
            )
        else:
            yield from (
                Condition(kind, limit.name, None) for kind in (Kind.PERMIT_BREACHED, Kind.PERMIT_AT_RISK)
            )


def _check_closed_periods(assessed: LimitAssessment, rule: AlarmRule, now: int) -> Condition:
    """And the open ones that are breached for good."""
    limit = assessed.limit
    breached = is_settled_breach(limit)
    decided = assessed.periods.filter(breached | (~pl.col("open") & pl.col("breached").is_not_null()))
    if decided.is_empty():
        return Condition(Kind.PERMIT_BREACHED, limit.name, False, message="No period is breached.")
    recent = decided.filter(pl.col("end") >= pl.col("end").max() - SAMPLE_NEWS)
    active = bool(rule.follow(recent["end"].to_numpy(), recent["breached"].to_numpy())[-1])
    breaches = recent.filter("breached")
    cause = _describe_last(assessed, breaches) if len(breaches) else ""
    return Condition(
        Kind.PERMIT_BREACHED,
        limit.name,
        active,
        f"Permit breached: {limit.name}",
        cause if active else _describe_last(assessed, recent),
        frozenset(breaches.filter(pl.col("end") >= now - SAMPLE_NEWS)["start"]),
        cause,
        renews=limit.period in LONG_PERIODS,
    )


def _check_open_periods(
    assessed: LimitAssessment, rule: AlarmRule, *, stands: bool, breached: bool
) -> Condition:
    """Without a projection, a value that is beyond the limit so far is a risk. A breach ends no risk."""
    limit, title = assessed.limit, f"Permit at risk: {assessed.limit.name}"
    risk = pl.col("chance").fill_null(pl.when("breached").then(1.0))
    undecided = assessed.periods.filter("open", ~is_settled_breach(limit)).with_columns(risk=risk)
    rows = undecided.drop_nulls("risk").sort("risk")
    active = bool((rows["risk"] >= rule.threshold(stands)).any())
    if not active and (breached or (rows.is_empty() and undecided["to_come"].has_nulls())):
        return Condition(Kind.PERMIT_AT_RISK, limit.name, None)
    message = _describe_last(assessed, rows.drop("risk")) if len(rows) else "No period is at risk."
    causes = frozenset(rows.filter(pl.col("risk") >= rule.chance)["start"])
    renews = limit.period in LONG_PERIODS
    return Condition(Kind.PERMIT_AT_RISK, limit.name, active, title, message, causes, message, renews)


def _describe_last(assessed: LimitAssessment, rows: pl.DataFrame) -> str:
    (period,) = read_periods(assessed, rows[-1:])
    standing = Standing(assessed, [period])
    return f"{period.label}, {standing.bounds}. {standing.describe(period)}"
