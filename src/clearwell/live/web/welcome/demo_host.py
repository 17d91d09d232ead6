"""The simulated plant that an empty service offers. It is a second service, so the record stays clean."""

import logging
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

log = logging.getLogger(__name__)


class Runnable(Protocol):
    url: str
    should_exit: bool

    def run(self) -> None: ...


OpenDemo = Callable[[str], AbstractContextManager[Runnable]]  # given a language's code


class DemoHost:
    """Builds and serves at most one simulated plant, in the background."""

    def __init__(self, open_demo: OpenDemo) -> None:
        self.has_failed = False
        self._open_demo = open_demo
        self._server: Runnable | None = None
        self._thread: threading.Thread | None = None
        self._is_wanted = False
        self._lock = threading.Lock()

    @property
    def is_started(self) -> bool:
        return self._is_wanted

    @property
    def url(self) -> str:
        """Empty until it is ready."""
        server = self._server
        return server.url if server else ""

    def start(self, language: str) -> None:
        with self._lock:
            self._is_wanted, self.has_failed = True, False
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, args=[language], name="demo", daemon=True)
                self._thread.start()

    def stop(self) -> None:
        """One that is still being built ends as soon as it is built."""
        with self._lock:
            self._is_wanted = False
            server, thread = self._server, self._thread
            self._server = None
        if server and thread:
            server.should_exit = True
            thread.join()

    def _run(self, language: str) -> None:
        try:
            with self._open_demo(language) as server:
                with self._lock:
                    self._server = server if self._is_wanted else None
                if self._server:
                    server.run()
        except Exception:  # the page must not wait for ever
            log.exception("The simulated plant failed.")
            self.has_failed = True
        finally:
            with self._lock:
                self._server, self._thread, self._is_wanted = None, None, False
