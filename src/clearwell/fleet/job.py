"""The job that fits one sensor. It takes bytes and returns bytes, so that workers need no shared disk."""

import hashlib
import json
import math
from dataclasses import asdict, dataclass
from typing import Literal, Self

from clearwell import __version__
from clearwell.fleet.config import SensorSpec
from clearwell.language import join_sentences, speaking
from clearwell.language.stored import StoredText
from clearwell.records import Context, Loaded, load, read
from clearwell.report import sensor_report
from clearwell.report.verdict import SensorVerdict
from clearwell.sensor import Sensor, fit

Grade = Literal["failed", "poor", "mixed", "good"]
GRADES: tuple[Grade, ...] = "failed", "poor", "mixed", "good"  # from the worst

_MAX_FAULTS = 5


def compute_checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True)
class SensorSummary:
    """One sensor's line in the index. With several horizons, its figures are those of the worst graded."""

    name: str
    grade: Grade  # it clearly beats neither baseline, one, or both
    message: StoredText  # its verdict, or why it failed
    target: str = ""
    unit: str = ""
    tested: int = 0
    rmse: float = math.nan
    last_value_rmse: float = math.nan
    linear_rmse: float = math.nan
    coverage: float = math.nan
    fault_count: int = 0
    faults: tuple[StoredText, ...] = ()  # the first few
    cautions: tuple[StoredText, ...] = ()  # reasons not to rely on it, whatever it beats

    @classmethod
    def of(cls, name: str, sensor: Sensor) -> Self:
        verdict = SensorVerdict.of(sensor)
        weakest = verdict.weakest
        last_value, line = weakest.comparisons.values()
        faults = [finding.message for finding in sensor.provenance.findings]
        return cls(
            name,
            GRADES[1 + weakest.baselines_beaten],
            join_sentences(verdict.headline, *verdict.cautions),
            sensor.task.target.label,
            sensor.task.target.unit,
            len(weakest.rows),
            weakest.scores.rmse,
            last_value.other_rmse,
            line.other_rmse,
            weakest.coverage,
            len(faults),
            tuple(faults[:_MAX_FAULTS]),
            verdict.cautions,
        )


@dataclass(frozen=True)
class FitResult:
    fingerprint: str  # of what it was made from
    summary: SensorSummary
    model: bytes
    report: bytes


@dataclass(frozen=True)
class FitJob:
    """A sensor to fit, with its files' names and contents."""

    spec: SensorSpec
    files: tuple[Loaded, ...]
    language: str  # of its report

    @classmethod
    def pack(cls, spec: SensorSpec, language: str) -> Self:
        return cls(spec, tuple(load(path, Context(place=path.name)) for path in spec.find_files()), language)

    @property
    def fingerprint(self) -> str:
        """Of the files' names and contents, the settings and the version; not of where the files lie."""
        options = {
            key: value for key, value in asdict(self.spec).items() if key not in ("folder", "patterns")
        }
        files = [(file.name, compute_checksum(file.content)) for file in self.files]
        return compute_checksum(
            json.dumps([__version__, options, files, self.language], sort_keys=True, default=str).encode()
        )

    def run(self) -> FitResult:
        spec = self.spec
        table = read(*self.files, **spec.reading)
        sensor = fit(table, **asdict(spec.request), model=spec.model, settings=spec.settings, seed=spec.seed)
        with speaking(self.language):
            report = sensor_report(sensor, spec.name).encode()
        return FitResult(self.fingerprint, SensorSummary.of(spec.name, sensor), sensor.to_bytes(), report)
