"""Pages that work offline, and the plain words that they share with the terminal."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from clearwell.report.sensor_page import sensor_report, write_report

__all__ = ["sensor_report", "write_report"]


def __getattr__(name: str) -> object:
    """Import on first use, so that the other pages need not load the models or Matplotlib."""
    if name not in __all__:
        raise AttributeError(f"module 'clearwell.report' has no attribute {name!r}")
    return getattr(importlib.import_module("clearwell.report.sensor_page"), name)
