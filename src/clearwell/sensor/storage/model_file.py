"""A sensor to the bytes of its model file, and back: migrated, checked, and learned again if need be."""

import warnings
from dataclasses import replace

from pydantic import ValidationError

from clearwell import __version__
from clearwell.errors import ClearwellError, ClearwellWarning
from clearwell.kernels.threads import one_blas_thread
from clearwell.language import say
from clearwell.sensor.online.engine import Engine
from clearwell.sensor.online.horizon import HorizonModel, make_view
from clearwell.sensor.state import SensorState
from clearwell.sensor.storage.archive import MAX_BYTES, Document, read_archive, write_archive
from clearwell.sensor.storage.fitted import restore_ensemble, store_ensemble
from clearwell.sensor.storage.migrations import MIGRATIONS
from clearwell.sensor.storage.schema.sensor import SensorRecord

__all__ = ["FORMAT", "MAX_BYTES", "pack", "unpack"]

FORMAT = 3


def pack(state: SensorState) -> bytes:
    """The same state always gives the same bytes."""
    with one_blas_thread():
        fitted = [store_ensemble(model.ensemble, view) for model, view in state.engine.views()]
    durable = SensorRecord.of(state).model_dump()
    return write_archive({"format": FORMAT, "clearwell": __version__, "sensor": durable, "fitted": fitted})


def unpack(content: bytes, source: str) -> SensorState:
    """`source` names the file in messages."""
    try:
        document = _migrate(read_archive(content), source)
        record = SensorRecord.model_validate(document["sensor"])
        state, relearned = _restore(record, document["fitted"])
    except _NewerFormatError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ClearwellError(_describe_damage(source, error)) from error
    if relearned:
        warnings.warn(
            say(
                "{source}: its fitted model could not be used by this version of Clearwell, and was learned "
                "again from the stored history. Its results, earlier predictions and test are kept, but new "
                "predictions can differ a little.",
                source=source,
            ),
            ClearwellWarning,
            stacklevel=4,
        )
    return state


class _NewerFormatError(ClearwellError):
    """The file is undamaged, but this Clearwell cannot know what it holds."""


def _migrate(document: Document, source: str) -> Document:
    if document["format"] > FORMAT:
        raise _NewerFormatError(
            say(
                "{source} is in format {format}, from a newer Clearwell than this one ({version}). "
                "Upgrade Clearwell to open it.",
                source=source,
                format=document["format"],
                version=__version__,
            )
        )
    while document["format"] != FORMAT:
        document = MIGRATIONS[document["format"]](document)
    return document


def _restore(record: SensorRecord, fitted: list[Document]) -> tuple[SensorState, bool]:
    """The state, and whether any members had to be learned again."""
    task, choice = record.task.restore(), record.model.restore()
    history = tuple(series.restore() for series in record.history)
    engine = Engine(task, history, (), record.last_issued, record.parts.restore())
    members = choice.make_sensor_members(task)
    names = [member.name for member in members]
    models, relearned = [], False
    with one_blas_thread():
        for horizon, issued, stored in zip(task.horizons, record.issued, fitted, strict=True):
            view, log = make_view(members, engine.history, task, horizon), issued.restore_for(names)
            if ensemble := restore_ensemble(stored, names, view):
                models.append(HorizonModel(horizon, ensemble, log))
            else:
                models.append(HorizonModel.resume(members, view, view.count(issued.learned_until), log))
                relearned = True
    state = SensorState(
        engine=replace(engine, horizon_models=tuple(models)),
        model=choice,
        conventions=record.conventions.restore(),
        provenance=record.provenance.restore(),
        validations=tuple(validation.restore() for validation in record.validations),
        reported=record.reported,
    )
    return state, relearned


def _describe_damage(source: str, error: Exception) -> str:
    detail = str(error)
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "sensor"
        detail = f"{place}: {first['msg'].removeprefix('Value error, ')}"
    if not isinstance(error, ValueError):
        return say(
            "{source} is damaged, or is not a Clearwell model file. Restore a backup, or fit it again.",
            source=source,
        )
    return say(
        "{source} is damaged, or is not a Clearwell model file ({detail}). "
        "Restore a backup, or fit it again.",
        source=source,
        detail=detail,
    )
