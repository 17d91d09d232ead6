"""The terminal: results on standard output; messages and progress on standard error."""

import json
import math
import re
import signal
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from clearwell import progress
from clearwell.errors import ClearwellWarning

if TYPE_CHECKING:
    from rich.progress import Progress

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # in a column's name they could steer the terminal


def show(*lines: str) -> None:
    for line in lines:
        print(_CONTROLS.sub("\ufffd", line))


def tell(*lines: str) -> None:
    for line in lines:
        print(_CONTROLS.sub("\ufffd", line), file=sys.stderr)


def show_json(value: object) -> None:
    print(json.dumps(_finite(value), ensure_ascii=False, indent=2))


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    """Aligned columns, never cut short. The first `text_columns` are set to the left."""
    from rich.cells import cell_len

    lines = [header, *rows]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [
            c + pad if i < text_columns else pad + c
            for i, (c, pad) in enumerate(zip(line, pads, strict=True))
        ]
        show("  ".join(cells).rstrip())


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show a bar for each open stage, if standard error is a terminal. Under pythonw.exe there is none."""
    with progress.watched_by(_bar if sys.stderr and sys.stderr.isatty() else None):
        yield


@contextmanager
def showing_warnings() -> Iterator[None]:
    """Show our warnings as plain notes, without the line of code that gave them."""
    show_other = warnings.showwarning

    def show_warning(message: Warning | str, category: type[Warning], *place: Any, **options: Any) -> None:
        if issubclass(category, ClearwellWarning):
            tell(f"Note: {message}")
        else:
            show_other(message, category, *place, **options)

    with warnings.catch_warnings():
        warnings.showwarning = show_warning
        yield


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Take a request to terminate as Ctrl-C, so that worker processes end too and finished work is kept."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@cache
def explain_compiling() -> None:
    """Say, once, why a first run waits."""
    from numba.core import event

    class Listener(event.Listener):  # type: ignore[misc]
        told = False

        def on_start(self, _: object) -> None:
            if not self.told:
                self.told = True
                tell("Compiling for this computer. This happens once, and can take half a minute.")

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Listener())


@contextmanager
def _bar(description: str, total: float) -> Iterator[progress.Advance]:
    bars = _bars()
    task = bars.add_task(description, total=total)
    bars.start()
    try:
        yield lambda done: bars.advance(task, done)
    finally:
        bars.remove_task(task)
        if not bars.tasks:
            bars.stop()


@cache
def _bars() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)


def _finite(value: Any) -> Any:
    """JSON has no NaN, so it becomes null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
