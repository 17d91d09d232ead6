"""A limit and its periods in words."""

from collections.abc import Callable
from datetime import timedelta

from clearwell.language import as_number, join_items, join_with, say, say_as, say_count
from clearwell.messages import SHORT_MONTHS, locate
from clearwell.permits.periods import SAMPLE, is_rolling
from clearwell.permits.permit import EU, GEOMETRIC, MAX, MEAN, MIN, TOTAL, WEIGHTED, Limit
from clearwell.timeutils import DAY, EPOCH, MINUTE, format_duration, format_time, parse_duration

_BETWEEN_TERMS = say_as("between a limit's terms", "{before}, {after}", before="", after="")


def attach_unit(figure: str, unit: str) -> str:
    return join_with(" ", (figure, unit))


def describe_span(first: str, last: str) -> str:
    """Of two figures or two times."""
    return first if first == last else say("{first} to {last}", first=first, last=last)


def describe_bounds(limit: Limit, unit: str) -> str:
    if limit.is_reported_only:
        return say("reported only, in {unit}", unit=unit) if unit else say("reported only")
    lowest, highest = (as_number(f"{bound:,.10g}") for bound in limit.bounds[:2])
    if limit.at_least is None:
        return say("at most {amount}", amount=attach_unit(highest, unit))
    if limit.at_most is None:
        return say("at least {amount}", amount=attach_unit(lowest, unit))
    return attach_unit(describe_span(lowest, highest), unit)


def describe_limit(limit: Limit, unit: str, name: Callable[[str], str] = str) -> str:
    """As in "The mean of TN in each month: at most 10 mg/L". `name` gives the words for a column."""
    terms = [_describe_figure(limit, name)]
    if limit.months:
        terms.append(say("in {months}", months=join_items(SHORT_MONTHS[each - 1] for each in limit.months)))
    if condition := limit.condition:
        test = name(condition.column), condition.comparison, as_number(f"{condition.value:.12g}")
        terms.append(say("when {condition}", condition=join_with(" ", test)))
    if limit.may_fail == EU:
        terms.append(say("but for as many results as Table 3 of 91/271/EEC allows"))
    elif limit.may_fail:
        terms.append(say("but for {allowance} of the results", allowance=limit.may_fail))
    if limit.decimals is not None:
        terms.append(say_count("rounded to {count} decimal", "rounded to {count} decimals", limit.decimals))
    return locate(join_with(_BETWEEN_TERMS, terms), describe_bounds(limit, unit))


def name_period(period: str, start: int, end: int) -> tuple[str, str]:
    """What it begins and ends with. For one that has a name, that is both."""
    day = EPOCH + timedelta(microseconds=start)
    if period == "month":
        name: str = say("{month} {year}", month=SHORT_MONTHS[day.month - 1], year=day.year)
    elif period == "quarter":
        name = say("Q{quarter} {year}", quarter=(day.month + 2) // 3, year=day.year)
    elif period == "year":
        name = say_as("a year's name", "{year}", year=day.year)
    elif period in (SAMPLE, "day"):
        name = format_time(start)
    else:
        return format_time(start), format_time(end if (end - start) % DAY else end - DAY)
    return name, name


def describe_moment(now: int) -> str:
    if now % DAY == 0:
        return say("the end of {day}", day=format_time(now - DAY))
    return format_time(now - now % MINUTE)


def _describe_figure(limit: Limit, name: Callable[[str], str]) -> str:
    column = name(limit.column)
    subject = say("the daily load of {column}", column=column) if limit.is_load else column
    figure = _name_removal(limit, name) if limit.removal_from else _name_statistic(limit, column, subject)
    if is_rolling(limit.period):
        length = format_duration(parse_duration(limit.period, "period"))
        return say("{figure} over any {length}", figure=figure, length=length)
    if limit.statistic == MEAN and not limit.removal_from and limit.period != SAMPLE:
        return {  # standards have a word for each of these
            "day": say("The mean of {subject} in each day", subject=subject),
            "week": say("The mean of {subject} in each week", subject=subject),
            "month": say("The mean of {subject} in each month", subject=subject),
            "quarter": say("The mean of {subject} in each quarter", subject=subject),
            "year": say("The mean of {subject} in each year", subject=subject),
        }[limit.period]
    return {
        SAMPLE: say("{figure} in each sample", figure=figure),
        "day": say("{figure} in each day", figure=figure),
        "week": say("{figure} in each week", figure=figure),
        "month": say("{figure} in each month", figure=figure),
        "quarter": say("{figure} in each quarter", figure=figure),
        "year": say("{figure} in each year", figure=figure),
    }[limit.period]


def _name_removal(limit: Limit, name: Callable[[str], str]) -> str:
    columns = {"influent": name(limit.removal_from or ""), "effluent": name(limit.column)}
    if limit.extreme:
        return say("Each removal from {influent} to {effluent}", **columns)
    if limit.flow:
        return say("The removal of load from {influent} to {effluent}", **columns)
    return say("The removal from {influent} to {effluent}", **columns)


def _name_statistic(limit: Limit, column: str, subject: str) -> str:
    if limit.period == SAMPLE:
        return say("The daily load of {column}", column=column) if limit.is_load else column
    if limit.percentile:
        return say("The {share} percentile of {subject}", share=limit.statistic, subject=subject)
    return {
        MEAN: say("The mean of {subject}", subject=subject),
        GEOMETRIC: say("The geometric mean of {subject}", subject=subject),
        WEIGHTED: say("The flow-weighted mean of {subject}", subject=subject),
        MAX: say("The highest value of {subject}", subject=subject),
        MIN: say("The lowest value of {subject}", subject=subject),
        TOTAL: say("The total mass of {column}", column=column),
    }[limit.statistic or str(limit.extreme)]
