"""The one way to run independent jobs: on this machine's cores, or on an existing Dask cluster."""

from clearwell.jobs.machine import Machine
from clearwell.jobs.workers import Failure, Workers

__all__ = ["Failure", "Workers", "connect"]


def connect(scheduler: str | None = None) -> Workers:
    """The workers of the Dask `scheduler` at this address, or else this machine's. Use them in a `with`."""
    if scheduler is None:
        return Machine()
    from clearwell.jobs.cluster import Cluster

    return Cluster(scheduler)
