"""What every network must do."""

from contextlib import contextmanager

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.plant_rows import plant_rows
from clearwell.errors import ClearwellError
from clearwell.models import network
from clearwell.models.bp import BPNetwork, SearchedBPNetwork
from clearwell.models.recurrent import RecurrentNetwork
from clearwell.models.wavelet import WaveletNetwork
from clearwell.progress import watched_by

SEARCH = {"population": 3, "iterations": 2, "random_state": 0}
TABULAR = [
    BPNetwork(random_state=0),
    WaveletNetwork(random_state=0),
    SearchedBPNetwork(**SEARCH),
    SearchedBPNetwork("weights", **SEARCH),
]


@pytest.fixture(
    params=[*TABULAR, RecurrentNetwork(random_state=0)], ids=["bp", "wavelet", "widths", "weights", "qwmgu"]
)
def model(request):
    return clone(request.param)


def rows_for(model, count, columns=6):
    X, y = plant_rows(max(count, 10), columns)
    return (X.reshape(len(X), 2, -1) if isinstance(model, RecurrentNetwork) else X)[:count], y[:count]


@parametrize_with_checks(TABULAR)
def test_meets_scikit_learns_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", TABULAR, ids=repr)
def test_works_in_a_pipeline_and_a_grid_search(estimator):
    pipeline = make_pipeline(StandardScaler(), estimator)
    setting = f"{pipeline.steps[-1][0]}__epochs"
    search = GridSearchCV(pipeline, {setting: [1, 100]}, cv=2).fit(*plant_rows(300, 4))
    assert search.best_params_ == {setting: 100}


@pytest.mark.parametrize("count", [1, 2, 8, 40])
def test_few_noisy_rows_of_many_columns_give_predictions_of_the_targets_size(model, count):
    X, y = rows_for(model, 200, 34)
    assert np.abs(model.fit(X[:count], y[:count]).predict(X)).max() < 3 * np.abs(y).max()


def test_duplicate_rows_and_constant_columns_do_no_harm(model):
    X, y = rows_for(model, 300)
    X[..., 1] = 7
    X, y = np.repeat(X, 3, axis=0), np.repeat(y, 3)
    assert model.fit(X, y).score(X, y) > 0.5


def test_constant_inputs_give_the_mean(model):
    X, y = rows_for(model, 1000)
    np.testing.assert_allclose(model.fit(X * 0, y + 30).predict(X[:2] * 0), 30, atol=0.1)


@pytest.mark.parametrize("level", [0.0, 0.002, 250.0])
def test_a_constant_target_is_predicted_exactly(model, level):
    X, y = rows_for(model, 50)
    np.testing.assert_allclose(model.fit(X, y * 0 + level).predict(X), level, rtol=1e-12)


def test_units_do_not_matter(model):
    X, y = rows_for(model, 100)
    small = clone(model).fit(X / 2**30, y / 2**40).predict(X / 2**30)
    np.testing.assert_allclose(small * 2**40, model.fit(X, y).predict(X), atol=1e-9)


def test_absurd_inputs_give_finite_predictions(model):
    X, y = rows_for(model, 50)
    assert np.isfinite(model.fit(X, y).predict(X * 1e300)).all()


def test_a_prediction_does_not_depend_on_the_rows_beside_it(model):
    X, y = rows_for(model, 100)
    together = model.fit(X, y).predict(X)
    np.testing.assert_array_equal(
        np.concatenate([model.predict(part) for part in np.split(X, [1, 38])]), together
    )


def test_cutting_the_work_into_slices_and_blocks_changes_nothing(model, monkeypatch):
    X, y = rows_for(model, 100)
    whole = clone(model).fit(X, y).predict(X)
    monkeypatch.setattr(network, "_SLICE", 1)
    monkeypatch.setattr(network, "_BLOCK", 350)
    np.testing.assert_array_equal(model.fit(X, y).predict(X), whole)


def test_progress_adds_up_and_can_interrupt_training(model, monkeypatch):
    monkeypatch.setattr(network, "_SLICE", 1)
    stages = []

    @contextmanager
    def watcher(description, total):
        stages.append((total, []))
        yield stages[-1][1].append

    @contextmanager
    def impatient(description, total):
        def advance(amount):
            assert amount < total
            raise KeyboardInterrupt

        yield advance

    with watched_by(watcher):
        model.fit(*rows_for(model, 50))
    assert stages
    assert all(sum(amounts) == pytest.approx(total) for total, amounts in stages)
    with watched_by(impatient), pytest.raises(KeyboardInterrupt):
        model.fit(*rows_for(model, 50))


@pytest.mark.parametrize("wrong", ["nonsense", -1, float("nan"), [0]])
def test_every_invalid_setting_is_refused_by_name(model, wrong):
    for name in model.get_params():
        with pytest.raises(ClearwellError, match=f"{name} must be"):
            clone(model).set_params(**{name: wrong}).fit(*rows_for(model, 20))


@pytest.mark.parametrize("kind", [WaveletNetwork, RecurrentNetwork])
def test_a_network_that_is_widened_after_its_fit_asks_for_another(kind):
    model = kind(epochs=2)
    X, y = rows_for(model, 20)
    with pytest.raises(ClearwellError, match="Fit it again"):
        model.fit(X, y).set_params(hidden=300).predict(X)
