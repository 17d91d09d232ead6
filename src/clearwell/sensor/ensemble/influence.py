"""How much a blend leans on each input."""

import numpy as np

from clearwell.arrays import Floats
from clearwell.sensor.ensemble.base import Member, predict_members
from clearwell.sensor.ensemble.notebook import Notebook, Recent
from clearwell.sensor.features.lags import LagFeatures
from clearwell.sensor.features.view import AsOfView

_PROBED_ROWS = 48
_MAX_PROBES = 2400  # rows in all, with each input exchanged in turn


def measure_influence(
    members: tuple[Member, ...], weights: Floats, known: LagFeatures, view: AsOfView
) -> Floats:
    """How far the latest predictions move, in RMS, when one input takes a random other row's values."""
    inputs = len(view.task.inputs)
    count = min(_PROBED_ROWS, _MAX_PROBES // (inputs + 1), len(known))
    probed = np.arange(len(known) - count, len(known))
    donors = np.random.default_rng(0).permutation(len(known))[:count]
    notebook = Notebook(view)
    swaps = np.eye(inputs + 1, inputs, -1, bool)  # of each row: a copy as it is, and one for each input
    blended = []
    for trials in known.split_trials(count * len(swaps)):
        row, swap = np.divmod(trials, len(swaps))
        rows = known[probed[row]].with_inputs_of(known[donors[row]], swaps[swap])
        starts, seen = np.full(len(rows), len(known) - count), view.count_known(known.times, rows.times)
        recent = Recent(notebook, known.times, known.target, starts, seen)
        blended.append(np.nan_to_num(predict_members(members, rows, recent)) @ weights)
    unswapped, swapped = np.split(np.concatenate(blended).reshape(count, -1), [1], axis=1)
    return np.asarray(np.sqrt(np.mean((swapped - unswapped) ** 2, axis=0)))
