"""People's accounts: their names, roles and passwords."""

import math
import re
import secrets
import threading
import time
import unicodedata
from dataclasses import dataclass, field
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from clearwell.errors import ClearwellError
from clearwell.language import say, say_count
from clearwell.live.storage.database import NotFoundError
from clearwell.live.storage.people import PeopleStore, PersonAccount
from clearwell.live.web.roles import Role
from clearwell.records.column_names import fold

MIN_PASSWORD = 10  # characters
MAX_NAME = 64

_NAME = re.compile(r"\w[\w .'’@\-]*")
_TRIES_FOR_A_NAME = 5
_TRIES_FOR_A_COMPUTER = 20  # a whole shift may share one
_LONGEST_WAIT = 300.0  # seconds. A longer one would let a prankster shut an operator out for a shift.
_FORGET_AFTER = 3600.0  # seconds

_hasher = PasswordHasher()


class SignInError(ClearwellError):
    """The name or password is wrong."""


class TooManyTriesError(ClearwellError):
    """The password was not looked at."""


@dataclass
class Throttle:
    """After `free_tries` failures under one key, each further one doubles the wait, from two seconds."""

    free_tries: int
    _failures: dict[str, tuple[int, float]] = field(default_factory=dict)  # how many, and when the last was

    def wait(self, key: str) -> float:
        """The seconds until `key` may try again."""
        count, last = self._failures.get(key, (0, 0.0))
        if count < self.free_tries:
            return 0.0
        pause: float = min(2 ** (count - self.free_tries + 1), _LONGEST_WAIT)
        return max(last + pause - time.monotonic(), 0.0)

    def fail(self, key: str) -> None:
        now = time.monotonic()
        recent = {other: seen for other, seen in self._failures.items() if now - seen[1] < _FORGET_AFTER}
        count, _ = recent.get(key, (0, now))
        self._failures = recent | {key: (count + 1, now)}

    def forget(self, key: str) -> None:
        self._failures.pop(key, None)


class Accounts:
    """Once there is an account, one of them is always an engineer's."""

    def __init__(self, store: PeopleStore) -> None:
        self.store = store
        self.exist = bool(store.accounts())
        self._by_name, self._by_computer = Throttle(_TRIES_FOR_A_NAME), Throttle(_TRIES_FOR_A_COMPUTER)
        # One at a time: a hash takes 64 MB, and guesses sent together must not pass the throttle together.
        self._lock = threading.Lock()

    def verify(self, name: str, password: str, computer: str) -> PersonAccount:
        """The account that the name and password are right for. `computer` is the address that asks."""
        key = fold(name)[:MAX_NAME]
        with self._lock:
            if wait := max(self._by_name.wait(key), self._by_computer.wait(computer)):
                raise TooManyTriesError(
                    say_count(
                        "There have been too many wrong tries. Try again in {count} second.",
                        "There have been too many wrong tries. Try again in {count} seconds.",
                        math.ceil(wait),
                    )
                )
            account = self.store.find(name)
            # An unknown name takes as long as a known one.
            matches = _matches(account.password_hash if account else _make_decoy(), password)
            if not (account and matches):
                self._by_name.fail(key)
                self._by_computer.fail(computer)
                raise SignInError(say("The name or the password is wrong."))
            self._by_name.forget(key)
            return account

    def add(self, name: str, role: Role, password: str) -> PersonAccount:
        name = " ".join(unicodedata.normalize("NFC", name).split())
        if len(name) > MAX_NAME or not _NAME.fullmatch(name):
            raise ClearwellError(
                say("Give a name of up to {most} letters, digits, spaces, dots or hyphens.", most=MAX_NAME)
            )
        with self._lock:
            if self.store.find(name):
                raise ClearwellError(say("{name} has an account already.", name=name))
            if not self.exist and role != Role.ENGINEER:
                raise ClearwellError(
                    say("The first person must be an engineer, who can then add the others.")
                )
            self.store.add(name, role.word, _hash(password))
            self.exist = True
            return self._find(name)

    def change(self, name: str, *, role: Role | None = None, password: str | None = None) -> PersonAccount:
        """Set another role or password. The person is signed out everywhere."""
        with self._lock:
            account = self._find(name)
            if role is not None:
                if role != Role.ENGINEER:
                    self._check_another_engineer(account)
                account = account._replace(role=role.word)
            if password is not None:
                account = account._replace(password_hash=_hash(password))
                self._by_name.forget(fold(name))
            self.store.update(account)
            return account

    def remove(self, name: str) -> None:
        with self._lock:
            account = self._find(name)
            self._check_another_engineer(account)
            self.store.remove(account)

    def _find(self, name: str) -> PersonAccount:
        if account := self.store.find(name):
            return account
        raise NotFoundError(say("{name} has no account.", name=name[:MAX_NAME]))

    def _check_another_engineer(self, leaving: PersonAccount) -> None:
        others = [account for account in self.store.accounts() if account.id != leaving.id]
        if not any(account.role == Role.ENGINEER.word for account in others):
            raise ClearwellError(
                say("{name} is the only engineer. Make someone else one first.", name=leaving.name)
            )


def _hash(password: str) -> str:
    if len(password) < MIN_PASSWORD:
        raise ClearwellError(
            say(
                "A password needs at least {least} characters. A few words make a good one.",
                least=MIN_PASSWORD,
            )
        )
    return _hasher.hash(_normalize(password))


def _matches(password_hash: str, password: str) -> bool:
    try:
        return _hasher.verify(password_hash, _normalize(password))
    except (VerificationError, InvalidHashError):
        return False


def _normalize(password: str) -> str:
    """Keyboards differ in how they send an accented or full-width letter."""
    return unicodedata.normalize("NFKC", password)


@cache
def _make_decoy() -> str:
    return _hasher.hash(secrets.token_hex())
