import threading
from contextlib import suppress

import numba
import numpy as np
import pytest

from clearwell.kernels.networks import team as teams
from clearwell.kernels.networks.engine import empty_batch, evaluate, tiled
from clearwell.kernels.networks.graph import Graph, Op
from clearwell.kernels.networks.team import backpropagate, backpropagate_batch, form_team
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


def form(rows=ROWS, *table):
    return form_team(GRAPH.network(rows.size), GRAPH.weight_count, rows, *table)


def find_gradient(team):
    gradient = np.empty_like(WEIGHTS)
    return [backpropagate(team, WEIGHTS, gradient), *gradient]


def evaluate_whole(rows):
    gradient = np.empty_like(WEIGHTS)
    error = evaluate(GRAPH.network(rows.size), WEIGHTS, rows.tiles, rows.size, gradient, rows.tiles[:0])
    return pytest.approx([error, *gradient], rel=1e-4, abs=1e-6)


def count_members(rows=ROWS):
    with form(rows) as team:
        return len(team.errors)


def test_the_shares_add_up_to_the_gradient_of_all_the_rows():
    with form() as team:
        assert find_gradient(team) == evaluate_whole(ROWS)


@pytest.mark.parametrize(("start", "size"), [(0, 2000), (2000, 1001), (2968, 33), (3000, 1)])
def test_the_shares_of_a_batch_hold_just_its_rows(start, size):
    table, gradient = np.column_stack([X, Y]).astype(np.float32), np.empty_like(WEIGHTS)
    with form(empty_batch(table, 2000), table) as team:
        team.order[:] = team.order[::-1]
        error = backpropagate_batch(team, WEIGHTS, start, size, gradient)
    batch = team.order[start : start + size]
    assert [error, *gradient] == evaluate_whole(tiled(X[batch], Y[batch]))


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
