"""A sensor that may go live, and its fit in the background, which a page can watch and call off."""

import logging
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from clearwell import progress
from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.web.building.choices import Order
from clearwell.records import Table
from clearwell.report.verdict import SensorVerdict
from clearwell.sensor import Sensor

log = logging.getLogger(__name__)

_one_at_a_time = threading.Lock()  # which leaves the running sensors some room


@dataclass
class Stage:
    description: str
    total: float
    done: float = 0.0


class _AbandonedError(Exception):
    """Nobody waits for this fit any longer."""


@dataclass(eq=False)
class Candidate:
    """It ends with a `sensor` or an `error`. One from a model file has no `order`."""

    target: str
    order: Order | None = None
    sensor: Sensor | None = None
    error: str = ""
    name: str = ""  # to go live under
    stages: list[Stage] = field(default_factory=list)  # those now open, outermost first
    id: str = field(default_factory=secrets.token_hex)
    _abandoned: bool = False

    @classmethod
    def begin(cls, table: Table, order: Order) -> Self:
        candidate = cls(order.request.target, order)
        threading.Thread(target=candidate._fit, args=(table, order), name="fit", daemon=True).start()
        return candidate

    @property
    def is_finished(self) -> bool:
        return bool(self.sensor or self.error)

    @cached_property
    def verdict(self) -> SensorVerdict:
        assert self.sensor
        return SensorVerdict.of(self.sensor)

    def abandon(self) -> None:
        self._abandoned = True

    def _fit(self, table: Table, order: Order) -> None:
        try:
            with _one_at_a_time, progress.watched_by(self._watch):
                self._check_wanted()
                self.sensor = order.fit(table)
        except _AbandonedError:
            pass
        except ClearwellError as error:
            self.error = str(error)
        except Exception as error:  # the page must not wait for ever
            log.exception("Building a sensor failed.")
            self.error = say(
                "Building failed ({kind}). The service's log has the details.", kind=type(error).__name__
            )

    def _check_wanted(self) -> None:
        if self._abandoned:
            raise _AbandonedError

    @contextmanager
    def _watch(self, description: str, total: float) -> Iterator[progress.Advance]:
        stage = Stage(description, total)

        def advance(done: float) -> None:
            self._check_wanted()
            stage.done += done

        self.stages.append(stage)
        yield advance
        self.stages.pop()
