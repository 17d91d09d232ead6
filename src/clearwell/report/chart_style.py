"""The look that all charts and figures share."""

import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cache
from typing import Any

from matplotlib import dates, font_manager, rc_context
from matplotlib.axes import Axes
from matplotlib.ticker import Formatter

from clearwell.language import say, translate
from clearwell.messages import SHORT_MONTHS
from clearwell.timeutils import EPOCH

_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "clearwell",
    "font.size": 10,
    "axes.edgecolor": "#aab4bc",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6ebee",
    "xtick.color": "#55636e",
    "ytick.color": "#55636e",
}
# For what Matplotlib's own font lacks: those of Windows, macOS and Linux.
_CHINESE_FONTS = (
    "Microsoft YaHei",
    "SimHei",
    "SimSun",
    "PingFang SC",
    "Hiragino Sans GB",
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "WenQuanYi Zen Hei",
)
_MIDNIGHT = datetime.min.time()
_drawing = threading.Lock()  # Matplotlib's style is global


@contextmanager
def drawing_in_style(changes: Mapping[str, object] | None = None) -> Iterator[None]:
    style: Any = {**_STYLE, "font.family": _list_fonts(), **(changes or {})}
    with _drawing, rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # an SVG's text is drawn in the reader's fonts
        yield


def mark_dates(axes: Axes) -> None:
    """Ticks for a horizontal axis that counts days since 1970."""
    axes.xaxis.set_major_locator(dates.AutoDateLocator(minticks=3, maxticks=8))  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_formatter(_DateTicks())


class _DateTicks(Formatter):
    """Matplotlib's own use `strftime`, which on Windows fails at a letter of another language."""

    def format_ticks(self, values: list[float]) -> list[str]:
        times = [EPOCH + timedelta(seconds=round(days * 86400)) for days in values]
        if any(time.day != 1 or time.time() != _MIDNIGHT for time in times):
            return [_name_day_or_time(time) for time in times]
        if all(time.month == 1 for time in times):
            return [str(time.year) for time in times]
        return [translate(say("{month} {year}", month=SHORT_MONTHS[t.month - 1], year=t.year)) for t in times]


def _name_day_or_time(time: datetime) -> str:
    if time.time() == _MIDNIGHT:
        return translate(say("{day} {month}", day=time.day, month=SHORT_MONTHS[time.month - 1]))
    return time.time().isoformat("seconds" if time.second else "minutes")


@cache
def _list_fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *[name for name in _CHINESE_FONTS if name in installed][:1]]
