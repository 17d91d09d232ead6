"""Writing a file whole or not at all, and one writer at a time."""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from clearwell.errors import ClearwellError
from clearwell.language import say

_ANYONE = 0o666  # whom the user's umask allows


@contextmanager
def replacing(path: str | os.PathLike[str], mode: int = _ANYONE) -> Iterator[BinaryIO]:
    """Yield a stream whose bytes become `path` on success. On any failure the old file stays as it was.

    `mode` gives the permissions of a new file. One that is replaced keeps its own.
    """
    with _draft(path, mode) as (draft, final):
        with draft.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if final.exists():
            draft.chmod(final.stat().st_mode)
        draft.replace(final)


def write_file(path: str | os.PathLike[str], content: bytes, mode: int = _ANYONE) -> None:
    """As `replacing`, for content that is ready."""
    with replacing(path, mode) as stream:
        stream.write(content)


@contextmanager
def locking(path: Path, on_wait: Callable[[], object]) -> Iterator[None]:
    """Hold `path` against other processes that lock it, so that a change starts from the one before it."""
    from filelock import FileLock, Timeout

    final = path.resolve()
    lock = FileLock(final.with_name(f".{final.name}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_wait()
        lock.acquire()
    try:
        yield
    finally:
        with suppress(OSError):  # Windows removes the file at its release instead
            Path(lock.lock_file).unlink()
        lock.release()


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise now what `replacing` would raise at its start."""
    with _draft(path):
        pass


def make_folder(path: Path, *, private: bool = False) -> None:
    """A new `private` folder is closed to the computer's other users. An existing one stays as it is."""
    try:
        path.mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)
    except OSError as error:
        raise ClearwellError(
            say("Cannot make the folder {path}: {reason}. Choose another.", path=path, reason=error.strerror)
        ) from error


@contextmanager
def _draft(path: str | os.PathLike[str], mode: int = _ANYONE) -> Iterator[tuple[Path, Path]]:
    final = Path(path).resolve()
    draft = final.parent / f".clearwell-{secrets.token_hex(8)}.tmp"
    try:
        if final.exists() and not final.is_file():
            raise OSError(0, say("it is not a file"))
        draft.touch(mode, exist_ok=False)
        yield draft, final
    except OSError as error:
        raise ClearwellError(
            say(
                "Cannot write {path}: {reason}. Check that its folder exists, has room and allows "
                "writing, and that no other program has the file open.",
                path=path,
                reason=error.strerror,
            )
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()
