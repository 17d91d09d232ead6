"""The permit's page and its CSV."""

import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from markupsafe import Markup

from clearwell.files import make_folder, replacing
from clearwell.permits.assessment import Assessment, is_settled_breach
from clearwell.permits.periods import LONG_PERIODS
from clearwell.permits.projection.estimates import Estimates
from clearwell.permits.standing import Period, Standing, rank_limits, read_periods, write_headline
from clearwell.permits.wording import describe_moment, describe_span
from clearwell.records import write_csv
from clearwell.report.page import render
from clearwell.timeutils import DAY

PAGE, CSV = "permit.html", "permit.csv"

_LONG_DRAWN, _SHORT_DRAWN = 24, 60  # in a chart: of calendar weeks or more, and of the others
_LISTED = 12  # periods, and estimates
_YEAR = 365 * DAY
_TOP, _BOTTOM = 12, 166  # of a chart's plot, in pixels
_INSET = 3  # of its first and last period, in percent of its width
_TICKS = 4  # about so many


@dataclass(frozen=True)
class Chart:
    """Where a limit's periods stand in its SVG, which the template draws. It takes any width."""

    periods: list[Period]
    ticks: list[float]

    @classmethod
    def of(cls, periods: list[Period], bounds: list[float]) -> Self:
        figures = [x for each in periods for x in (each.value, each.lower, each.upper) if x is not None]
        low, high = min(figures + bounds), max(figures + bounds)
        rough = ((high - low) or abs(high) or 1) / _TICKS
        steps = 10.0 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
        step = steps[np.searchsorted(steps, rough).clip(max=len(steps) - 1)]
        first = np.floor(low / step)
        return cls(periods, (np.arange(first, max(np.ceil(high / step), first + 1) + 1) * step).tolist())

    def x(self, period: Period) -> str:
        first, last = self.periods[0].end, self.periods[-1].end
        share = (period.end - first) / (last - first) if last > first else 1
        return f"{_INSET + share * (100 - 2 * _INSET):.2f}%"

    def y(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(_BOTTOM + share * (_TOP - _BOTTOM), 1)


@dataclass(frozen=True)
class LimitSection:
    """One limit's part of the page."""

    standing: Standing
    listed: list[Period]
    breaches: int  # in the last year
    chart: Chart | None
    estimates: list[dict[str, Any]]

    @classmethod
    def of(cls, standing: Standing, now: int) -> Self:
        assessed, limit = standing.assessed, standing.limit
        count = _LONG_DRAWN if limit.period in LONG_PERIODS else _SHORT_DRAWN
        recent = read_periods(assessed, assessed.periods.tail(count))
        drawn = [period for period in recent if period.value is not None or period.projected is not None]
        bounds = [bound for bound in (limit.at_least, limit.at_most) if bound is not None]
        return cls(
            standing,
            recent[: -_LISTED - 1 : -1],
            len(assessed.periods.filter(is_settled_breach(limit), pl.col("end") > now - _YEAR)),
            Chart.of(drawn, bounds) if drawn else None,
            _list_estimates(assessed.estimates) if assessed.estimates else [],
        )


def _list_estimates(estimates: Estimates) -> list[dict[str, Any]]:
    from clearwell.sensor.online.status import parse_status

    rows = estimates.rows.tail(_LISTED).to_dicts()
    return [row | {"status": parse_status(row["status"]).describe()} for row in rows]


def write_permit_report(assessment: Assessment, folder: str | os.PathLike[str]) -> None:
    """Write `permit.html` and `permit.csv` in `folder`."""
    write_documents({PAGE: render_page(assessment).encode(), CSV: render_csv(assessment)}, folder)


def write_documents(contents: dict[str, bytes], folder: str | os.PathLike[str]) -> None:
    make_folder(Path(folder))
    for name, content in contents.items():
        with replacing(Path(folder) / name) as stream:
            stream.write(content)


def render_page(assessment: Assessment) -> str:
    return render("permit.html", assessment=assessment, body=render_body(assessment))


def render_body(assessment: Assessment) -> Markup:
    """All but the heading. It has no styles of its own, so that the live service can show it too."""
    standings = rank_limits(assessment)
    headline, grade = write_headline(standings, assessment)
    html = render(
        "permit_body.html",
        headline=headline,
        grade=grade,
        mistakes=assessment.mistakes,
        sections=[LimitSection.of(standing, assessment.now) for standing in standings],
        as_of=describe_moment(assessment.now),
        source=assessment.source,
        bottom=_BOTTOM,
        span=describe_span,
    )
    return Markup(html)


def render_csv(assessment: Assessment) -> bytes:
    stream = io.BytesIO()
    rows = assessment.to_polars()
    write_csv(
        rows.with_columns(pl.col(pl.Float64).round_sig_figs(10), pl.col("unit", "note").replace("", None)),
        stream,
    )
    return stream.getvalue()
