"""The conditions of the permit's alarms. Nothing here is stored or sent."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from itertools import groupby

import polars as pl

from clearwell.language import join_sentences, say
from clearwell.live.alarms.conditions import PERMIT, SAMPLE_NEWS, AlarmKind, Breach, Condition, Key
from clearwell.live.alarms.states import Alarm
from clearwell.live.record.tags import Tag, Tags
from clearwell.permits import Assessment, Limit, LimitAssessment, Permit
from clearwell.permits.assessment import LABORATORY_TIME, is_settled_breach, is_silent
from clearwell.permits.periods import LONG_PERIODS
from clearwell.permits.standing import Standing, read_periods
from clearwell.permits.starting_points import show_name
from clearwell.sensor.alarm_rule import AlarmRule, Side
from clearwell.timeutils import DAY

_MOST_SAMPLES = 4  # a day. A limit with more periods than that is on an instrument's readings.
_WHAT_IS_LIMITED = {"column", "period", "statistic", "flow", "removal_from", "months", "when"}


def check_permit(assessment: Assessment, rule: AlarmRule, standing: Set[Key]) -> Iterator[Condition]:
    for assessed in assessment.limits:
        if not assessed.limit.is_reported_only:
            breach = _check_closed_periods(assessed, rule, assessment.now)
            stands = Key(PERMIT, AlarmKind.PERMIT_AT_RISK, assessed.limit.name) in standing
            risk = _check_open_periods(assessed, rule, stands=stands, breached=bool(breach.active))
            yield from (replace(each, basis=spell_basis(assessed.limit)) for each in (breach, risk))


def spell_basis(limit: Limit) -> str:
    return limit.model_dump_json(exclude={"name"}, exclude_defaults=True)


def find_unjudged_periods(assessed: LimitAssessment, now: int) -> tuple[list[int], str] | None:
    """The starts of the recent periods whose verdict is "Cannot tell", and what to say of the last.

    An open period counts only once its results have left it in doubt. Until then it merely lacks an outlook.
    Days without any result are one silence, so only the first of them is given.
    """
    limit, has_results = assessed.limit, pl.col("results") > 0
    has_verdict = (~pl.col("open") & pl.col("due")) | (has_results & pl.col("breached").is_null())
    decided = assessed.periods.filter(has_verdict | is_settled_breach(limit))
    decided = decided.with_columns(is_news=has_results | has_results.shift() | (limit.period in LONG_PERIODS))
    is_recent = (pl.col("end") > now - LABORATORY_TIME) | (pl.col("end") == pl.col("end").max())
    unproved = ~is_settled_breach(limit) & (pl.col("breached").is_null() | pl.col("partial"))
    if (rows := decided.filter(is_recent, unproved)).is_empty():
        return None
    starts = {start // DAY * DAY for start in rows.filter("is_news")["start"]}
    return sorted(starts), _describe_last(assessed, rows)


def cover_by_permit(
    condition: Condition,
    bound: float,
    alike: Sequence[LimitAssessment],
    standing: Set[str],
    raised: Sequence[Alarm],
) -> Condition:
    """The breaches of a tag's own `bound`, marked where an alarm of the permit tells of the same results.

    The limits `alike` are on each of its results, on that side. `standing` names those whose alarm stands,
    and `raised` are the alarms that people have just been told of.
    """
    side, stands = Side(condition.key.subject), any(each.limit.name in standing for each in alike)
    told: list[tuple[int, int, float]] = []  # from, until, and how far beyond `bound` its limit lies
    for assessed in alike:
        floor, ceiling, _ = assessed.limit.bounds
        days = [alarm.day for alarm in raised if alarm.subject == assessed.limit.name]
        periods = assessed.periods.select(pl.col("start") // DAY * DAY, "end").filter(
            pl.col("start").is_in(days)
        )
        margin = ceiling - bound if side is Side.LIMIT else bound - floor
        told += [(start, end, margin) for start, end in periods.iter_rows()]

    def cover(breach: Breach) -> Breach:
        is_told = any(start <= breach.day < end and breach.excess > margin for start, end, margin in told)
        return breach._replace(covered=is_told and (stands or not breach.stands))

    return replace(condition, covered=stands, breaches=tuple(map(cover, condition.breaches)))


def list_limits_alike(assessment: Assessment, tags: Tags, tag: Tag, side: Side) -> list[LimitAssessment]:
    """The permit's limits that any one of a tag's results breaks, as it would the tag's own on that side."""
    return [
        each
        for each in assessment.limits
        if (limit := each.limit).binds_each_result
        and (limit.at_most if side is Side.LIMIT else limit.at_least) is not None
        and not (limit.flow or limit.removal_from)
        and each.unit == tag.unit
        and [match.tag.id for match in tags.list_namesakes(limit.column)] == [tag.id]
    ]


