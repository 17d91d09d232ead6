"""Sensors that wait on the disk between their steps, so that a hundred take little more memory than ten."""

import logging
import pickle
import threading
import weakref
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from clearwell.sensor import Sensor

_LOOKED_AT = 4  # resting sensors that stay in memory, since pages and alarms have just read them

log = logging.getLogger(__name__)

_Bulk = tuple[tuple[Any, ...], ...]  # a sensor's history, horizon models and validations


def put_to_rest(sensor: Sensor, folder: Path) -> Sensor:
    """The same sensor, whose bulk is read back whenever it is asked for. Its task stays at hand."""
    try:
        file = _BulkFile((sensor.engine.history, sensor.engine.horizon_models, sensor.validations), folder)
    except OSError as error:
        log.warning("A sensor stays in memory: %s", error)
        return sensor
    return _with_bulk(sensor, *(_RestingPart(file, place) for place in range(3)))


def wake(sensor: Sensor) -> Sensor:
    """Whole and in memory, as it must be to take a step."""
    part: object = sensor.validations
    return _with_bulk(sensor, *part.file.read()) if isinstance(part, _RestingPart) else sensor


class _BulkFile:
    """It is never reopened and ends with the process, so only what this process wrote is unpickled."""

    def __init__(self, bulk: _Bulk, folder: Path) -> None:
        with ExitStack() as opened:  # on a full disk, closing fails too
            self._file, self._reading = opened.enter_context(TemporaryFile(dir=folder)), threading.Lock()
            pickle.dump(bulk, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
            weakref.finalize(self, opened.pop_all().close)

    def read(self) -> _Bulk:
        with self._reading:
            self._file.seek(0)
            bulk: _Bulk = pickle.load(self._file)
        return bulk


_look_at = lru_cache(maxsize=_LOOKED_AT)(_BulkFile.read)


@dataclass(frozen=True)
class _RestingPart(Sequence[Any]):
    file: _BulkFile
    place: int

    def __getitem__(self, index: Any) -> Any:
        return _look_at(self.file)[self.place][index]

    def __len__(self) -> int:
        return len(_look_at(self.file)[self.place])


def _with_bulk(sensor: Sensor, *parts: Any) -> Sensor:
    history, models, validations = parts
    engine = replace(sensor.engine, history=history, horizon_models=models)
    return replace(sensor, engine=engine, validations=validations)
