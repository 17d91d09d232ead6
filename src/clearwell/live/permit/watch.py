"""The permit as it stands now. It is worked out again whenever readings, limits or the hour change."""

import threading
from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from clearwell.language import join_sentences
from clearwell.live.permit.present import Present
from clearwell.live.permit.reader import SOURCE, RecordReader, list_read_tags, trace_parts
from clearwell.live.permit.returns import Returns
from clearwell.live.permit.store import PermitStore
from clearwell.live.sensors.service import Service
from clearwell.permits import Assessment, Limit, Permit, read_permit
from clearwell.permits.assessment import assess_permit
from clearwell.permits.records import LimitRecords
from clearwell.permits.standing import rank_limits, write_headline
from clearwell.timeutils import EPOCH, HOUR, plant_time


class PermitWatch:
    """Any thread may call its methods."""

    def __init__(self, service: Service, file: Path | None) -> None:
        self.store = PermitStore(service.database)
        self.present = Present(service.record)
        self.returns = Returns(service, self.store, self.present)
        self.lost: Mapping[int, str] = {}  # by tag, what the alarms say of its readings. They replace it.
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
            now, doubt, lost = self.present.now(), self.present.describe_doubt(), self.lost
            sensors = [(runner, runner.revision) for runner in self._service.runners.values()]
            basis = self._changes, self._record.version, self._record.tags, sensors, now // HOUR, doubt, lost
            if basis != self._assessed[0]:
                permit, assessment, headline = self.store.latest().permit, None, ("", "")
                if permit.limits:
                    assessment = self._assess(permit, now, doubt, lost)
                    headline = write_headline(rank_limits(assessment), assessment)
                self._assessed, self.headline = (basis, assessment), headline
            return self._assessed[1]

    def _assess(self, permit: Permit, now: int, doubt: str, lost: Mapping[int, str]) -> Assessment:
        reader, tags = RecordReader(self._service, permit, now), self._record.tags

        def gather(limit: Limit) -> LimitRecords:
            # A condition that is not known is allowed for: its results may count, or not.
            names = filter(None, (limit.column, limit.flow, limit.removal_from))
            read = list_read_tags(tags, permit, names)
            ids = {id for tag in read for id in (tag.id, *trace_parts(tags, tag))}
            losses = (lost[id] for id in sorted(ids & lost.keys()))
            return replace(reader.gather(limit), blind_spot=doubt or join_sentences(*losses))

        return assess_permit(permit, gather, now + 1, SOURCE)

    def open_record(self) -> RecordReader:
        return RecordReader(self._service, self.store.latest().permit, self.present.now())

    def change(self, permit: Permit, person: str, replaces: int | None = None) -> None:
        self.store.save(permit, self._service.shared.clock(), person, replaces)
        self._changes += 1

    def list_limits(self) -> dict[int, list[Limit]]:
        """Those that read each tag, by its number."""
        tags, permit, found = self._record.tags, self.store.latest().permit, dict[int, list[Limit]]()
        for limit in permit.limits:
            for id in {tag.id for tag in list_read_tags(tags, permit, limit.columns)}:
                found.setdefault(id, []).append(limit)
        return found
