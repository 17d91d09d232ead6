"""Many sensors from one file of settings."""

from clearwell.fleet.building import Built
from clearwell.fleet.plan import read_plan
from clearwell.fleet.running import run

__all__ = ["Built", "read_plan", "run"]
