"""A stored sensor, checked and brought back from its checkpoint."""

import logging
import threading
import warnings
from collections.abc import Callable
from typing import Annotated

from pydantic import BaseModel, Field, Json, StrictBytes, StrictInt, ValidationError

from clearwell.errors import ClearwellError, ClearwellWarning
from clearwell.language import say
from clearwell.live.record.record import Record
from clearwell.live.record.times import EARLIEST, LATEST
from clearwell.live.sensors.queries import SensorQueries
from clearwell.live.sensors.state import RunnerState
from clearwell.live.sensors.writer import SensorWriter
from clearwell.live.storage.database import StorageError
from clearwell.sensor import Sensor
from clearwell.timeutils import NEVER, plant_time

log = logging.getLogger(__name__)

_catching_warnings = threading.Lock()  # the filters are the whole process's


_Step = Annotated[int, Field(ge=EARLIEST, le=LATEST)] | Annotated[int, Field(ge=NEVER, le=NEVER)]


class _Steps(BaseModel):
    open: tuple[_Step, ...]
    begun: _Step
    reached: dict[str, _Step] = {}
    links: dict[str, int] = {}


class _Checkpoint(BaseModel):
    cursor: StrictInt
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


def parse_checkpoint(row: tuple[object, ...] | None, name: str, model: int) -> tuple[RunnerState, bool]:
    """The state, and whether its model had to be learned again."""
    if row is None:
        raise _make_damage_error(name, say("its checkpoint is missing"))
    try:
        stored = _Checkpoint.model_validate(dict(zip(_Checkpoint.model_fields, row, strict=True)))
    except ValidationError as error:
        raise _make_damage_error(name, say("its checkpoint cannot be read")) from error
    place = say('The stored sensor "{sensor}"', sensor=name)
    sensor, relearned = open_model(lambda: Sensor.from_bytes(stored.content, place))
    steps = stored.steps
    state = RunnerState(sensor, model, steps.links, stored.cursor, steps.open, steps.begun, steps.reached)
    return state, relearned


def read_state(record: Record, id: int, name: str) -> RunnerState:
    """The state at a sensor's checkpoint. It is an error if anything that it needs is lost."""
    database, writer = record.database, SensorWriter(record.database, id)
    if not (models := SensorQueries(database, id).models()):
        raise _make_damage_error(name, say("its list of models is missing"))
    rows = database.query("SELECT event, steps, content FROM checkpoints WHERE sensor = ?", id)
    state, relearned = parse_checkpoint(rows[0] if rows else None, name, models[0].number)
    task, links = state.sensor.task, record.tags.list_links(name)
    if any(signal.name not in links for signal in (*task.signals, *task.sources)):
        raise _make_damage_error(name, say("one of its tags is missing"))
    if state.cursor > record.version:
        raise _make_damage_error(name, say("it has read readings that the database lacks"))
    if relearned:
        try:
            writer.save_checkpoint(state)
        except StorageError as error:  # nothing is lost: the next start learns it again
            log.warning("%s: %s", name, error)
    return state


def restore_state(record: Record, id: int, name: str) -> RunnerState:
    """The state from which it goes on. If its tags were joined or split, what it learned live is dropped."""
    state, links = read_state(record, id, name), record.tags.list_links(name)
    if state.links != links:
        sensor = open_stored_model(SensorQueries(record.database, id), name, state.model)
        now = plant_time(record.clock(), sensor.conventions.timezone)
        state = RunnerState.begin(sensor, state.model, links, now)
        SensorWriter(record.database, id).begin_again(state)
    return state


def open_stored_model(queries: SensorQueries, name: str, number: int) -> Sensor:
    """As it was put live."""
    content = queries.model_file(number)
    place = say('Model {number} of "{sensor}"', number=number, sensor=name)
    return open_model(lambda: Sensor.from_bytes(content, place))[0]


def _make_damage_error(name: str, reason: str) -> ClearwellError:
    return ClearwellError(
        say(
            'The stored sensor "{sensor}" is damaged: {reason}. Restore a backup, or put a model live '
            "under this name: it learns from the stored readings.",
            sensor=name,
            reason=reason,
        )
    )
