"""An uploaded file, its own reading options, and what it holds."""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Self

from clearwell.errors import ClearwellError
from clearwell.files import make_folder, replacing
from clearwell.language import say
from clearwell.live.web.forms import DATE_ORDERS
from clearwell.messages import locate
from clearwell.records import FileConventions, Source, Table, read
from clearwell.records.context import DateOrderError
from clearwell.report.omissions import summarize_cells

NO_DATES = say("No dates were found, and a live sensor needs them. Name them under {--time}.")

_MAX_FILENAME = 200  # bytes


@dataclass(frozen=True)
class FileOptions:
    """As they were typed. Those left empty are found from the file."""

    order: str = ""  # one of `DATE_ORDERS`
    time: str = ""
    sheet: str = ""
    encoding: str = ""
    year: str = ""

    def apply_to(self, path: Path) -> Source:
        if self.year and not re.fullmatch(r"[0-9]{4}", self.year):
            raise ClearwellError(
                say('{--year}: "{text}" is not a year. Write one such as 2025.', text=self.year)
            )
        return Source(
            path,
            time=self.time or None,
            sheet=self.sheet or None,
            encoding=self.encoding or None,
            day_first=DATE_ORDERS.get(self.order),
            year=int(self.year) if self.year else None,
        )


@dataclass(frozen=True)
class Contents:
    columns: list[str]
    first: int
    last: int
    cells: str  # what became of them, in a line
    losses: list[str]

    @classmethod
    def of(cls, table: Table) -> Self:
        if not table.timed:
            raise ClearwellError(locate(table.source, NO_DATES))
        if not any(len(column.reported().times) for column in table.columns):
            raise ClearwellError(locate(table.source, say("It has dates, but no values.")))
        times = [int(column.times[end]) for column in table.columns if len(column.times) for end in (0, -1)]
        return cls(
            table.names,
            min(times),
            max(times),
            summarize_cells(table.account),
            table.account.describe_losses(),
        )


@dataclass
class UploadedFile:
    id: str  # the same for the same name and content
    path: Path
    options: FileOptions = field(default_factory=FileOptions)
    contents: Contents | None = None
    error: str = ""
    asks_order: bool = False  # its dates could be day first or month first

    @classmethod
    def store(cls, folder: Path, name: str, content: BinaryIO) -> Self:
        name, data = _make_safe_filename(name), content.read()
        id = hashlib.sha256(name.encode() + data).hexdigest()[:16]
        path = folder / id / name
        make_folder(path.parent)
        with replacing(path) as stream:
            stream.write(data)
        return cls(id, path)

    @property
    def source(self) -> Source:
        return self.options.apply_to(self.path)

    def inspect(self, conventions: FileConventions) -> None:
        """Read it alone, so that another file's habits never answer a question that this one leaves open."""
        self.contents, self.error, self.asks_order = None, "", False
        try:
            self.contents = Contents.of(read(self.source, conventions=conventions))
        except ClearwellError as error:
            self.error = str(error)
            self.asks_order = isinstance(error, DateOrderError)


def _make_safe_filename(name: str) -> str:
    """The name, which can tell a year or a place, without anything that a file system acts on."""
    name = re.sub(r'[\x00-\x1f<>:"|?*\ud800-\udfff]', "_", re.split(r"[/\\]", name)[-1])
    name = name.encode()[-_MAX_FILENAME:].decode(errors="ignore").strip(". ") or "upload"
    return f"_{name}" if re.match(r"(?i)(con|prn|aux|nul|(com|lpt)\w|con(in|out)\$) *(\.|$)", name) else name
