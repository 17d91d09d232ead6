"""Validated soft sensors and forecasts for water and wastewater plants."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from clearwell.errors import ClearwellError
    from clearwell.records import Table, read
    from clearwell.report import write_report
    from clearwell.sensor import Sensor, fit, load

__version__ = "0.1.0"
__all__ = ["ClearwellError", "Sensor", "Table", "fit", "load", "read", "write_report"]

_HOMES = {"ClearwellError": "errors", "Table": "records", "read": "records", "write_report": "report"}


def __getattr__(name: str) -> object:
    """Import on first use, so that `clearwell --help` need not load the numerical libraries."""
    if name in ("models", "search"):
        return importlib.import_module(f"clearwell.{name}")
    if name not in __all__:
        raise AttributeError(f"module 'clearwell' has no attribute {name!r}")
    return getattr(importlib.import_module(f"clearwell.{_HOMES.get(name, 'sensor')}"), name)
