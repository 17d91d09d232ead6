"""How often is a period "Cannot tell", and why? python -m benchmarks.permit_verdicts TABLE ...

Each column gets limits that no result comes near, so whatever is not kept lacks proof. The first and the last
period of a table are left out, since they are cut short.
"""

import sys
from collections import Counter

import clearwell
from clearwell.permits import Limit, check_permit
from clearwell.permits.remarks import REASONS_BY_KIND
from clearwell.permits.standing import State, read_periods

FORMS = [(period, statistic) for period in ("day", "month") for statistic in ("mean", "max")]
FAR = 1e15


def find_cause(period) -> str:
    if not period.results:
        return "no usable result"
    if period.breached is None:
        return next(
            kind.name.lower()
            for kind, reason in REASONS_BY_KIND.items()
            if reason.words in period.note and not reason.is_narrow
        )
    return "too few results" if period.completeness < period.limit.needed_share else "a usual result missed"


def replay(path: str) -> dict[tuple[str, str], Counter]:
    table, counts = clearwell.read(path), {form: Counter() for form in FORMS}
    for name in table.names:
        limits = [
            Limit(name=f"{period} {statistic}", column=name, period=period, statistic=statistic, at_most=FAR)
            for period, statistic in FORMS
        ]
        for form, assessed in zip(FORMS, check_permit({"limit": limits}, table).limits, strict=True):
            last = table.column(name).reported().times.max(initial=0)
            for period in read_periods(assessed, assessed.periods[1:]):
                if period.due and period.end <= last:
                    counts[form]["kept" if period.state is State.KEPT else find_cause(period)] += 1
    return counts


def describe(count: Counter) -> str:
    total = count.total()
    causes = ", ".join(f"{cause} {n / total:.1%}" for cause, n in count.most_common() if cause != "kept")
    return f"{1 - count['kept'] / total:.1%} of {total:,} ({causes})" if total else "no period"


def main() -> None:
    totals = {form: Counter() for form in FORMS}
    for path in sys.argv[1:]:
        print(path)
        for form, count in replay(path).items():
            totals[form] += count
            print("  ", *form, describe(count))
    print("All")
    for form, count in totals.items():
        print("  ", *form, describe(count))


if __name__ == "__main__":
    main()
