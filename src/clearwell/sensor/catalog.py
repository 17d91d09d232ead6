"""The `--model` names, and the members behind each."""

import difflib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sklearn.base import clone

from clearwell import models
from clearwell.errors import ClearwellError
from clearwell.models.base import Regressor
from clearwell.sensor.design import Recipe
from clearwell.sensor.members import Member
from clearwell.sensor.members.gaussian import GaussianProcess
from clearwell.sensor.members.learner import Filter, Learner
from clearwell.sensor.members.level import Level
from clearwell.sensor.task import Task

# Name: the class in `clearwell.models`, and the settings that differ from its defaults.
ESTIMATORS: dict[str, tuple[str, dict[str, Any]]] = {
    "ga-svr": ("GASVR", {}),
    "pso-svr": ("SearchedSVR", {"method": "pso"}),
    "lxsawoa-svr": ("SearchedSVR", {"method": "lxsawoa"}),
    "svr": ("SVR", {}),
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

_LONGEST_WINDOW = 168
_LAST_VALUE = Level("last value")
_BIAS = Filter("constant", half_life=20, prior=30)
_READ_OUT = Filter("states", half_life=96, prior=0.3)


def members_for(
    model: str | Regressor, task: Task, settings: Mapping[str, Any], seed: int
) -> tuple[Member, ...]:
    """The untrained members of `model`.

    `settings` go to the estimator, but for the sensor's own: `filter` (false turns off the correction between
    refits) and, for a recurrent network, `window`.
    """
    if not 0 <= seed < 2**32:
        raise ClearwellError(f"--seed must be from 0 to {2**32 - 1}, not {seed}.")
    if model in ("auto", "last-value"):
        if settings:
            raise ClearwellError(
                f"--set: the model {model} has no settings. Leave --set out, or choose a --model."
            )
        return (
            (_LAST_VALUE,) if model == "last-value" else _blend(seed) if task.timed else _untimed_blend(seed)
        )
    name, estimator = name_of(model), estimator_for(model)
    recurrent = type(estimator).__name__ == "RecurrentNetwork"
    own = {"filter": True, **({"window": 3} if recurrent else {})}
    params = estimator.get_params()
    if unknown := [key for key in settings if key not in params | own]:
        raise ClearwellError(
            f'--set: {name} has no setting "{unknown[0]}". It has: {", ".join(params | own)}.'
        )
    if params.get("random_state", seed) is None:
        estimator.set_params(random_state=seed)
    estimator.set_params(**{key: value for key, value in settings.items() if key not in own})
    estimator.check_settings()
    filtered, steps = settings.get("filter", True), settings.get("window", 3)
    if not isinstance(filtered, bool):
        raise ClearwellError(f"--set: filter must be true or false, not {filtered!r}.")
    if not recurrent:
        return (Learner(name, estimator, Recipe(), _BIAS if filtered else None),)
    if not task.timed:
        raise ClearwellError(
            f"{name} reads windows of time, and this table has no times. Choose another --model."
        )
    if type(steps) is not int or not 1 <= steps <= _LONGEST_WINDOW:
        raise ClearwellError(
            f"--set: window must be a whole number from 1 to {_LONGEST_WINDOW}, not {steps!r}."
        )
    return (Learner(name, estimator, Recipe("window", "none", steps=steps), _READ_OUT if filtered else None),)


def name_of(model: str | Regressor) -> str:
    return model if isinstance(model, str) else type(model).__name__


def estimator_for(model: str | Regressor) -> Regressor:
    """A fresh estimator for a name in `ESTIMATORS`, or a copy of one of ours."""
    estimator: Regressor
    if isinstance(model, str) and model in ESTIMATORS:
        kind, settings = ESTIMATORS[model]
        estimator = getattr(models, kind)(**settings)
    elif type(model) is getattr(models, type(model).__name__, None):
        estimator = clone(model)
    elif isinstance(model, str):
        near = "".join(
            f" Did you mean {name}?" for name in difflib.get_close_matches(model.lower(), MODELS, 1)
        )
        raise ClearwellError(f'There is no model "{model}".{near} The models are: {", ".join(MODELS)}.')
    else:
        raise ClearwellError(f"A {name_of(model)} cannot be stored in a sensor. Use one of clearwell.models.")
    return estimator


def _blend(seed: int) -> tuple[Member, ...]:
    """Members that err in unlike ways: some lean on the last result, and some on the inputs alone."""
    plain, soft = Recipe(tamed=True), Recipe(target_softness=1, tamed=True)
    rich, inputs = replace(plain, columns="rich"), replace(plain, columns="inputs", anchor="none")
    lagged = replace(inputs, target_softness=1, input_softness=1, steps=2)
    trees = models.ExtraTrees(min_leaf=3, max_features=0.5, random_state=seed)
    return (
        _LAST_VALUE,
        Level("moving mean", smoothed=True),
        Learner("line on the change", models.LinearModel(robust=True), soft, Filter("columns", 20, prior=30)),
        Learner("line on the inputs", models.LinearModel(), inputs, Filter("columns", 15, prior=10)),
        Learner("SVR", models.SVR(C=1, gamma=0.008), soft, _BIAS, latest=2000),
        Learner("trees on the change", trees, replace(rich, target_softness=0.2)),
        Learner("trees on the level", models.ExtraTrees(random_state=seed), replace(inputs, columns="bare")),
        Learner("boosted trees", models.BoostedTrees(random_state=seed), replace(rich, anchor="mean")),
        GaussianProcess("Gaussian process on the level", lagged, relevance_spread=1.5),
        GaussianProcess("Gaussian process on the change", soft, relevance_spread=1.0),
    )


def _untimed_blend(seed: int) -> tuple[Member, ...]:
    deep = models.ExtraTrees(100, min_leaf=1, max_leaves=10_000, random_state=seed)
    svr = models.SearchedSVR("pso", population=12, iterations=10, C_bounds=(0.1, 100), random_state=seed)
    return (
        Learner("line", models.LinearModel(robust=True), Recipe()),
        Learner("deep trees", deep, Recipe()),
        Learner("smooth trees", models.ExtraTrees(min_leaf=4, random_state=seed), Recipe()),
        Learner(
            "boosted trees", models.BoostedTrees(300, max_depth=6, min_leaf=4, random_state=seed), Recipe()
        ),
        Learner("SVR", svr, Recipe()),
        GaussianProcess("Gaussian process", Recipe(), relevance_spread=2.0),
    )
