"""The fitted members in a model file. They only save time: the history can always teach them again.

So their classes and features are free to change. They are used only if they are undamaged, are the members
that the model has today, and still predict some rows of the history as they did when they were stored.
What a scikit-learn estimator has learned is never stored, so it is fitted again as the file opens.
"""

from dataclasses import replace

import numpy as np

from clearwell.arrays import Floats
from clearwell.sensor.ensemble.base import predict_members
from clearwell.sensor.ensemble.estimator import EstimatorMember
from clearwell.sensor.ensemble.notebook import Notebook, Recent
from clearwell.sensor.ensemble.training import keep_ordinary, training_rows
from clearwell.sensor.features.view import AsOfView
from clearwell.sensor.online.refit import FittedEnsemble
from clearwell.sensor.storage.archive import Document, checksum
from clearwell.sensor.storage.objects import decode_object, encode_object

_PROBED_ROWS = 16
_PROBED_STRETCH = 400  # results: enough to hold every day of the week
_RECENT_RESULTS = 16  # that a member's own correction reads in the probe
_TOLERANCE = 1e-3  # of the target's standard deviation, since processors round differently


def store_ensemble(ensemble: FittedEnsemble, view: AsOfView) -> Document:
    content = {"ensemble": encode_object(ensemble), "probe": _probe(ensemble, view)}
    return {"content": content, "checksum": checksum(content)}


def restore_ensemble(stored: Document, names: list[str], view: AsOfView) -> FittedEnsemble | None:
    """The stored ensemble, if it can be trusted and its members have these `names`."""
    try:
        content = stored["content"]
        if stored["checksum"] != checksum(content):
            return None
        ensemble: FittedEnsemble = decode_object(content["ensemble"])
        if [member.name for member in ensemble.members] != names:
            return None
        if _is_foreign(ensemble):
            ensemble = _fit_again(ensemble, view)
        tolerance = _TOLERANCE * ensemble.training.std
        agrees = np.allclose(_probe(ensemble, view), content["probe"], rtol=0, atol=tolerance, equal_nan=True)
    except (ImportError, AttributeError, LookupError, TypeError, ValueError):  # they are of other classes
        return None
    return ensemble if agrees else None


def _is_foreign(ensemble: FittedEnsemble) -> bool:
    return any(
        isinstance(member, EstimatorMember) and getattr(member.learner, "is_foreign", False)
        for member in ensemble.members
    )


def _fit_again(ensemble: FittedEnsemble, view: AsOfView) -> FittedEnsemble:
    """Such an estimator is a lone model, and so the first member."""
    view = replace(view, dynamics=ensemble.tuning.dynamics)
    ordinary = keep_ordinary(training_rows(view, view.count(ensemble.cutoff)), view)
    model, *stand_in = ensemble.members
    return replace(ensemble, members=(model.refit(view.task, ordinary, tune=False), *stand_in))


def _probe(ensemble: FittedEnsemble, view: AsOfView) -> Floats:
    view, count = replace(view, dynamics=ensemble.tuning.dynamics), view.count(ensemble.cutoff)
    first = max(count - _PROBED_STRETCH, 0)
    probed = np.linspace(first, count - 1, _PROBED_ROWS).astype(int)
    (times, results), read = view.history[0].screened, slice(max(count - _RECENT_RESULTS, 0), count)
    seen = np.full(_PROBED_ROWS, count - read.start)
    recent = Recent(Notebook(view), times[read], results[read], np.zeros_like(seen), seen)
    return predict_members(ensemble.members, view.rows(view.result_times[probed]), recent)
