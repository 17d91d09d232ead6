"""A stored sensor, checked and brought back: its checkpoint, and the events that follow it."""

import logging
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress

from pydantic import BaseModel, Json, StrictBytes, StrictInt, ValidationError

from clearwell.errors import ClearwellError, ClearwellWarning
from clearwell.live.events import Event, RunnerState, StoredTime, StoredTimeOrNever
from clearwell.live.storage.catalogue import describe_signals
from clearwell.live.storage.database import StorageError
from clearwell.live.storage.writer import SensorWriter
from clearwell.sensor import Sensor

log = logging.getLogger(__name__)

_catching_warnings = threading.Lock()  # the filters are the whole process's


class _Steps(BaseModel):
    open: tuple[StoredTime, ...]
    begun: StoredTimeOrNever
    reached: dict[str, StoredTime] = {}


class _Checkpoint(BaseModel):
    event: StrictInt
    steps: Json[_Steps]
    content: StrictBytes


def open_model(load: Callable[[], Sensor]) -> tuple[Sensor, bool]:
    """The sensor that `load` gives, and whether it had to be learned again. If so, the log says it."""
    with _catching_warnings, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ClearwellWarning)
        sensor = load()
    for warning in caught:
        log.warning("%s", warning.message)
    return sensor, any(issubclass(warning.category, ClearwellWarning) for warning in caught)


def read_checkpoint(writer: SensorWriter, name: str) -> RunnerState | None:
    """The state at the checkpoint, if there is one. A model that is learned again is saved as it now is."""
    rows = writer.database.query("SELECT event, steps, content FROM checkpoints WHERE sensor = ?", writer.id)
    if not rows:
        return None
    try:
        stored = _Checkpoint(**dict(zip(_Checkpoint.model_fields, rows[0], strict=True)))
    except ValidationError as error:
        raise _make_damage_error(name, "its checkpoint cannot be read") from error
    sensor, relearned = open_model(lambda: Sensor.from_bytes(stored.content, f'The stored sensor "{name}"'))
    state = RunnerState(sensor, stored.event, stored.steps.open, stored.steps.begun, stored.steps.reached)
    if relearned:
        try:
            writer.save_checkpoint(state)
        except StorageError as error:  # nothing is lost: the next start learns it again
            log.warning("%s: %s", name, error)
    return state


def restore_running(writer: SensorWriter, name: str) -> RunnerState:
    """The state from which a running sensor goes on. It is an error if anything that it needs is lost."""
    state = read_checkpoint(writer, name)
    if state is None:
        raise _make_damage_error(name, "its checkpoint is missing")
    query, task = writer.database.query, state.sensor.task
    if not query("SELECT 1 FROM models WHERE sensor = ?", writer.id):
        raise _make_damage_error(name, "its list of models is missing")
    units = dict(query("SELECT name, unit FROM signals WHERE sensor = ?", writer.id))
    if any(signal.name not in units for signal in task.signals):
        raise _make_damage_error(name, "one of its columns is missing")
    if units[task.target.name] is None:  # schema 1 did not store it
        with suppress(StorageError), writer.database.writing() as db:  # else it is done at the next start
            describe_signals(db, writer.id, state.sensor)
    events = query("SELECT number, content FROM events WHERE sensor = ? ORDER BY number", writer.id)
    for expected, (number, content) in enumerate(events, state.event + 1):
        if number != expected:
            raise _make_damage_error(name, f"its event {expected} is missing")
        try:
            Event.from_json(content, task)
        except ValueError as error:
            raise _make_damage_error(name, f"its event {number} cannot be read") from error
    return state


def _make_damage_error(name: str, reason: str) -> ClearwellError:
    return ClearwellError(
        f'The stored sensor "{name}" is damaged: {reason}. Restore a backup, or put a model live under '
        "this name: it learns from the stored readings."
    )
