"""The members of the default model. Each is one entry here, and nothing else needs to know of it."""

from dataclasses import replace

from clearwell.language import say, say_as
from clearwell.learners import Learner
from clearwell.learners.line import LineLearner
from clearwell.learners.support_vectors import SVRLearner
from clearwell.learners.trees import BoostedTreesLearner, ExtraTreesLearner
from clearwell.sensor.ensemble.base import LastValue, Member
from clearwell.sensor.ensemble.estimator import BIAS_CORRECTION, EstimatorMember, OnlineCorrection
from clearwell.sensor.ensemble.extrapolation import MARGIN
from clearwell.sensor.ensemble.gaussian_process import GaussianProcess, SmoothSurface
from clearwell.sensor.features.columns import FeatureSpec

_FOR_TREES, _FOR_SVR = 4000, 2000  # the latest results that these learn from: more cost much and teach little
_WIDE = FeatureSpec("wide", "none", margin=MARGIN)


def make_blend(seed: int) -> tuple[Member, ...]:
    """Members that err in unlike ways: some lean on the last result, and some on the inputs alone."""
    plain = FeatureSpec(margin=MARGIN)
    logged = replace(plain, target_log_offset=1)
    rich = replace(plain, columns="rich")
    inputs = replace(plain, columns="inputs", anchor="none")
    lagged = replace(inputs, target_log_offset=1, input_log_offset=1, steps=2)
    slow_slopes, fast_slopes = OnlineCorrection("columns", 20, 30), OnlineCorrection("columns", 15, 10)
    supple_svr = SVRLearner(C=3, epsilon=0.05, gamma=0.2)

    return (
        LastValue(say("last value")),
        LastValue(say("moving mean"), smoothed=True),
        EstimatorMember(say("line on the change"), logged, LineLearner(robust=True), slow_slopes),
        EstimatorMember(say("line on the inputs"), inputs, LineLearner(), fast_slopes),
        EstimatorMember("SVR", logged, SVRLearner(C=1, gamma=0.008), BIAS_CORRECTION, _FOR_SVR),
        EstimatorMember(
            say("SVR on the whole past"),
            replace(plain, columns="full", unit_length=True),
            supple_svr,
            latest=_FOR_SVR,
        ),
        EstimatorMember(
            say("trees on the change"),
            replace(rich, target_log_offset=0.2),
            ExtraTreesLearner(seed=seed, n_estimators=50, min_leaf=3, max_features=0.5),
            latest=_FOR_TREES,
        ),
        EstimatorMember(
            say("trees on the level"),
            replace(inputs, columns="bare"),
            ExtraTreesLearner(seed=seed, n_estimators=40),
            latest=_FOR_TREES,
        ),
        EstimatorMember(
            say("boosted trees"),
            replace(rich, anchor="mean"),
            BoostedTreesLearner(seed=seed),
            latest=_FOR_TREES,
        ),
        GaussianProcess(say("Gaussian process on the level"), lagged, relevance_spread=1.5),
        GaussianProcess(say("Gaussian process on the change"), logged, relevance_spread=1.0),
        EstimatorMember(say("line without results"), _WIDE, LineLearner()),
        EstimatorMember(
            say("SVR without results"), replace(_WIDE, unit_length=True), supple_svr, latest=_FOR_SVR
        ),
        _make_trees_without_results(_WIDE, seed),
        SmoothSurface(
            say("Gaussian process without results"), replace(_WIDE, target_log_offset=1), relevance_spread=1.5
        ),
    )


def make_stand_in(seed: int) -> tuple[Member, ...]:
    """For a lone model: quick members that read no result. Logarithms suit a skewed target."""
    logged = replace(_WIDE, target_log_offset=0.25)
    return (
        EstimatorMember(say("line without results"), _WIDE, LineLearner()),
        EstimatorMember(say("line on logarithms without results"), logged, LineLearner()),
        _make_trees_without_results(logged, seed),
    )


def _make_trees_without_results(spec: FeatureSpec, seed: int) -> Member:
    trees = ExtraTreesLearner(seed=seed, n_estimators=30, max_features=0.4)
    return EstimatorMember(say("trees without results"), spec, trees, latest=_FOR_TREES)


def make_line() -> tuple[Member, ...]:
    """The model that every other is tested against. It predicts as `--model linear` does."""
    return (EstimatorMember("linear", FeatureSpec(), LineLearner(), BIAS_CORRECTION),)


def make_untimed_blend(seed: int) -> tuple[Member, ...]:
    from clearwell.models import SearchedSVR  # which loads scikit-learn

    estimators: dict[str, Learner] = {
        say_as("member", "line"): LineLearner(robust=True),
        say("deep trees"): ExtraTreesLearner(seed=seed, n_estimators=100, min_leaf=1, max_leaves=10_000),
        say("smooth trees"): ExtraTreesLearner(seed=seed, min_leaf=4),
        say("boosted trees"): BoostedTreesLearner(seed=seed, n_estimators=300, max_depth=6, min_leaf=4),
        "SVR": SearchedSVR(
            method="pso", population=12, iterations=10, C_bounds=(0.1, 100), random_state=seed
        ),
    }
    return (
        *(
            EstimatorMember(name, FeatureSpec(margin=MARGIN), estimator)
            for name, estimator in estimators.items()
        ),
        GaussianProcess(say("Gaussian process"), FeatureSpec(margin=MARGIN), relevance_spread=2.0),
    )
