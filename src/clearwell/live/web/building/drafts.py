"""All the sensors in the making. They last until the service stops."""

import secrets
import shutil
import threading
import time
from pathlib import Path

from clearwell.errors import ClearwellError
from clearwell.files import make_folder
from clearwell.language import say
from clearwell.live.record.record import Record
from clearwell.live.storage.database import NotFoundError
from clearwell.live.web.building.draft import Draft
from clearwell.records import FileConventions

MAX_DRAFTS = 20

_KEPT_UNUSED = 4 * 86_400  # seconds: a long weekend


class Drafts:
    """Their folder holds nothing that must be kept."""

    def __init__(self, data: Path) -> None:
        self.folder = data / "clearwell-uploads.tmp"
        shutil.rmtree(self.folder, ignore_errors=True)
        make_folder(self.folder)
        self.installed: dict[str, str] = {}  # the page that each finished draft leads to
        self._drafts: dict[str, Draft] = {}
        self._starting = threading.Lock()

    def all(self) -> list[Draft]:
        return list(self._drafts.values())

    def find(self, id: str) -> Draft:
        if draft := self._drafts.get(id):
            draft.used = time.monotonic()
            return draft
        raise NotFoundError(
            say(
                "This unfinished sensor is no longer here: it was discarded, or Clearwell has restarted. "
                "Files that were stored are still in the plant's record. Start again under New sensor."
            )
        )

    def start(self, owner: str, record: Record, habits: FileConventions) -> Draft:
        """Another's draft never makes way for it."""
        with self._starting:
            for draft in self.all():
                if time.monotonic() - draft.used > _KEPT_UNUSED:
                    self.discard(draft)
            if len(self._drafts) >= MAX_DRAFTS:
                raise ClearwellError(
                    say("{count} sensors are unfinished. Discard one under New sensor.", count=MAX_DRAFTS)
                )
            id = secrets.token_hex(8)
            self._drafts[id] = Draft(id, self.folder / id, owner, record, habits)
            return self._drafts[id]

    def discard(self, draft: Draft) -> None:
        draft.keep_candidates()
        self._drafts.pop(draft.id, None)
        shutil.rmtree(draft.folder, ignore_errors=True)

    def close(self) -> None:
        for draft in self.all():
            self.discard(draft)
        shutil.rmtree(self.folder, ignore_errors=True)
