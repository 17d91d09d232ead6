"""Estimators, and the members around them, as plain values.

Only Clearwell's classes and scikit-learn's own estimators can be named, so opening a file runs no code of
its author's.
"""

import dataclasses
import importlib
from typing import Any

import numpy as np

from clearwell.errors import ClearwellError
from clearwell.language import say

_PACKAGES = ("clearwell.sensor.", "clearwell.learners.")


def encode_object(value: Any) -> Any:
    if value is None or isinstance(value, int | float | str | np.generic):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value
    if type(value) in (list, tuple):
        return type(value)(encode_object(item) for item in value)
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": _encode_fields(value)}
    kind = type(value)
    if dataclasses.is_dataclass(kind) and kind.__module__.startswith(_PACKAGES):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(kind)}
        return {"module": kind.__module__, "class": kind.__name__, "fields": _encode_fields(fields)}
    if hasattr(kind, "get_params"):
        from clearwell.sensor.storage.estimators import encode_estimator  # which loads scikit-learn

        if encoded := encode_estimator(value, encode_object):
            return encoded
    raise ClearwellError(
        say(
            "A {name} cannot be stored in a model file, which holds no code. It can hold the estimators "
            "of clearwell.models and scikit-learn's own regressors, transformers and pipelines, with "
            "settings that are numbers, text or lists. The sensor still works in this program.",
            name=kind.__name__,
        )
    )


def decode_object(value: Any) -> Any:
    match value:
        case list() | tuple():
            return type(value)(decode_object(item) for item in value)
        case {"dict": fields}:
            return _decode_fields(fields)
        case {"module": str(module), "class": name, "fields": fields} if module.startswith(_PACKAGES):
            kind = getattr(importlib.import_module(module), name)
            if isinstance(kind, type) and dataclasses.is_dataclass(kind) and kind.__module__ == module:
                return kind(**_decode_fields(fields))
    if isinstance(value, dict):
        from clearwell.sensor.storage.estimators import decode_estimator

        return decode_estimator(value, decode_object)
    return value


def _encode_fields(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: encode_object(value) for name, value in fields.items()}


def _decode_fields(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: decode_object(value) for name, value in fields.items()}
