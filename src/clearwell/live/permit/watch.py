"""The permit as it stands now. It is worked out again whenever readings, limits or the hour change."""

import threading
from datetime import timedelta
from pathlib import Path

from clearwell.live.permit.reader import SOURCE, RecordReader
from clearwell.live.permit.returns import Returns
from clearwell.live.permit.store import PermitStore
from clearwell.live.sensors.service import Service
from clearwell.permits import Assessment, Limit, Permit, read_permit
from clearwell.permits.assessment import assess_permit
from clearwell.permits.standing import rank_limits, write_headline
from clearwell.timeutils import EPOCH, HOUR, plant_time


class PermitWatch:
    """Any thread may call its methods."""

    def __init__(self, service: Service, file: Path | None) -> None:
        self.store = PermitStore(service.database)
        self.returns = Returns(service, self.store)
        self.headline = "", ""  # with its grade, as of the latest `assess`
        self._service, self._record = service, service.record
        self._assessing = threading.Lock()
        self._changes = 0
        self._assessed: tuple[object, Assessment | None] = None, None
        self.store.spread_limits(self._record.tags, service.shared.clock())
        if file:
            self.store.save_from_file(read_permit(file), service.shared.clock())

    def local_time(self, instant: float) -> int:
        return plant_time(int(instant), self._record.timezone)

    def spell_time(self, instant: float) -> str:
        """ISO 8601, on the plant's clock."""
        return (EPOCH + timedelta(microseconds=self.local_time(instant))).isoformat()

    def assess(self) -> Assessment | None:
        """None while the permit has no limits."""
        with self._assessing:
            now = self._record.now()
            sensors = [(runner, runner.revision) for runner in self._service.runners.values()]
            basis = self._changes, self._record.version, self._record.tags, sensors, now // HOUR
            if basis != self._assessed[0]:
                permit, assessment, headline = self.store.latest().permit, None, ("", "")
                if permit.limits:
                    reader = RecordReader(self._service, permit, now)
                    assessment = assess_permit(permit, reader.gather, now + 1, SOURCE)
                    headline = write_headline(rank_limits(assessment), assessment)
                self._assessed, self.headline = (basis, assessment), headline
            return self._assessed[1]

    def open_record(self) -> RecordReader:
        return RecordReader(self._service, self.store.latest().permit, self._record.now())

    def change(self, permit: Permit, person: str, replaces: int | None = None) -> None:
        self.store.save(permit, self._service.shared.clock(), person, replaces)
        self._changes += 1

    def list_limits(self) -> dict[int, list[Limit]]:
        """Those that read each tag, by its number."""
        tags, found = self._record.tags, dict[int, list[Limit]]()
        for limit in self.store.latest().permit.limits:
            for id in {match.tag.id for name in limit.columns for match in tags.list_namesakes(name)}:
                found.setdefault(id, []).append(limit)
        return found
