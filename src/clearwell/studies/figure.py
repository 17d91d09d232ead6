"""A figure that is whole by itself, with its legend and axis labels: in a report, a notebook or a file."""

import io
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.figure
from markupsafe import Markup
from matplotlib.axes import Axes

from clearwell.errors import ClearwellError
from clearwell.files import write_file
from clearwell.language import join_items, say
from clearwell.report.chart_style import drawing_in_style

# What each format would otherwise record of when and by what it was made.
_NO_METADATA: dict[str, dict[str, Any]] = {
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "pdf": {"CreationDate": None},
    "png": {},
}
FORMATS = tuple(_NO_METADATA)

_DOTS_PER_INCH = 300
_STYLE = {
    "pdf.fonttype": 42,  # TrueType, which journals ask for
    "text.parse_math": False,  # a column's name may hold dollar signs
    "legend.frameon": False,
}


@dataclass(frozen=True)
class Figure:
    """`save` writes it, and a notebook shows it."""

    name: str
    caption: str
    draw: Callable[[Axes], object] = field(repr=False)
    size: tuple[float, float] = (9.6, 3.2)  # in inches

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as SVG, PDF or PNG, by the ending of `path`."""
        write_file(path, self.render(Path(path).suffix.lower().removeprefix(".")))

    def render(self, file_format: str) -> bytes:
        check_format(file_format)
        content = io.BytesIO()
        with drawing_in_style(_STYLE):
            if file_format != "svg":  # whose text alone is drawn with the viewer's fonts
                warnings.filterwarnings("default", "Glyph .* missing")
            figure = matplotlib.figure.Figure(self.size, layout="constrained")
            axes = figure.add_subplot()
            self.draw(axes)
            if axes.get_legend_handles_labels()[0]:
                figure.legend(loc="outside right upper")
            figure.savefig(
                content, format=file_format, dpi=_DOTS_PER_INCH, metadata=_NO_METADATA[file_format]
            )
        return content.getvalue()

    @property
    def svg(self) -> Markup:
        """For a page."""
        text = self.render("svg").decode()
        return Markup(text[text.index("<svg") :])

    def _repr_svg_(self) -> str:
        return str(self.svg)


def check_format(file_format: str) -> None:
    if file_format not in FORMATS:
        raise ClearwellError(
            say(
                'A figure is saved as {formats}, not as "{asked}".',
                formats=join_items(FORMATS),
                asked=file_format,
            )
        )
