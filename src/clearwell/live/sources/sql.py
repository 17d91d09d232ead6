"""Readings from a query on a laboratory's or a historian's database. Its rows are read as a file's are."""

import zlib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from itertools import islice

import polars as pl

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.config import Sql
from clearwell.live.record.merging import Sender
from clearwell.live.record.tables import store_table
from clearwell.live.sensors.intake import Intake
from clearwell.live.sensors.service import Service
from clearwell.live.sources.base import PollingConnector
from clearwell.live.sources.databases import OtherDatabase
from clearwell.live.sources.stretches import NO_DATES, cut_into_stretches, find_time_column
from clearwell.live.storage.database import StorageError
from clearwell.live.storage.sources import QueryProgress, read_query_progress, save_query_progress
from clearwell.messages import list_names
from clearwell.records import FileConventions, Source, Table, read
from clearwell.records.account import describe_omissions
from clearwell.timeutils import DAY, EPOCH, SECOND

MANY_ROWS = 20_000  # with more in its look-back, a query is asked for all of them only once a day
LOSS_IS_NEWS = DAY  # so that every shift, and the daily summary, meets it

_NO_ROWS = say(
    "The query gives no rows. If it has :since, compare that with a date and time, not with a number."
)
_NO_BEARING = {"every", "overdue", "timeout", "look_back", "username", "password_env"}  # on what is stored


@dataclass
class _Answer:
    """Of asking the query once."""

    rows: int = 0
    used: bool = False  # whether any column was taken
    refusals: list[str] = field(default_factory=list)  # of rows that may be taken once something is mended
    losses: dict[int, str] = field(default_factory=dict)  # of cells that hold no result, by their row's hash

    @property
    def fault(self) -> str:
        return next(iter([*self.refusals, *self.losses.values()]), "")


