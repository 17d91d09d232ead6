"""The model file: a zip of one JSON document and plain arrays. It holds nothing that runs.

The document names only the classes in `_KINDS`. Their fields, and the estimators' settings and fitted
attributes, are therefore part of the format: changing one takes a new `FORMAT` and a migration.
"""

import dataclasses
import io
import json
import math
import zipfile
import zlib
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from clearwell import __version__, models
from clearwell.errors import ClearwellError
from clearwell.models.base import Regressor, Scale
from clearwell.records import Column, Detection, Finding, Habits
from clearwell.records.bins import Grid
from clearwell.sensor.backtest import Scored
from clearwell.sensor.design import Design, Recipe
from clearwell.sensor.engine import Engine
from clearwell.sensor.history import Bins, Series
from clearwell.sensor.ledger import Ledger
from clearwell.sensor.members.covariance import Covariance
from clearwell.sensor.members.gaussian import GaussianProcess
from clearwell.sensor.members.learner import Filter, Fitted, Learner
from clearwell.sensor.members.level import Level
from clearwell.sensor.task import Signal, Task
from clearwell.sensor.track import Track
from clearwell.sensor.training import Training
from clearwell.sensor.validation import Origin, Use, Validation

FORMAT = 1
LARGEST = 2**31  # bytes, packed or unpacked

T = TypeVar("T")

_DOCUMENT = "sensor.json"
_KINDS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(Engine, Task, Signal, Grid, Series, Bins, Column, Detection, Track, Training, Ledger),
        *(Level, Learner, Filter, Fitted, GaussianProcess, Covariance, Design, Recipe, Scale),
        *(Habits, Origin, Use, Finding, Validation, Scored),
        *(getattr(models, name) for name in models.__all__),
    )
}


def pack(fields: Mapping[str, object]) -> bytes:
    """The same fields always give the same bytes."""
    arrays: list[np.ndarray[Any, Any]] = []
    document = {"format": FORMAT, "clearwell": __version__, "sensor": _encoded_all(fields, arrays)}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:

        def add(name: str, content: bytes) -> None:
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)

        add(_DOCUMENT, json.dumps(document, allow_nan=False).encode())
        for number, array in enumerate(arrays):
            stream = io.BytesIO()
            np.save(stream, array.copy(order="C"), allow_pickle=False)
            add(f"arrays/{number}.npy", stream.getvalue())
    return buffer.getvalue()


def unpack(content: bytes, source: str, build: Callable[..., T]) -> T:
    """`build` called with the stored fields. `source` names the file in an error."""
    if not content.startswith(b"PK"):
        raise ClearwellError(
            f"{source} is damaged, or is not a Clearwell model file. Give one that `fit` wrote."
        )
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > LARGEST:
                raise ClearwellError(f"{source} unpacks to over 2 GB, which no model file does.")
            document = json.loads(archive.read(_DOCUMENT))
            if document["format"] > FORMAT:
                raise ClearwellError(
                    f"{source} is in format {document['format']}, from a newer Clearwell than this one "
                    f"({__version__}). Upgrade Clearwell to open it."
                )
            return build(**_decoded_all(document["sensor"], archive))
    except ClearwellError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        ValueError,
        TypeError,
        AttributeError,
        RuntimeError,
        OSError,
    ) as error:
        raise ClearwellError(
            f"{source} is damaged, or is not a Clearwell model file. Restore a backup, or fit it again."
        ) from error


def _encoded_all(fields: Mapping[str, object], arrays: list[Any]) -> dict[str, object]:
    return {name: _encoded(value, arrays) for name, value in fields.items()}


def _encoded(value: Any, arrays: list[Any]) -> object:
    """JSON's own values stand as they are. Anything else is an object that says what it is."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, list | tuple):
        items = [_encoded(item, arrays) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, dict):
        return {"dict": _encoded_all(value, arrays)}
    kind = type(value).__name__
    if _KINDS.get(kind) is not type(value):
        raise ClearwellError(f"A {kind} cannot be stored in a model file. Give settings as numbers or text.")
    if isinstance(value, Regressor):
        fitted = {name: item for name, item in vars(value).items() if name.endswith("_")}
        settings = value.get_params(deep=False)
        return {
            "kind": kind,
            "fields": _encoded_all(settings, arrays),
            "fitted": _encoded_all(fitted, arrays),
        }
    fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return {"kind": kind, "fields": _encoded_all(fields, arrays)}


def _decoded_all(fields: Mapping[str, Any], archive: zipfile.ZipFile) -> dict[str, Any]:
    return {name: _decoded(value, archive) for name, value in fields.items()}


def _decoded(value: Any, archive: zipfile.ZipFile) -> Any:
    match value:
        case {"float": text}:
            return float(text)
        case {"array": number}:
            return np.load(io.BytesIO(archive.read(f"arrays/{number}.npy")), allow_pickle=False)
        case {"tuple": items}:
            return tuple(_decoded(items, archive))
        case {"dict": fields}:
            return _decoded_all(fields, archive)
        case {"kind": kind, "fields": fields}:
            built = _KINDS[kind](**_decoded_all(fields, archive))
            vars(built).update(_decoded_all(value.get("fitted", {}), archive))
            return built
        case list():
            return [_decoded(item, archive) for item in value]
    return value
