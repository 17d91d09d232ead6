"""What in a table would mislead a model."""

from collections.abc import Sequence
from dataclasses import dataclass

from clearwell.records.table import Table


@dataclass(frozen=True)
class Finding:
    kind: str
    columns: tuple[str, ...]
    message: str


def findings(table: Table, target: str | None = None) -> list[Finding]:
    return []


def giveaways(table: Table, target: str, candidates: Sequence[str]) -> dict[str, str]:
    return {}
