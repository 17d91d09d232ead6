"""The `--model` names, and the members behind each."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from clearwell.errors import ClearwellError
from clearwell.language import join_items, join_sentences, say
from clearwell.messages import suggest
from clearwell.sensor.ensemble.base import LastValue, Member, is_blend
from clearwell.sensor.ensemble.blends import make_blend, make_stand_in, make_untimed_blend
from clearwell.sensor.ensemble.estimator import BIAS_CORRECTION, EstimatorMember, OnlineCorrection
from clearwell.sensor.ensemble.spelling import parse_model
from clearwell.sensor.features.columns import FeatureSpec
from clearwell.sensor.task import Task

if TYPE_CHECKING:  # scikit-learn is slow to load, and the default model does without it
    from sklearn.base import BaseEstimator

    from clearwell.models.base import Regressor

# Name: the class in `clearwell.models`, and the settings that differ from its defaults.
ESTIMATORS: dict[str, tuple[str, dict[str, Any]]] = {
    "ga-svr": ("GASVR", {}),
    "pso-svr": ("SearchedSVR", {"method": "pso"}),
    "lxsawoa-svr": ("SearchedSVR", {"method": "lxsawoa"}),
    "svr": ("SVR", {"gamma": "xue"}),
    "lxsawoa-mbp": ("SearchedBPNetwork", {"search": "widths"}),
    "lxsawoa-bp": ("SearchedBPNetwork", {"search": "weights"}),
    "bp": ("BPNetwork", {}),
    "bagged-rbf": ("BaggedRBF", {}),
    "rw-rbf": ("RBFNetwork", {"walk": True}),
    "rbf": ("RBFNetwork", {"walk": False}),
    "wavelet": ("WaveletNetwork", {}),
    **{
        cell: ("RecurrentNetwork", {"cell": cell})
        for cell in ("qwmgu", "qwgru", "qwlstm", "mgu", "gru", "lstm")
    },
    "linear": ("LinearModel", {}),
}
MODELS = ("auto", *ESTIMATORS, "last-value")

DEFAULT_WINDOW, _MAX_WINDOW = 3, 168  # steps that a recurrent network reads
_READ_OUT_CORRECTION = OnlineCorrection("states", half_life=96, prior=0.3)


@dataclass(frozen=True)
class ModelChoice:
    """A model as the user chose it.

    `settings` go to the estimator, but for the sensor's own: `filter` (false turns off the correction between
    refits) and, for a recurrent network, `window`. A name may carry some itself: "svr:C=2".
    """

    estimator: "str | BaseEstimator"  # a name in `MODELS`, or any unfitted scikit-learn regressor
    settings: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0

    def __post_init__(self) -> None:
        if isinstance(self.estimator, str):
            name, settings = parse_model(self.estimator)
            object.__setattr__(self, "estimator", name)
            object.__setattr__(self, "settings", {**settings, **self.settings})

    @property
    def name(self) -> str:
        return name_of(self.estimator)

    def make_members(self, task: Task) -> tuple[Member, ...]:
        """The untrained members."""
        if not 0 <= self.seed < 2**32:
            raise ClearwellError(
                say("{--seed} must be from 0 to {most}, not {seed}.", most=2**32 - 1, seed=self.seed)
            )
        if self.estimator not in ("auto", "last-value"):
            return (self._make_estimator_member(task),)
        if self.settings:
            raise ClearwellError(
                say(
                    "{--set}: the model {model} has no settings. Leave {--set} out, or choose a {--model}.",
                    model=self.name,
                )
            )
        if self.estimator == "last-value":
            return (LastValue(say("last value")),)
        return make_blend(self.seed) if task.timed else make_untimed_blend(self.seed)

    def make_sensor_members(self, task: Task) -> tuple[Member, ...]:
        """As `make_members`. Where there are inputs and times, a lone model is followed by a stand-in."""
        members = self.make_members(task)
        if is_blend(members) or not (task.timed and task.inputs):
            return members
        return (*members, *make_stand_in(self.seed))

    def make_regressor(self) -> "Regressor":
        """A fresh estimator with the settings. The seed fills each `random_state` that has none."""
        from sklearn.base import clone

        from clearwell.models.base import Regressor
        from clearwell.models.foreign import ForeignRegressor, is_setting

        estimator = make_estimator(self.estimator)
        own = ("filter", "window") if _is_recurrent(estimator) else ("filter",)
        known = [*filter(is_setting, estimator.get_params()), *own]
        if unknown := [key for key in self.settings if key not in known]:
            raise ClearwellError(
                say(
                    '{--set}: {model} has no setting "{name}". It has: {known}.',
                    model=self.name,
                    name=unknown[0],
                    known=join_items(known),
                )
            )
        settings = {key: value for key, value in self.settings.items() if key not in own}
        estimator.set_params(**clone(settings, safe=False))
        estimator.set_params(**dict.fromkeys(find_open_seeds(estimator), self.seed))
        regressor = estimator if isinstance(estimator, Regressor) else ForeignRegressor(estimator)
        regressor.check_settings()
        return regressor

    def _make_estimator_member(self, task: Task) -> EstimatorMember:
        estimator = self.make_regressor()
        recurrent = _is_recurrent(estimator)
        corrected = self.settings.get("filter", True)
        if not isinstance(corrected, bool):
            raise ClearwellError(
                say("{--set}: filter must be true or false, not {value}.", value=repr(corrected))
            )
        spec = self._make_window(task) if recurrent else FeatureSpec()
        correction = _READ_OUT_CORRECTION if recurrent else BIAS_CORRECTION
        return EstimatorMember(self.name, spec, estimator, correction if corrected else None)

    def _make_window(self, task: Task) -> FeatureSpec:
        if not task.timed:
            raise ClearwellError(
                say(
                    "{model} reads windows of time, and this table has no times. Choose another {--model}.",
                    model=self.name,
                )
            )
        steps = self.settings.get("window", DEFAULT_WINDOW)
        if type(steps) is not int or not 1 <= steps <= _MAX_WINDOW:
            raise ClearwellError(
                say(
                    "{--set}: window must be a whole number from 1 to {most}, not {value}.",
                    most=_MAX_WINDOW,
                    value=repr(steps),
                )
            )
        return FeatureSpec("window", "none", steps=steps)


def name_of(model: "str | BaseEstimator") -> str:
    return model if isinstance(model, str) else type(model).__name__


def make_estimator(model: "str | BaseEstimator") -> "BaseEstimator":
    """A fresh estimator for a name in `ESTIMATORS`, or an unfitted copy of a scikit-learn regressor."""
    from sklearn.base import clone, is_regressor

    from clearwell import models

    if isinstance(model, str):
        if model not in ESTIMATORS:
            raise ClearwellError(
                join_sentences(
                    say('There is no model "{model}".', model=model),
                    suggest(model, MODELS),
                    say("The models are: {models}.", models=join_items(MODELS)),
                )
            )
        kind, settings = ESTIMATORS[model]
        return getattr(models, kind)(**settings)
    if isinstance(model, type):
        raise ClearwellError(
            say("Give an estimator, not its class: {name}(), with the brackets.", name=model.__name__)
        )
    if not (hasattr(model, "__sklearn_tags__") and is_regressor(model)):
        raise ClearwellError(
            say(
                "A {name} is no scikit-learn regressor. Give a model's name, or an estimator that "
                "derives from RegressorMixin and BaseEstimator, or a Pipeline that ends in one.",
                name=name_of(model),
            )
        )
    return clone(model)


def find_open_seeds(estimator: "BaseEstimator") -> list[str]:
    """Each `random_state` that is None, in the estimator or in its parts."""
    params = estimator.get_params()
    return [key for key in params if key.split("__")[-1] == "random_state" and params[key] is None]


def _is_recurrent(estimator: "BaseEstimator") -> bool:
    from clearwell.models import RecurrentNetwork

    return isinstance(estimator, RecurrentNetwork)
