"""The output folder: each sensor's files, the record of what they were made from, and the index page."""

import json
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from clearwell.errors import ClearwellError
from clearwell.files import check_writable, make_folder, replacing
from clearwell.fleet.building import GRADES, Built, Parcel, Product
from clearwell.fleet.plan import INDEX, Order
from clearwell.report.page import render


@dataclass(frozen=True)
class Shelf:
    folder: Path

    @property
    def index(self) -> Path:
        return self.folder / f"{INDEX}.html"

    def prepare(self, orders: Sequence[Order]) -> None:
        """Make the folder, unless writing in it would replace an input."""
        outputs = [self.index, *(path for order in orders for path in self._files(order.name))]
        taken = {_identity(path) for path in outputs if os.path.exists(path)}  # noqa: PTH110 (it never raises)
        for order in orders if taken else ():
            for path in (path for pattern in order.patterns for path in order.matches(pattern)):
                if _identity(path) in taken:
                    raise ClearwellError(
                        f'Writing in {self.folder} would replace {path}, an input of "{order.name}". '
                        "Choose another --out, or narrow the pattern."
                    )
        make_folder(self._record(INDEX).parent)
        check_writable(self.index)

    def finished(self, order: Order) -> Built | None:
        """The sensor that is already here, if it was made from the same files, settings and version."""
        name = order.name
        try:
            record = json.loads(self._record(name).read_bytes())
            present = all(path.is_file() for path in self._files(name))
            if present and record["fingerprint"] == Parcel.pack(order).fingerprint:
                return Built(**record["built"] | {"faults": tuple(record["built"]["faults"])})
        except (OSError, ValueError, LookupError, TypeError):
            pass  # with no sound record, or files that cannot be read, it is due again
        return None

    def put(self, product: Product) -> None:
        """The record is voided first and written last, so that it never vouches for files of another fit."""
        name = product.built.name
        record = json.dumps({"fingerprint": product.fingerprint, "built": asdict(product.built)}).encode()
        model, report = self._files(name)
        for path, content in (
            (self._record(name), b"{}"),
            (model, product.model),
            (report, product.report),
            (self._record(name), record),
        ):
            with replacing(path) as stream:
                stream.write(content)

    def write_index(self, orders: Sequence[Order], done: Mapping[str, Built]) -> None:
        """Those that need attention come first."""
        built = sorted((done[o.name] for o in orders if o.name in done), key=lambda b: GRADES.index(b.grade))
        failed = [each for each in built if each.grade == "failed"]
        page = render(
            "fleet.html",
            failed=failed,
            fitted=built[len(failed) :],
            counts=Counter(each.grade for each in built),
            kept={each.name for each in failed if self._files(each.name)[0].is_file()},
            waiting=[order.name for order in orders if order.name not in done],
        )
        with replacing(self.index) as stream:
            stream.write(page.encode())

    def _files(self, name: str) -> tuple[Path, Path]:
        return self.folder / f"{name}.cwm", self.folder / f"{name}.html"

    def _record(self, name: str) -> Path:
        return self.folder / ".fleet" / f"{name}.json"


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
