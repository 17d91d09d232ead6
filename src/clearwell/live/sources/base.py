"""What the connections to brokers, servers, devices and folders share."""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from clearwell.language import join_items, join_sentences, say
from clearwell.live.config import SourceSettings
from clearwell.live.record import rows as stored
from clearwell.live.record.edit import Edit
from clearwell.live.record.merging import Sender
from clearwell.live.record.tags import Tag
from clearwell.live.sensors.intake import Intake
from clearwell.live.sensors.service import Service
from clearwell.live.sources.source import LiveSource, Rows, SourceHealth
from clearwell.live.storage.database import StorageError
from clearwell.messages import locate
from clearwell.records import Reported
from clearwell.timeutils import SECOND

FIRST_PAUSE, MAX_PAUSE = 1, 10  # seconds between attempts to connect; it doubles after each
TRIAL = 10.0  # seconds for which a trial waits for values to be sent
_NOT_YET = say("Not yet connected.")
LOST = say("The connection was lost.")

_SHOWN = 3  # of a tag's newest values, in a trial
_MORE_VALUES = 0.3  # seconds that it waits for others after the first
_LONGEST_RETRY = 60  # seconds after a look that failed

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Arrival:
    """What would come for one tag."""

    tag: Tag
    is_new: bool
    count: int
    newest: Reported
    replaces: bool  # whether any stored value would be corrected or withdrawn


class TrialSource(LiveSource):
    """What it would bring is worked out in transactions that are rolled back."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.arrivals: dict[tuple[str, str], Arrival] = {}

    def store(self, intake: Intake, sender: Sender, write: Callable[[Edit], object]) -> Edit:
        record = self._service.record
        with record.trying(sender) as edit:
            write(edit)
        for id, parts in edit.heard.items():
            tag, rows = edit.tags[id], stored.join_rows(*parts)
            values = rows[~stored.are_blank(rows)]
            newest = stored.to_reported(values[-_SHOWN:], tag.timezone)
            replaces = any(step.tag == id for step in edit.steps)
            # The number of a new tag is given out again after each rollback.
            self.arrivals[tag.name, tag.origin] = Arrival(
                tag, id not in record.tags.by_id, len(values), newest, replaces
            )
        return edit


class Connector(ABC):
    """A connection that keeps itself up, from `start` until `stop`. On `trial`, it stores nothing.

    The database, the API and the metrics know it by its `name` in English, so that must not be reworded.
    """

    def __init__(self, name: str, service: Service, *, trial: bool = False) -> None:
        self.name, self.service, self._trial = name, service, trial
        self.connected = False
        self.failure: str = _NOT_YET  # a sentence on why it is not connected
        self.remark = ""  # on values that it leaves out, where that is no fault
        self._sources: list[LiveSource] = []
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    @property
    def is_starting(self) -> bool:
        """It has neither connected nor failed to."""
        return self.failure is _NOT_YET

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._closing.set()
        self._thread.join(MAX_PAUSE)

    def retire(self) -> None:
        """Stop for good."""
        self.stop()

    def try_out(self) -> None:
        """Listen until each source has said something, or for `TRIAL` seconds."""
        self.start()
        deadline = time.monotonic() + TRIAL
        while (self.connected or self.is_starting) and time.monotonic() < deadline:
            is_done = all(source.refusal or source.arrivals for source in self._list_trials())
            time.sleep(_MORE_VALUES)
            if is_done:
                break
        failure = self.failure
        self.stop()
        self.failure = failure

    def list_arrivals(self) -> list[tuple[LiveSource, list[Arrival]]]:
        """What its trial has brought."""
        return [(source, list(source.arrivals.values())) for source in self._list_trials()]

    @property
    def refused(self) -> int:
        return sum(source.refused for source in self._sources)

    def problems(self) -> list[str]:
        found = ((source.name, source.find_fault(connected=self.connected)) for source in self._sources)
        faults = [locate(join_items([self.name, name]), fault) for name, fault in found if fault]
        if self.connected:
            return faults
        return [locate(self.name, join_sentences(self.failure, say("Trying again."))), *faults]

    def sources(self) -> list[SourceHealth]:
        return [source.describe(self.failure) for source in self._sources]

    def list_feeding(self, tag: Tag) -> list[SourceHealth]:
        return [
            each.describe(self.failure) for each in self._sources if tag.id in {t.id for t in each.list_fed()}
        ]

    @abstractmethod
    def _run(self) -> None:
        """Work until `_closing` is set."""

    def _add_source(self, name: str, settings: SourceSettings, column: str | None = None) -> LiveSource:
        kind = TrialSource if self._trial else LiveSource
        self._sources.append(kind(self.name, name, settings, self.service, column))
        return self._sources[-1]

    def _list_trials(self) -> list[TrialSource]:
        return [source for source in self._sources if isinstance(source, TrialSource)]

    def _deliver(self, source: LiveSource, rows: Rows, *, old: bool, fault: str = "") -> bool:
        """Store `rows`, waiting for as long as the disk refuses them. False if the service stops first."""
        while True:
            try:
                source.deliver(rows, old=old, fault=fault)
            except StorageError as error:
                source.refuse(str(error))
                if self._closing.wait(1):
                    return False
            else:
                return True

    def _repeat_resting(self, sources: list[LiveSource]) -> None:
        with suppress(StorageError):  # the service reports it
            for source in sources:
                source.repeat_resting()

    def _mark_connected(self) -> None:
        log.info("%s: connected.", self.name)
        self.connected, self.failure = True, ""

    def _mark_disconnected(self, reason: str) -> None:
        if reason != self.failure and not (self._trial or self._closing.is_set()):
            log.warning("%s: %s Trying again.", self.name, reason)
        self.connected, self.failure = False, reason
        for source in self._sources:
            source.forget_standing()


def explain_no_connection(reason: object) -> str:
    return say("No connection ({reason}).", reason=reason)


class PollingConnector(Connector):
    """One that has a look at fixed intervals."""

    def __init__(self, name: str, service: Service, every: int, *, trial: bool = False) -> None:
        super().__init__(name, service, trial=trial)
        self._every = every

    def try_out(self) -> None:
        self._attempt(self._try_out)
        self._release()

    def look(self) -> None:
        self._attempt(self._look)

    @abstractmethod
    def _look(self) -> None:
        """Store what there is. Raises `ConnectionError`, with the reason, if nothing can be had."""

    def _try_out(self) -> None:
        self._look()

    def _release(self) -> None:
        """Close whatever stays open between two looks."""

    def _run(self) -> None:
        while not self._closing.is_set():
            began, every = time.monotonic(), self._every / SECOND
            self.look()
            pause = every - (time.monotonic() - began) if self.connected else min(every, _LONGEST_RETRY)
            self._closing.wait(max(pause, every / 10))  # one that is always behind still gives others a turn
        self._release()

    def _attempt(self, work: Callable[[], None]) -> None:
        try:
            work()
        except ConnectionError as error:
            self._mark_disconnected(str(error))
        except Exception as error:  # this thread must outlive a failing drive, driver or disk
            self._mark_disconnected(say("It cannot be read ({reason}).", reason=error))
        else:
            if not self.connected:
                self._mark_connected()

    def _add_source(self, name: str, settings: SourceSettings, column: str | None = None) -> LiveSource:
        source = super()._add_source(name, settings, column)
        source.least_patience = 2 * self._every  # one look may be missed
        return source