def trace_renames(before: Permit, after: Permit) -> dict[str, str]:
    """The new name of each limit that is gone, where one new limit is on the same figure and side."""

    def describe(limit: Limit) -> object:
        return limit.model_dump(include=_WHAT_IS_LIMITED), limit.at_most is None, limit.at_least is None

    old, new = ({limit.name: limit for limit in permit.limits} for permit in (before, after))
    gone = [old[name] for name in old.keys() - new.keys()]
    come = [new[name] for name in new.keys() - old.keys()]
    renames: dict[str, str] = {}
    for mark in (spell_basis, describe):
        for limit in gone:
            alike = [
                each.name for each in come if mark(each) == mark(limit) and each.name not in renames.values()
            ]
            if len(alike) == 1:
                renames.setdefault(limit.name, alike[0])
    return renames


def _check_closed_periods(assessed: LimitAssessment, rule: AlarmRule, now: int) -> Condition:
    """And the open ones that are breached for good."""
    limit, periods = assessed.limit, assessed.periods
    breached, kept = is_settled_breach(limit), ~(pl.col("open") | pl.col("breached") | pl.col("partial"))
    periods = periods.with_columns(
        verdict=pl.when(breached).then(1.0).when(kept).then(0.0), day=pl.col("start") // DAY * DAY
    )
    decided = periods.drop_nulls("verdict")
    newest = int(decided["end"][-1]) if len(decided) else now
    since = min([newest - SAMPLE_NEWS, *periods.filter(pl.col("end") >= newest - SAMPLE_NEWS)["day"][:1]])
    since -= since % DAY
    periods, decided = (rows.filter(pl.col("day") >= since) for rows in (periods, decided))
    stands = rule.follow(decided["end"].to_numpy(), decided["verdict"].to_numpy())
    breaches = {}
    numbered = decided.with_row_index("row").filter(pl.col("verdict") == 1)
    numbered = numbered.select("day", "row", "start", "end", _express_excess(limit), "results")
    for day, group in groupby(numbered.iter_rows(), key=lambda row: row[0]):
        _, rows, starts, ends, excesses, results = zip(*group, strict=True)
        message, still = _describe_last(assessed, decided[: rows[-1] + 1]), bool(stands[rows[-1] :].all())
        is_recent = ends[-1] >= now - SAMPLE_NEWS
        readings = 0 if assessed.is_sampled else sum(results)
        breaches[day] = Breach(day, still, message, frozenset(starts), is_recent, max(excesses), readings)
    # A breach whose results no longer give a verdict has been neither corrected nor got over.
    for day in periods.filter(pl.col("breached").is_null(), pl.col("results") > 0)["day"].unique():
        breaches.setdefault(day, Breach(day, None, "", frozenset(), is_recent=False))
    return Condition(
        Key(PERMIT, AlarmKind.PERMIT_BREACHED, limit.name),
        bool(stands[-1]) if len(decided) else None,
        say("Permit breached: {limit}", limit=show_name(limit.name)),
        _describe_last(assessed, decided) if len(decided) else say("No period is breached."),
        renews=max(periods["day"].unique_counts(), default=0) <= _MOST_SAMPLES,
        judged_since=since,
        breaches=tuple(breaches[day] for day in sorted(breaches)),
    )


def _express_excess(limit: Limit) -> pl.Expr:
    """How far a period's figure is known to lie beyond the limit. An open one's total grows by itself."""
    floor, ceiling, _ = limit.bounds
    over, under = pl.coalesce("least", "value") - ceiling, floor - pl.coalesce("most", "value")
    excess = pl.when(~pl.col("open") | limit.binds_each_result).then(pl.max_horizontal(over, under, 0.0))
    return excess.fill_null(0.0).alias("excess")


def _check_open_periods(
    assessed: LimitAssessment, rule: AlarmRule, *, stands: bool, breached: bool
) -> Condition:
    """Without a projection, a value that is beyond the limit so far is a risk.

    Neither a breach nor missing results end a risk.
    """
    limit = assessed.limit
    key = Key(PERMIT, AlarmKind.PERMIT_AT_RISK, limit.name)
    title = say("Permit at risk: {limit}", limit=show_name(limit.name))
    risk = pl.col("chance").fill_null(pl.when("breached").then(1.0))
    undecided = assessed.periods.filter("open", ~is_settled_breach(limit)).with_columns(risk=risk)
    rows = undecided.drop_nulls("risk").sort("risk")
    active = bool((rows["risk"] >= rule.threshold(stands)).any())
    is_unproved = pl.col("partial") | (pl.col("breached").is_null() & (pl.col("results") > 0))
    is_in_doubt = len(assessed.periods.filter((pl.col("open") & is_unproved) | is_silent())) > 0
    if not active and (breached or is_in_doubt or (rows.is_empty() and undecided["to_come"].has_nulls())):
        return Condition(key, None)
    message = _describe_last(assessed, rows) if len(rows) else say("No period is at risk.")
    causes = frozenset(rows.filter(pl.col("risk") >= rule.chance)["start"])
    return Condition(key, active, title, message, causes, message, renews=limit.period in LONG_PERIODS)


def _describe_last(assessed: LimitAssessment, rows: pl.DataFrame) -> str:
    (period,) = read_periods(assessed, rows[-1:].select(assessed.periods.columns))
    standing = Standing(assessed, [period])
    return join_sentences(
        say("{period}, {bounds}.", period=period.label, bounds=standing.bounds), standing.describe(period)
    )
