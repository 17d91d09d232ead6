"""Writing a file whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from clearwell.errors import ClearwellError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a stream whose bytes become `path` on success. On any failure the old file stays as it was."""
    final = Path(path).resolve()
    draft = final.parent / f".clearwell-{secrets.token_hex(8)}.tmp"
    try:
        if final.exists() and not final.is_file():
            raise OSError(0, "it is not a file")
        with draft.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if final.exists():
            draft.chmod(final.stat().st_mode)
        draft.replace(final)
    except OSError as error:
        raise ClearwellError(
            f"Cannot write {path}: {error.strerror}. Check that its folder exists, has room and allows "
            "writing, and that no other program has the file open."
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()
