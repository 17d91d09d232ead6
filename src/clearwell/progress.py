"""How long work tells whoever is watching how far it has come. By default nobody is."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]
Watcher = Callable[[str, float], AbstractContextManager[Advance]]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def stage(description: str, total: float) -> AbstractContextManager[Advance]:
    """Open a stage of `total` units of work; call what it yields with each amount done. Stages nest."""
    watcher = _watcher.get()
    return watcher(description, total) if watcher else nullcontext(lambda done: None)


@contextmanager
def watched_by(watcher: Watcher | None) -> Iterator[None]:
    """Send the stages that this thread opens to `watcher`."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)
