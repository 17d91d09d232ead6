"""One gradient, worked out by several threads.

The rows are cut into *shares*, by the size of the work alone, and the shares' gradients are added in order.
So the result is the same whoever works on which. The thread that trains is the *leader*. For each gradient
it posts a numbered *ticket* per share, and then claims tickets as its helpers do.

A gradient takes less time than waking a thread, so a thread that waits spins, but not for long. A helper with
nothing to do takes a nap. A leader whose helper has lost its core does that share again itself. Each member
writes only to memory of its own, so a result that comes too late does no harm.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import NamedTuple

import numpy as np

from clearwell.arrays import Floats, Floats32, Ints
from clearwell.kernels.atomics import observe, pause, publish, replace_if
from clearwell.kernels.jit import kernel
from clearwell.kernels.networks.engine import TiledRows, evaluate, gather
from clearwell.kernels.networks.graph import Network, copy_network
from clearwell.kernels.simd import WIDTH, inlined, item, put, vectors_for, zeros
from clearwell.kernels.threads import thread_count

# Work is counted as weights × steps × rows.
_LEAST_SHARE = 400_000  # about 25 µs: handing over less would cost as much as it saves
_WORK_PER_PAUSE = 64  # so that a thread spins for a few times as long as a share takes
_MAX_SHARES = 8
_NAP = 0.005  # seconds
_NO_TABLE = np.empty((0, 0), np.float32)

# Places in `signals`. From FINISHED on, each share has its last ticket × members + the member that did it.
_POSTED, _CLAIMED, _START, _SIZE, _DISMISSED, _FINISHED = range(6)


class Team(NamedTuple):
    """As one member sees it. The leader is member 0."""

    member: int
    network: Network  # the member's own
    tiles: Floats32  # all the rows, or with a table, the member's own room for a batch
    size: int  # how many rows they hold
    table: Floats32
    order: Ints  # in which the table's rows are taken
    weights: Floats32  # of the gradient in hand
    signals: Ints
    errors: Floats  # (members, shares)
    gradients: Floats32  # (members, shares, weights)
    patience: int  # the most pauses in one wait


def form_team(
    network: Network, weight_count: int, rows: TiledRows, table: Floats32 = _NO_TABLE
) -> AbstractContextManager[Team]:
    """A team for gradients over `rows`, or over batches of a `table` for which `rows` is the room.

    It has helpers if the work is worth sharing and there are cores.
    """
    work, shares = weight_count * network.steps * rows.size, 1
    while 2 * shares <= min(work // _LEAST_SHARE, len(rows.tiles), _MAX_SHARES):
        shares *= 2
    members, length = min(thread_count(), shares), vectors_for(weight_count)
    team = Team(
        member=0,
        network=network,
        tiles=rows.tiles,
        size=rows.size,
        table=table,
        order=np.arange(len(table)),
        weights=np.zeros(weight_count, np.float32),
        signals=np.array([0] * _FINISHED + [-1] * shares, np.int64),
        errors=np.zeros((members, shares)),
        gradients=zeros(members, shares, length).reshape(members, shares, -1),
        patience=work // shares // _WORK_PER_PAUSE,
    )
    return _with_helpers(team) if members > 1 else nullcontext(team)


@contextmanager
def _with_helpers(team: Team) -> Iterator[Team]:
    over, helpers = threading.Event(), []

    def help_out(own: Team) -> None:
        while not over.is_set():
            _assist(own)
            over.wait(_NAP)

    try:
        for member in range(1, len(team.errors)):
            tiles = zeros(*team.tiles.shape[:2]) if len(team.table) else team.tiles
            own = team._replace(member=member, network=copy_network(team.network), tiles=tiles)
            helper = threading.Thread(target=help_out, args=(own,), name="clearwell-helper")
            helper.start()
            helpers.append(helper)
        yield team
    finally:
        team.signals[_DISMISSED] = 1
        over.set()
        for helper in helpers:
            helper.join()


@inlined
def backpropagate(team: Team, weights: Floats32, gradient: Floats32) -> float:
    """The mean squared error of all the rows. Its derivatives by `weights` go to `gradient`."""
    if team.errors.size > 1:
        return _lead(team, weights, 0, team.size, gradient)
    return evaluate(team.network, weights, team.tiles, team.size, gradient, team.tiles[:0])


@inlined
def backpropagate_batch(team: Team, weights: Floats32, start: int, size: int, gradient: Floats32) -> float:
    """Likewise, of the `size` rows of the table that the team's order lists from `start` on."""
    if team.errors.size > 1:
        return _lead(team, weights, start, size, gradient)
    gather(team.table, team.order, start, size, team.tiles)
    return evaluate(team.network, weights, team.tiles, size, gradient, team.tiles[:0])


