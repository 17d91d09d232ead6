"""What a study found, in the form that the terminal, the report, the CSV files and a notebook share."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from clearwell.files import make_folder, replacing, write_file
from clearwell.language import speaking
from clearwell.records import write_csv
from clearwell.report.page import TextTable, render
from clearwell.studies.figure import Figure, check_format

REPORT, FIGURES = "report.html", "figures"
TABLES = "summary", "runs", "predictions", "intervals", "influences", "settings", "convergence"
FILES = REPORT, *(f"{name}.csv" for name in TABLES)


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    table: TextTable | None = field(default=None, repr=False)
    figures: Sequence[Figure] = ()
    notes: Sequence[str] = ()  # results in words, after the table


def _table(name: str, description: str) -> Any:
    def get_table(study: "Study") -> Any:
        return study.convert(study.tables[name]) if name in study.tables else None

    return property(get_table, doc=description)


@dataclass(frozen=True, repr=False)
class Study:
    """Made by `compare` or `reproduce`. Its tables are pandas frames if its data was one, and else polars."""

    title: str
    source: str  # a sentence that says what it ran on
    findings: Sequence[str]
    sections: Sequence[Section]
    tables: Mapping[str, pl.DataFrame]  # by their names in `TABLES`
    assumptions: Sequence[str] = ()
    failed: Sequence[str] = ()  # why, for each model that finished no run
    convert: Callable[[pl.DataFrame], Any] = lambda frame: frame

    summary = _table("summary", "A row for each model of each experiment.")
    runs = _table("runs", "A row for each model and seed.")
    predictions = _table("predictions", "A row for each tested result, with each model's first run.")
    intervals = _table("intervals", "Every run's prediction of every tested result, with its 90% interval.")
    influences = _table("influences", "How far each input moves each run's predictions.")
    settings = _table("settings", "What each run's search found.")
    convergence = _table("convergence", "Each run's best fitness, or training loss, step by step.")

    @property
    def figures(self) -> dict[str, Figure]:
        """By a name that can serve as a file's."""
        return {
            re.sub(r"\W+", "-", f"{section.title} {figure.name}".lower()): figure
            for section in self.sections
            for figure in section.figures
        }

    def write(
        self, folder: str | os.PathLike[str], figures: str | None = None, *, language: str = "en"
    ) -> None:
        """Write the report and the CSV files; and with `figures` as "svg", "pdf" or "png", each figure.

        The `language` is that of the report and the figures.
        """
        if figures:
            check_format(figures)
        folder = Path(folder)
        with speaking(language):
            make_folder(folder)
            for name, frame in self.tables.items():
                with replacing(folder / f"{name}.csv") as stream:
                    write_csv(frame, stream)
            write_file(folder / REPORT, render("study.html", study=self).encode())
            if figures:
                make_folder(folder / FIGURES)
                for name, figure in self.figures.items():
                    figure.save(folder / FIGURES / f"{name}.{figures}")

    def __repr__(self) -> str:
        contents = f"Tables: {', '.join(self.tables)}.", f"Figures: {', '.join(self.figures)}."
        return "\n".join([self.title, self.source, *self.findings, *contents])
