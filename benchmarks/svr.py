"""One SVR fit, beside the faster of scikit-learn and scikit-learn-intelex."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import sklearn.svm
import sklearnex.svm

from benchmarks.harness import Result, best_time
from benchmarks.plant_rows import plant_rows
from clearwell.models.svr import SVR

PEERS = {"scikit-learn": sklearn.svm.SVR, "scikit-learn-intelex": sklearnex.svm.SVR}


def run() -> Iterator[Result]:
    SVR().fit(*plant_rows(3000, 3))
    for rows in (24, 335, 1500, 6000):
        for columns in (6, 30):
            X, y = plant_rows(rows + 200, columns, seed=rows)
            X, y, later = X[:rows], y[:rows], X[rows:]
            settings = {"C": 2.0, "epsilon": 0.1, "gamma": 1 / columns}
            models = {name: kind(**settings) for name, kind in {"ours": SVR, **PEERS}.items()}
            repeats = max(2, 6000 // max(rows, 200))
            times = {name: best_time(partial(model.fit, X, y), repeats) for name, model in models.items()}
            peer = min(PEERS, key=times.__getitem__)
            apart = np.abs(models["ours"].predict(later) - models["scikit-learn"].predict(later)).max()
            note = f"predictions within {apart:.4f} sd of libsvm's"
            yield Result(f"SVR fit, {rows} × {columns}", times["ours"], peer, times[peer], note=note)