@kernel
def _lead(team: Team, weights: Floats32, start: int, size: int, gradient: Floats32) -> float:
    _, shares, length = team.gradients.shape
    for index in range(len(team.weights)):
        put(team.weights, index, item(weights, index))
    first_ticket = item(team.signals, _POSTED)
    publish(team.signals, _START, start)
    publish(team.signals, _SIZE, size)
    publish(team.signals, _POSTED, first_ticket + shares)
    _claim_tickets(team)

    error = 0.0
    for index in range(len(gradient)):
        put(gradient, index, 0.0)
    for share in range(shares):
        first, end = _find_rows(share, shares, size)
        if first < end:
            result = _wait_for(team, first_ticket + share) * shares + share
            part = np.float32((end - first) / size)
            error += (end - first) * item(team.errors, result)
            for index in range(len(team.weights)):
                put(
                    gradient,
                    index,
                    item(gradient, index) + part * item(team.gradients, result * length + index),
                )
    return error / size


@kernel
def _assist(team: Team) -> None:
    """Work until no ticket has come for a while."""
    idle = 0
    while idle < team.patience and not observe(team.signals, _DISMISSED):
        idle = 0 if _claim_tickets(team) else idle + 1
        pause()


@inlined
def _claim_tickets(team: Team) -> bool:
    """Work until every ticket that is posted is claimed. False if this member got none."""
    worked = False
    while True:
        ticket = observe(team.signals, _CLAIMED)
        if ticket >= observe(team.signals, _POSTED):
            return worked
        if replace_if(team.signals, _CLAIMED, ticket, ticket + 1):
            _work_on(team, ticket)
            worked = True


@inlined
def _wait_for(team: Team, ticket: int) -> int:
    """The member that holds the ticket's result."""
    members, shares = team.errors.shape
    for _ in range(team.patience):
        finished, member = divmod(observe(team.signals, _FINISHED + ticket % shares), members)
        if finished == ticket:
            return int(member)
        pause()
    _work_on(team, ticket)
    return team.member


@inlined
def _work_on(team: Team, ticket: int) -> None:
    members, shares = team.errors.shape
    share = ticket % shares
    first, end = _find_rows(share, shares, observe(team.signals, _SIZE))
    tiles, gradient = team.tiles[first // WIDTH :], team.gradients[team.member, share]
    if len(team.table):
        gather(team.table, team.order, observe(team.signals, _START) + first, end - first, tiles)
    error = evaluate(team.network, team.weights, tiles, end - first, gradient, tiles[:0])
    put(team.errors, team.member * shares + share, error)
    publish(team.signals, _FINISHED + share, ticket * members + team.member)


@inlined
def _find_rows(share: int, shares: int, size: int) -> tuple[int, int]:
    """A share's first row and its end. Shares are of whole tiles, so a short batch leaves some empty."""
    tiles = (size + WIDTH - 1) // WIDTH
    first, end = -(-tiles * share // shares), -(-tiles * (share + 1) // shares)
    return min(first * WIDTH, size), min(end * WIDTH, size)
