"""An estimator as plain values: by its public name and settings, which later releases keep.

What one of ours has learned is kept too. What one of scikit-learn's has learned is not.
"""

import importlib
from collections.abc import Callable
from typing import Any

from sklearn.base import BaseEstimator

from clearwell import models
from clearwell.language import say
from clearwell.models.foreign import ForeignRegressor, is_setting

# Those of scikit-learn whose estimators only compute. A search over settings could set any, so none is here.
_SKLEARN_MODULES = (
    "compose",
    "cross_decomposition",
    "decomposition",
    "dummy",
    "ensemble",
    "feature_selection",
    "gaussian_process",
    "gaussian_process.kernels",
    "impute",
    "isotonic",
    "kernel_approximation",
    "kernel_ridge",
    "linear_model",
    "neighbors",
    "neural_network",
    "pipeline",
    "preprocessing",
    "svm",
    "tree",
)


def encode_estimator(value: Any, encode: Callable[[Any], Any]) -> dict[str, Any] | None:
    """None for one that a model file may not hold. `encode` is for its parts."""
    kind, settings = type(value), _keep_settings(value.get_params(deep=False))
    if getattr(models, kind.__name__, None) is kind:
        learned = {name: item for name, item in vars(value).items() if name.endswith("_")}
        return {
            "estimator": kind.__name__,
            "settings": _map(encode, settings),
            "learned": _map(encode, learned),
        }
    if kind is ForeignRegressor:
        return {"foreign": encode(value.estimator)}
    module = kind.__module__.removeprefix("sklearn.").partition("._")[0]
    if _find_sklearn_class(module, kind.__name__) is kind:
        return {"sklearn": module, "class": kind.__name__, "settings": _map(encode, settings)}
    return None


def decode_estimator(value: dict[str, Any], decode: Callable[[Any], Any]) -> Any:
    match value:
        case {"estimator": name, "settings": settings, "learned": learned} if name in models.__all__:
            estimator = getattr(models, name)(**_map(decode, settings))
            vars(estimator).update(_map(decode, learned))
            return estimator
        case {"foreign": estimator}:
            return ForeignRegressor(decode(estimator))
        case {"sklearn": module, "class": name, "settings": settings}:
            if sklearn_class := _find_sklearn_class(module, name):
                return sklearn_class(**_map(decode, _keep_settings(settings)))
    raise ValueError(say("it names a model that this Clearwell does not have"))


def _find_sklearn_class(module: str, name: str) -> Any:
    """The public estimator or kernel of this name, if it is one that a model file may hold."""
    if module not in _SKLEARN_MODULES or name.startswith("_"):
        return None
    from sklearn.gaussian_process.kernels import Kernel

    kind = getattr(importlib.import_module(f"sklearn.{module}"), name, None)
    return kind if isinstance(kind, type) and issubclass(kind, BaseEstimator | Kernel) else None


def _keep_settings(params: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if is_setting(name)}


def _map(convert: Callable[[Any], Any], fields: dict[str, Any]) -> dict[str, Any]:
    return {name: convert(value) for name, value in fields.items()}
