"""The output folder: each sensor's files, the record of what they were made from, and the index page."""

import os
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from clearwell.errors import ClearwellError, ClearwellWarning
from clearwell.files import check_writable, make_folder, write_file
from clearwell.fleet.config import SensorSpec
from clearwell.fleet.job import GRADES, FitJob, FitResult, SensorSummary, compute_checksum
from clearwell.fleet.options import INDEX
from clearwell.language import say, speaking
from clearwell.report.page import render

_CHECKSUM_DIGITS_IN_NAME = 8


@with_config(ConfigDict(ser_json_inf_nan="constants"))
@dataclass(frozen=True)
class _Record:
    """What a sensor was made from, and what was written for it."""

    fingerprint: str
    model_checksum: str
    report_checksum: str
    summary: SensorSummary


_RECORD_JSON = TypeAdapter(_Record)


@dataclass(frozen=True)
class OutputFolder:
    folder: Path
    language: str = "en"  # of its pages

    @property
    def index(self) -> Path:
        return self.folder / f"{INDEX}.html"

    def prepare(self, specs: Sequence[SensorSpec]) -> None:
        """Make the folder, unless writing in it would replace an input."""
        self._refuse_replacing_inputs(specs)
        make_folder(self._locate_record(INDEX).parent)
        check_writable(self.index)

    def find_unchanged(self, spec: SensorSpec) -> SensorSummary | None:
        """The sensor that is here, if it is whole and was made from the same files, settings and version."""
        record = self._read_record(spec.name)
        if record is None:
            return None
        model, report = self._locate_files(spec.name)
        try:
            intact = (
                compute_checksum(model.read_bytes()) == record.model_checksum
                and compute_checksum(report.read_bytes()) == record.report_checksum
            )
            current = intact and FitJob.pack(spec, self.language).fingerprint == record.fingerprint
        except (OSError, ClearwellError):
            return None
        return record.summary if current else None

    def save(self, result: FitResult) -> None:
        """The record is voided first and written last, so that it never describes files of another fit."""
        name = result.summary.name
        model, report = self._locate_files(name)
        record = _Record(
            result.fingerprint,
            compute_checksum(result.model),
            compute_checksum(result.report),
            result.summary,
        )
        self._keep_changed_model(name, result.model)
        write_file(self._locate_record(name), b"{}")
        write_file(model, result.model)
        write_file(report, result.report)
        write_file(self._locate_record(name), _RECORD_JSON.dump_json(record))

    def write_index(self, specs: Sequence[SensorSpec], done: Mapping[str, SensorSummary]) -> None:
        """Those that need attention come first."""
        summaries = [done[spec.name] for spec in specs if spec.name in done]
        summaries.sort(key=lambda each: GRADES.index(each.grade))
        failed = [each for each in summaries if each.grade == "failed"]
        with speaking(self.language):
            page = render(
                "fleet.html",
                failed=failed,
                fitted=summaries[len(failed) :],
                counts=Counter(each.grade for each in summaries),
                kept={each.name for each in failed if self._locate_files(each.name)[0].is_file()},
                waiting=[spec.name for spec in specs if spec.name not in done],
            )
        write_file(self.index, page.encode())

    def _refuse_replacing_inputs(self, specs: Sequence[SensorSpec]) -> None:
        outputs = [self.index, *(path for spec in specs for path in self._locate_files(spec.name))]
        taken = {_identify_file(path) for path in outputs if os.path.exists(path)}  # noqa: PTH110 (it never raises)
        if not taken:
            return
        for spec in specs:
            inputs = [path for pattern in spec.patterns for path in spec.match(pattern)]
            for path in inputs:
                if _identify_file(path) in taken:
                    raise ClearwellError(
                        say(
                            'Writing in {folder} would replace {path}, an input of "{name}". '
                            "Choose another --out, or narrow the pattern.",
                            folder=self.folder,
                            path=path,
                            name=spec.name,
                        )
                    )

    def _keep_changed_model(self, name: str, new: bytes) -> None:
        """Copy aside a model file that no record shows to be as written: `update` may have added results."""
        record = self._read_record(name)
        model, _ = self._locate_files(name)
        try:
            content = model.read_bytes()
        except OSError:
            return
        found = compute_checksum(content)
        if content in (b"", new) or (record and found == record.model_checksum):
            return
        copy = self.folder / "replaced" / f"{name}-{found[:_CHECKSUM_DIGITS_IN_NAME]}.cwm"
        make_folder(copy.parent)
        write_file(copy, content)
        message = f"{model} may have changed since the fleet wrote it. It is replaced, and kept as {copy}."
        warnings.warn(message, ClearwellWarning, stacklevel=2)

    def _read_record(self, name: str) -> _Record | None:
        try:
            return _RECORD_JSON.validate_json(self._locate_record(name).read_bytes())
        except (OSError, ValidationError):
            return None

    def _locate_files(self, name: str) -> tuple[Path, Path]:
        return self.folder / f"{name}.cwm", self.folder / f"{name}.html"

    def _locate_record(self, name: str) -> Path:
        return self.folder / ".fleet" / f"{name}.json"


def _identify_file(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
