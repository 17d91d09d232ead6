import numpy as np
import pytest

from benchmarks.plant_rows import plant_rows
from clearwell.errors import ClearwellError
from clearwell.models.wavelet import PRINTED, WaveletNetwork
from tests.models import network_references as plain

X, Y = plant_rows(149, 5)
INPUTS, TARGET = plain.to_range(X, -1, 1), plain.to_range(Y, -1, 1)


def fitted(inputs=X, target=Y, **settings):
    return WaveletNetwork(random_state=0, **settings).fit(inputs, target)


def parameters(model):
    return np.concatenate(
        [model.input_weights_.ravel(), model.shifts_, model.dilations_, model.output_weights_]
    )


@pytest.mark.parametrize(("penalty", "frequency"), [(0, 1.75), (1, 2.25)])
def test_descent_follows_finite_differences_of_half_the_squared_errors(penalty, frequency):
    def half_sum(p):
        W_and_b, a, v = p[:54].reshape(6, 9), p[54:63], p[63:]
        errors = plain.wavelet(9, p, INPUTS, frequency) - TARGET
        return (errors @ errors + penalty * (np.sum((W_and_b / a) ** 2) + v @ v)) / 2

    p = parameters(fitted(epochs=1, learning_rate=1e-30))
    for _ in range(5):
        p = p - 0.001 * plain.finite_differences(half_sum, p)
    model = fitted(epochs=5, learning_rate=0.001, penalty=penalty, frequency=frequency, backtrack=False)
    np.testing.assert_allclose(parameters(model), p, atol=1e-6)
    assert model.history_[-1] == pytest.approx(2 * half_sum(p) / 149, rel=1e-5)
    expected = Y.min() + np.ptp(Y) * (plain.wavelet(9, p, INPUTS, frequency) + 1) / 2
    np.testing.assert_allclose(model.predict(X), expected, atol=1e-5)


def test_the_start_is_the_papers():
    model = fitted(epochs=1, learning_rate=1e-30)
    assert 0.4 < np.abs(model.input_weights_).max() <= 2.4 / 5
    assert np.abs(model.output_weights_).max() <= 2.4 / 5
    np.testing.assert_allclose(model.shifts_, 0, atol=1e-20)
    np.testing.assert_allclose(model.dilations_, 0.5)


def test_the_comparator_is_a_tanh_network_with_biases_on_the_same_descent():
    def half_sum(p):
        return (
            np.sum((np.tanh(INPUTS @ p[:45].reshape(5, 9) + p[45:54]) @ p[54:63] + p[63] - TARGET) ** 2) / 2
        )

    first = fitted(epochs=1, learning_rate=1e-30)
    p = np.concatenate([first.input_weights_.ravel(), np.zeros(9), first.output_weights_, [0]])
    for _ in range(5):
        p = p - 0.003 * plain.finite_differences(half_sum, p)
    np.testing.assert_allclose(fitted(epochs=5, activation="tanh", **PRINTED).weights_, p, atol=1e-6)


def test_the_literal_form_is_even_and_the_default_learns_a_slope():
    inputs = np.random.default_rng(0).uniform(-1, 1, (150, 5))
    inputs = np.concatenate([inputs, -inputs])
    target = inputs.sum(axis=1)
    literal = fitted(inputs, target, **PRINTED)
    np.testing.assert_allclose(literal.predict(inputs), literal.predict(-inputs), atol=1e-5)
    assert literal.score(inputs, target) <= 0
    assert fitted(inputs, target).score(inputs, target) > 0.97


def test_the_step_does_not_grow_with_the_number_of_rows():
    twice = fitted(np.tile(X, (2, 1)), np.tile(Y, 2), epochs=20, penalty=0)
    np.testing.assert_allclose(parameters(twice), parameters(fitted(epochs=20, penalty=0)), atol=1e-5)


def test_training_stops_when_the_loss_stops_falling():
    history = fitted(tol=1e-3, learning_rate=0.001).history_
    falls = -np.diff(history) / history[:-1]
    assert falls[-1] < 1e-3 <= falls[:-1].min()


@pytest.mark.parametrize("epochs", [4, 1000])  # before and after the loss overflows
def test_too_high_a_rate_diverges_as_printed_and_is_lowered_by_default(epochs):
    with pytest.raises(ClearwellError, match=r"diverged\. Lower learning_rate"):
        fitted(epochs=epochs, learning_rate=0.1, activation="tanh", **PRINTED)
    model = fitted(learning_rate=0.1, activation="tanh")
    assert (np.diff(model.history_) <= 0).all()
    assert model.score(X, Y) > 0.7
