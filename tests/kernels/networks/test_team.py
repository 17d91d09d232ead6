import threading
from contextlib import suppress

import numba
import numpy as np
import pytest

from clearwell.kernels.networks import team as teams
from clearwell.kernels.networks.engine import evaluate, tiled
from clearwell.kernels.networks.graph import Graph, Op
from clearwell.kernels.networks.team import backpropagate, form_team
from clearwell.kernels.threads import one_thread, parallel_map
from clearwell.models import BPNetwork, RecurrentNetwork, WaveletNetwork

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(3001, 30)), RANDOM.normal(size=3001)
GRAPH = Graph(30)
GRAPH.layer(Op.IDENTITY, 1, GRAPH.layer(Op.TANH, 40, GRAPH.inputs))
WEIGHTS = RANDOM.normal(0, 0.2, GRAPH.weight_count).astype(np.float32)
ROWS = tiled(X, Y)


@pytest.fixture(autouse=True)
def four_threads(monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 4)


def form(rows=ROWS):
    return form_team(GRAPH.network(rows.size), GRAPH.weight_count, rows)


def find_gradient(team, size=ROWS.size):
    gradient = np.empty_like(WEIGHTS)
    return [backpropagate(team, WEIGHTS, size, gradient), *gradient]


def count_members(rows=ROWS):
    with form(rows) as team:
        return len(team.errors)


@pytest.mark.parametrize("size", [3001, 1000, 33, 1])
def test_the_shares_add_up_to_the_gradient_of_all_the_rows(size):
    rows, gradient = tiled(X[:size], Y[:size]), np.empty_like(WEIGHTS)
    error = evaluate(GRAPH.network(size), WEIGHTS, rows.tiles, size, gradient, rows.tiles[:0])
    with form(tiled(X, Y)) as team:
        team.tiles[: len(rows.tiles)] = rows.tiles
        assert find_gradient(team, size) == pytest.approx([error, *gradient], rel=1e-4, abs=1e-6)


def test_the_leader_does_the_share_of_a_helper_that_never_comes_back():
    with one_thread(), form() as team:
        expected = find_gradient(team)
        team.gradients[:] = np.nan
        team.signals[teams._CLAIMED] += 1
        assert find_gradient(team) == expected


def test_only_large_work_that_is_not_already_spread_gets_helpers():
    assert count_members() == 4
    assert count_members(tiled(X[:400], Y[:400])) == 1
    assert parallel_map(count_members, [ROWS, ROWS]) == [1, 1]


def test_helpers_leave_when_training_is_interrupted():
    before = set(threading.enumerate())
    with suppress(KeyboardInterrupt), form():
        helpers = set(threading.enumerate()) - before
        raise KeyboardInterrupt
    assert [helper.is_alive() for helper in helpers] == [False] * 3


@pytest.mark.filterwarnings("ignore::clearwell.errors.ClearwellWarning")
@pytest.mark.parametrize(
    ("model", "rows"),
    [
        (BPNetwork(40, 20, random_state=0), X),
        (WaveletNetwork(40, 20, random_state=0), X),
        (RecurrentNetwork("qwlstm", 20, 2, 200, random_state=0), X.reshape(-1, 10, 3)),
    ],
)
def test_training_gives_the_same_weights_on_any_number_of_threads(model, rows):
    with one_thread():
        alone = model.fit(rows, Y).weights_
    np.testing.assert_array_equal(model.fit(rows, Y).weights_, alone)
