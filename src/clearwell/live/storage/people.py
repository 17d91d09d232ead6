"""The stored accounts, and the sign-ins that are under way."""

from dataclasses import dataclass
from typing import NamedTuple

from clearwell.live.storage.database import Database
from clearwell.records.column_names import fold

_ACCOUNTS = "SELECT id, name, role, password_hash FROM people"


class PersonAccount(NamedTuple):
    id: int
    name: str
    role: str
    password_hash: str


@dataclass(frozen=True)
class PeopleStore:
    database: Database

    def accounts(self) -> list[PersonAccount]:
        return [PersonAccount(*row) for row in self.database.query(f"{_ACCOUNTS} ORDER BY key")]

    def find(self, name: str) -> PersonAccount | None:
        rows = self.database.query(f"{_ACCOUNTS} WHERE key = ?", fold(name))
        return PersonAccount(*rows[0]) if rows else None

    def add(self, name: str, role: str, password_hash: str) -> None:
        with self.database.writing() as db:
            db.execute(
                "INSERT INTO people VALUES (NULL, ?, ?, ?, ?)", [name, fold(name), role, password_hash]
            )

    def update(self, account: PersonAccount) -> None:
        """Store its role and password, and end its sign-ins."""
        with self.database.writing() as db:
            db.execute("DELETE FROM sign_ins WHERE person = ?", [account.id])
            db.execute(
                "UPDATE people SET role = ?, password_hash = ? WHERE id = ?",
                [account.role, account.password_hash, account.id],
            )

    def remove(self, account: PersonAccount) -> None:
        with self.database.writing() as db:
            db.execute("DELETE FROM sign_ins WHERE person = ?", [account.id])
            db.execute("DELETE FROM people WHERE id = ?", [account.id])

    def add_sign_in(self, digest: str, account: PersonAccount | None, now: float, ends: float) -> None:
        with self.database.writing() as db:
            db.execute("DELETE FROM sign_ins WHERE ends <= ?", [now])
            db.execute("INSERT INTO sign_ins VALUES (?, ?, ?)", [digest, account and account.id, ends])

    def find_sign_in(self, digest: str, now: float) -> tuple[str, str] | tuple[None, None] | None:
        """The name and role of who is signed in, which someone who gave the token lacks."""
        query = (
            "SELECT name, role FROM sign_ins LEFT JOIN people ON id = person WHERE digest = ? AND ends > ?"
        )
        rows = self.database.query(query, digest, now)
        return rows[0] if rows else None

    def remove_sign_in(self, digest: str) -> None:
        with self.database.writing() as db:
            db.execute("DELETE FROM sign_ins WHERE digest = ?", [digest])
