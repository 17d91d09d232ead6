"""The peer of `bp.py`, for mealpy's own environment: reads a job as JSON, and prints [seconds, best RMSE]."""

import json
import sys
import time
import warnings
from contextlib import suppress

import numpy as np
from mealpy import WOA, IntegerVar
from sklearn.neural_network import MLPRegressor


class Spent(Exception):
    """mealpy's own budget would count the repeats that the memo answers."""


def main():
    warnings.simplefilter("ignore")
    job = json.load(sys.stdin)
    began = time.perf_counter()
    table = np.column_stack([job["X"], job["y"]])
    cut = round(0.8 * len(table))
    factor = np.ptp(table[:cut], axis=0) / 2
    table = (table - table[:cut].mean(axis=0)) / factor
    X, y, memo = table[:, :-1], table[:, -1], {}

    def fit(widths, end):
        # The same network, loss and limit on epochs as Clearwell's.
        network = MLPRegressor(
            hidden_layer_sizes=widths,
            activation="tanh",
            solver="lbfgs",
            alpha=job["penalty"],
            max_iter=job["epochs"],
            random_state=0,
        )
        return network.fit(X[:end], y[:end])

    def fitness(point):
        widths = tuple(int(width) for width in np.round(point).clip(1, 20))
        if widths not in memo:
            if len(memo) == job["evaluations"]:
                raise Spent
            memo[widths] = np.mean((fit(widths, cut).predict(X[cut:]) - y[cut:]) ** 2)
        return memo[widths]

    problem = {"obj_func": fitness, "bounds": IntegerVar([1, 1], [20, 20]), "minmax": "min", "log_to": None}
    with suppress(Spent):
        WOA.OriginalWOA(epoch=1000, pop_size=50).solve(problem, seed=0)
    best = min(memo, key=memo.get)
    fit(best, len(X))
    print(json.dumps([time.perf_counter() - began, np.sqrt(memo[best]) * factor[-1]]))


if __name__ == "__main__":
    main()
