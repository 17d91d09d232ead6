"""Fitting those sensors of a fleet that have changed."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from clearwell import jobs, progress
from clearwell.errors import ClearwellError
from clearwell.fleet.building import Built, Parcel, Product
from clearwell.fleet.plan import Order
from clearwell.fleet.shelf import Shelf


def run(
    orders: Sequence[Order], out: str | os.PathLike[str], scheduler: str | None = None
) -> tuple[list[Built], set[str]]:
    """Write NAME.cwm and NAME.html for each order, and index.html. Each is saved as soon as it is fitted.

    Returns how each sensor stands, and the names of those that were left as they were.
    """
    shelf = Shelf(Path(out))
    with jobs.connect(scheduler) as workers:
        shelf.prepare(orders)
        done = _unchanged(orders, shelf)
        unchanged, due = set(done), [order for order in orders if order.name not in done]
        try:
            for number, outcome in workers.run(lambda n: _job(due[n]), len(due), "Fitting sensors"):
                done[due[number].name] = _shelved(due[number], outcome, shelf)
        finally:
            shelf.write_index(orders, done)
    return [done[order.name] for order in orders], unchanged


def _unchanged(orders: Sequence[Order], shelf: Shelf) -> dict[str, Built]:
    found = {}
    with progress.stage("Looking for changes", len(orders)) as advance:
        for order in orders:
            if built := shelf.finished(order):
                found[order.name] = built
            advance(1)
    return found


def _job(order: Order) -> Callable[[], Product | jobs.Failure]:
    try:
        return Parcel.pack(order).build
    except ClearwellError as error:
        return partial(jobs.Failure, str(error))


def _shelved(order: Order, outcome: Product | jobs.Failure, shelf: Shelf) -> Built:
    if isinstance(outcome, jobs.Failure):
        return Built(order.name, "failed", outcome.reason, order.request.target)
    try:
        shelf.put(outcome)
    except ClearwellError as error:
        return _shelved(order, jobs.Failure(str(error)), shelf)
    return outcome.built
