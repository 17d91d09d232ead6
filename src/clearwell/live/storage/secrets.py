"""Passwords and keys that people give on the page. They lie beside the database, so no backup holds them."""

import threading
from collections.abc import Iterable
from pathlib import Path
from secrets import token_hex
from urllib.parse import quote, quote_plus, unquote

from pydantic import TypeAdapter, ValidationError

from clearwell.errors import ClearwellError
from clearwell.files import make_folder, write_file
from clearwell.language import say

FILE = "secrets.json"
HIDDEN = "[hidden]"

_CONTENT = TypeAdapter(dict[str, str])
_OWNER_ONLY = 0o600
_SHORTEST_HIDDEN = 4  # letters; anything shorter is too common in ordinary words to be blanked
_changing = threading.Lock()


class Secrets:
    """Those of one data folder, by name. Any thread may call its methods."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE

    def get(self, name: str) -> str:
        """Empty if there is none, as after a backup was restored. Its owner must then ask for it again."""
        return self._read().get(name, "")

    def set(self, name: str, secret: str) -> None:
        with _changing:
            self._write(self._read() | {name: secret})

    def add(self, secret: str) -> str:
        """Gives a new name, to store in the secret's place. So no restored row gets another's secret."""
        self.set(name := token_hex(8), secret)
        return name

    def discard(self, name: str) -> None:
        with _changing:
            if (secrets := self._read()).pop(name, None) is not None:
                self._write(secrets)

    def _read(self) -> dict[str, str]:
        try:
            return _CONTENT.validate_json(self._path.read_bytes() or b"{}")
        except FileNotFoundError:
            return {}
        except OSError as error:
            raise ClearwellError(
                say("Cannot read {file}: {reason}.", file=self._path, reason=error.strerror)
            ) from error
        except ValidationError:  # whose text would quote the file
            raise ClearwellError(
                say("{file} is damaged. Delete it, and give the passwords and keys again.", file=self._path)
            ) from None

    def _write(self, secrets: dict[str, str]) -> None:
        make_folder(self._path.parent)
        write_file(self._path, _CONTENT.dump_json(secrets), mode=_OWNER_ONLY)


def hide_secrets(text: str, secrets: Iterable[str]) -> str:
    """For another program's words, which may quote a secret as it is or as an address would spell it."""
    forms = {form for each in secrets for form in (each, quote(each, ""), quote_plus(each), unquote(each))}
    for form in sorted(forms, key=len, reverse=True):
        if len(form) >= _SHORTEST_HIDDEN:
            text = text.replace(form, HIDDEN)
    return text
