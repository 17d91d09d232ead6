"""The files that people have lately asked to see. They are kept in memory only."""

import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass

from clearwell.language import say
from clearwell.live.storage.database import NotFoundError
from clearwell.records import FileConventions, Source

MAX_FILES = 20


@dataclass(frozen=True)
class ShelvedFile:
    name: str
    source: Source
    find_conventions: Callable[[], FileConventions]
    back: str  # the address of the page that it came from
    read_again: Callable[[], None] = lambda: None  # after its layout has changed


class Shelf:
    def __init__(self) -> None:
        self._files: dict[str, ShelvedFile] = {}
        self._lock = threading.Lock()

    def add(self, file: ShelvedFile) -> str:
        """Gives the address of its page."""
        id = secrets.token_hex(16)
        with self._lock:
            self._files = dict([*self._files.items(), (id, file)][-MAX_FILES:])
        return f"/sheets/{id}"

    def find(self, id: str) -> ShelvedFile:
        if file := self._files.get(id):
            return file
        raise NotFoundError(
            say("That file is no longer open. Go back to where it came from, and open it again.")
        )
