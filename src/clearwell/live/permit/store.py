"""The permit's versions."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.language.stored import pack_text, unpack_text
from clearwell.live.record.tags import AmbiguousNameError, Match, Tags
from clearwell.live.storage.database import Database, StorageError
from clearwell.permits import Limit, Permit, read_permit
from clearwell.records import Formula
from clearwell.records.column_names import split_unit, stem

NO_LIMITS = say("The permit has no limits yet. Add them on its page.")


class Version(NamedTuple):
    number: int
    saved: float
    person: str | None
    permit: Permit


@dataclass(frozen=True)
class PermitStore:
    database: Database

    def latest(self) -> Version:
        """Version 0 has no limits."""
        rows = self.database.query("SELECT * FROM permits ORDER BY number DESC LIMIT 1")
        number, saved, person, content = rows[0] if rows else (0, 0.0, None, '{"limit": []}')
        return Version(number, saved, person and unpack_text(person), read_permit(json.loads(content)))

    def read_version(self, number: int) -> Permit:
        ((content,),) = self.database.query("SELECT content FROM permits WHERE number = ?", number)
        return read_permit(json.loads(content))

    def save(self, permit: Permit, now: float, person: str, replaces: int | None = None) -> None:
        """`replaces` is the version that `person` was looking at."""
        with self.database.writing() as db:
            (latest,) = db.execute("SELECT coalesce(max(number), 0) FROM permits").fetchone()
            if replaces not in (None, latest):
                raise ClearwellError(
                    say("The permit was changed meanwhile. Open its page again, and repeat this.")
                )
            _add_version(db, permit, now, person)

    def find_tag(self, name: str, tags: Tags) -> Match:
        """A limit stays on its tag when that is renamed, or when another tag comes to have the name."""
        found = self.database.query("SELECT tag, unit FROM permit_tags WHERE name = ?", name)
        earlier = next((Match(tags[id], unit) for id, unit in found if id in tags.by_id), None)
        try:
            match = tags.require(name)
        except ClearwellError:
            if not earlier:
                raise
            return earlier
        if earlier and earlier.tag.id != match.tag.id and stem(name) == stem(match.tag.name):
            return earlier
        if match != earlier:  # it is new, or a person has given the name to another tag
            with suppress(StorageError), self.database.writing() as db:  # a full disk stops no verdict
                db.execute("REPLACE INTO permit_tags VALUES (?, ?, ?)", [name, match.tag.id, match.unit])
        return match

    def spread_limits(self, tags: Tags, now: float) -> None:
        """Schema 2 merged the columns of one name. Where those became several tags, each gets the limit."""
        if self.database.query("SELECT 1 FROM permit_tags LIMIT 1"):  # it has been judged on tags before
            return
        permit = self.latest().permit
        limits = [each for limit in permit.limits for each in _spread(limit, tags)]
        if len(limits) > len(permit.limits):
            with suppress(ClearwellError):  # such limits then say which tags they might mean
                self.save(read_permit(permit.to_table() | {"limit": limits}), now, "Clearwell")

    def save_from_file(self, permit: Permit, now: float) -> None:
        """An unchanged file changes nothing, so what was set on the page since then stays."""
        query = "SELECT content FROM permits WHERE person ISNULL ORDER BY number DESC LIMIT 1"
        with self.database.writing() as db:
            if db.execute(query).fetchone() != (_to_json(permit),):
                _add_version(db, permit, now, None)


def _spread(limit: Limit, tags: Tags) -> Iterator[Limit]:
    """A copy for each tag that one of its names may mean. A bare name must mean one unit in all of them."""
    for key in ("column", "flow", "removal_from", "when"):
        name = limit.condition.column if key == "when" and limit.condition else getattr(limit, key)
        try:
            tags.find(name or limit.column)
        except AmbiguousNameError:
            matches = {match.tag.origin: match.unit for match in tags.list_namesakes(name)}
            if len(matches) > 1 and (split_unit(name)[1] or len(set(matches.values())) == 1):
                for origin in matches:
                    changes = {"name": f"{limit.name} ({origin})", key: f"{origin}: {getattr(limit, key)}"}
                    yield from _spread(limit.model_copy(update=changes), tags)
                return
            break
    yield limit


def _add_version(db: sqlite3.Connection, permit: Permit, now: float, person: str | None) -> None:
    """A name that it no longer uses is free to mean another tag."""
    db.execute(
        "INSERT INTO permits VALUES (NULL, ?, ?, ?)", [now, person and pack_text(person), _to_json(permit)]
    )
    names = [name for limit in permit.limits for name in limit.columns]
    names += [name for text in permit.calc for name in Formula.parse(text).parts]
    db.execute(
        "DELETE FROM permit_tags WHERE name NOT IN (SELECT value FROM json_each(?))", [json.dumps(names)]
    )


def _to_json(permit: Permit) -> str:
    return json.dumps(permit.to_table())