class SqlConnector(PollingConnector):
    """It connects anew for each look, so a server may restart between two."""

    def __init__(self, settings: Sql, service: Service, *, trial: bool = False) -> None:
        self._settings, self._database = settings, OtherDatabase(settings, self._mark_disconnected)
        name = settings.name or "query"
        super().__init__(
            say("SQL {name} on {place}", name=name, place=self._database.place),
            service,
            settings.every,
            trial=trial,
        )
        self._source = self._add_source(name, settings)
        self._progress = read_query_progress(service.database, self.name, self._source.name)
        self._whole = _Answer()  # of the latest look that went all the way back
        self._whole_at = self._looked_at = 0  # on the plant's clock
        self._lost_at: dict[int, int] = {}  # when each of the losses was first seen
        self._taken: object = None  # the latest rows that were taken without a fault, and for which tags

    def retire(self) -> None:
        """If it is added again, so is its history."""
        super().retire()
        save_query_progress(self.service.database, self.name, self._source.name, QueryProgress())

    def _look(self) -> None:
        settings, now, reading = self._settings, self.service.record.now(), self._describe_reading()
        if self._progress.reading != reading:
            self._progress, self._whole_at = QueryProgress(reading), 0
        if self._whole.rows > MANY_ROWS and 0 <= now - self._whole_at < DAY:
            outcome = self._take(min(self._looked_at, now) - DAY)
        else:
            reached = self._progress.reached
            since = now - settings.history if reached is None else min(reached, now) - settings.look_back
            outcome = self._take(since)
            if self._closing.is_set():
                return
            if reached is None and not outcome.rows:
                outcome.refusals.append(_NO_ROWS)
            # History may be long where the look-back is not, so that is counted at the next look.
            is_history = reached is None and not outcome.refusals
            self._whole, self._whole_at = outcome, 0 if is_history else now
            self._progress = self._progress._replace(reached=reached if outcome.refusals else now)
            save_query_progress(self.service.database, self.name, self._source.name, self._progress)
        self._looked_at = now
        self._report(outcome.refusals + self._whole.refusals, self._whole.losses | outcome.losses, now)

    def _report(self, refusals: list[str], losses: dict[int, str], now: int) -> None:
        """A cell that holds no result is a fault while it is news. Later it would only hide other faults."""
        self._lost_at = {row: min(self._lost_at.get(row, now), now) for row in losses}
        news = [losses[row] for row, time in self._lost_at.items() if now - time < LOSS_IS_NEWS]
        self._source.refuse(next(iter(refusals + news), ""))
        self.remark = "" if self._source.refusal else next(iter(losses.values()), "")

    def _try_out(self) -> None:
        """One batch: of its look-back, of its history if that is empty, or of the last day if it is long."""
        self._progress, now = QueryProgress(), self.service.record.now()
        outcome = self._take(now - self._settings.look_back, most=1)
        if not outcome.rows:
            outcome = self._take(now - self._settings.history, most=1)
        elif outcome.rows > MANY_ROWS:
            self._take(now - DAY, most=1)
        self._source.refuse(outcome.fault if outcome.rows else _NO_ROWS)

    def _describe_reading(self) -> str:
        """History is read again for a new setting, and for a sensor's new signals."""
        links = [self.service.record.tags.list_links(sensor) for sensor in self._source.sensors]
        settings = self._settings.model_dump_json(exclude=_NO_BEARING)
        return f"{zlib.crc32(f'{settings}{links}'.encode()):08x}"

    def _take(self, since: int, most: int | None = None) -> _Answer:
        """Store the rows from the day of `since` on, or the first `most` batches of them."""
        outcome, midnight = _Answer(), EPOCH + timedelta(seconds=since // DAY * DAY // SECOND)
        try:
            with closing(self._database.fetch(midnight)) as batches:
                wanted = self._follow(islice(batches, most))
                for frame in cut_into_stretches(wanted, self._settings.time):
                    if self._closing.is_set():
                        break
                    outcome.rows += frame.height
                    self._store(frame, outcome)
        except StorageError:
            raise
        except ClearwellError as error:
            raise ConnectionError(str(error)) from None
        if outcome.rows and self._source.sensors and not outcome.used:
            outcome.refusals.append(
                say("The query has no column that its sensor uses. Check the names, or set same.")
            )
        return outcome

    def _follow(self, batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """A long history is no failure to connect, and does not hold up a stop."""
        for batch in batches:
            if self._closing.is_set():
                return
            if self.is_starting:
                self._mark_connected()
            yield batch

    def _store(self, frame: pl.DataFrame, outcome: _Answer) -> None:
        """Rows that cannot be read cost no other stretch."""
        content = frame.columns, frame.hash_rows().sum(), self._progress.reading
        if self._taken == (content, self.service.record.tags):
            outcome.used = True
            return
        sender = Sender(self._source.name, self.name, unattended=True, watched=True, repeats=True)
        for intake in self._source.list_intakes():
            try:
                table = self._read(frame, intake)
                store = partial(store_table, table=table, scope=intake.scope, origin=self._source.name)
                edit = self._source.store(intake, sender, store)
            except StorageError:
                raise
            except ClearwellError as error:
                outcome.refusals.append(str(error))
                continue
            outcome.used |= bool(edit.heard)
            outcome.refusals += edit.faults
            outcome.losses |= _list_losses(frame, table)
        self._taken = (content, self.service.record.tags) if outcome.used and not outcome.fault else None

    def _read(self, frame: pl.DataFrame, intake: Intake) -> Table:
        """What told its rows apart before still does, so a week with one sampling point renames nothing."""
        settings = self._settings
        if ":since" in settings.query:
            _check_comparable(frame[find_time_column(frame, settings.time)])
        if settings.utc:
            frame = frame.with_columns(_place_in_utc(frame[find_time_column(frame, settings.time)]))
        conventions = FileConventions(intake.timezone, split_by=self._progress.split_by)
        options = settings.model_dump(
            include={"time", "day_first", "place", "test", "result", "unit", "same"}
        )
        table = read(Source(frame, name=say("The query's rows")), conventions=conventions, **options)
        if not table.timed:
            raise ClearwellError(NO_DATES)
        earlier, now = (
            set(filter(None, (each or "").split("\n")))
            for each in (conventions.split_by, table.conventions.split_by)
        )
        if earlier and now - earlier:
            raise ClearwellError(
                say(
                    "The rows now differ in {names} too, which would rename their tags. Name that column "
                    "as place or test, and join each old tag to its new one under Tags.",
                    names=list_names(sorted(now - earlier)),
                )
            )
        self._progress = self._progress._replace(split_by=table.conventions.split_by)
        return table


def _list_losses(frame: pl.DataFrame, table: Table) -> dict[int, str]:
    """A row is known by what it holds, since its number changes as the look-back moves on."""
    losses: dict[int, str] = {}
    for omission in (each for each in table.account.omissions if each.loses_results):
        (sentence,) = describe_omissions([omission])
        rows = frame[omission.rows - 1] if omission.axis == "row" else omission.cells.to_frame()
        losses |= dict.fromkeys(rows.hash_rows(), sentence)
    return losses


def _check_comparable(times: pl.Series) -> None:
    """Text is compared letter by letter, so `:since` would leave out some days of every month."""
    if times.dtype == pl.String and 2 * times.str.contains(r"^\d{4}-\d\d-\d\d").sum() < times.count():
        raise ClearwellError(
            say(
                '"{name}" is text that does not begin as 2025-01-31 does, so :since cannot be '
                "compared with it. Convert it in the query, or leave :since out.",
                name=times.name,
            )
        )


def _place_in_utc(times: pl.Series) -> pl.Series:
    if times.dtype == pl.String:
        return times.str.replace(r"(\d:\d\d(?::\d\d(?:\.\d+)?)?)\s*$", "${1}Z")
    return times.dt.replace_time_zone("UTC") if times.dtype == pl.Datetime("us", None) else times
