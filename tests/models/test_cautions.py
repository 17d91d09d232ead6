import warnings

import numpy as np
import polars as pl
import pytest
from sklearn.dummy import DummyRegressor

import clearwell
from benchmarks.plant_rows import plant_rows
from clearwell import models
from clearwell.errors import ClearwellWarning
from clearwell.learners.cautions import collecting_cautions
from clearwell.models.foreign import ForeignRegressor
from tests.plants import plant

X, Y = plant_rows(300, 4)
SKEWED = np.exp(2 * Y)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (models.BPNetwork(goal=1e9, centred=False, random_state=0), "BPNetwork"),
        (models.SearchedBPNetwork(iterations=1, goal=1e9, centred=False, random_state=0), "BPNetwork"),
        (models.WaveletNetwork(epochs=1, learning_rate=1e-9, random_state=0), "WaveletNetwork"),
        (models.RecurrentNetwork(epochs=1, output="sigmoid", random_state=0), "RecurrentNetwork"),
        (models.SVR(epsilon=1e6), "SVR"),
        (ForeignRegressor(DummyRegressor(strategy="constant", constant=99)), "DummyRegressor"),
    ],
)
def test_a_fit_worse_than_the_mean_says_so(model, name):
    rows = X[:, None] if isinstance(model, models.RecurrentNetwork) else X
    with pytest.warns(ClearwellWarning, match=f"^{name} fits its own training rows worse than their mean"):
        model.fit(rows, SKEWED)
    assert model.score(rows, SKEWED) < 0


def test_a_bag_that_has_learned_the_noise_of_a_few_rows_says_so():
    with pytest.warns(ClearwellWarning, match="^BaggedRBF fits its own training rows worse"):
        models.BaggedRBF(learners=1, sample_share=0.05, walk=False, random_state=0).fit(X, Y[::-1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "model",
    [models.LinearModel(robust=True), models.ExtraTrees(), models.BoostedTrees(), models.SVR(gamma=0.008)],
)
def test_a_fit_that_aims_at_the_median_of_noise_is_no_failure(model, seed):
    noise = np.random.default_rng(seed).lognormal(0, seed + 0.1, len(X))
    noise = (noise - noise.mean()) / noise.std()
    errors = model.fit(X, noise).predict(X) - noise
    assert np.mean(errors**2) < 1.02 or np.abs(errors).mean() < np.abs(noise).mean()


@pytest.mark.parametrize("columns", [["time", "a", "b", "y"], ["a", "b", "y"]], ids=["timed", "untimed"])
def test_the_default_model_is_silent_on_a_hopeless_target(columns):
    rows = plant(70).with_columns(y=pl.Series(np.random.default_rng(0).lognormal(0, 1.5, 70)))
    with warnings.catch_warnings(action="error"):
        clearwell.fit(rows.select(columns), "y")


@pytest.mark.filterwarnings("error")
def test_collected_cautions_come_once_and_raise_no_warning():
    with collecting_cautions() as cautions:
        for _ in range(2):
            models.SVR(epsilon=1e6).fit(X, SKEWED)
    assert len(cautions) == 1
