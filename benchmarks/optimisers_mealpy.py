"""mealpy's side of the optimiser benchmark. It runs in mealpy's own environment, and prints JSON."""

import json
import time

import numpy as np
from mealpy import GA, PSO, WOA, FloatVar

RUNS = 3
METHODS = {
    "woa": lambda: WOA.OriginalWOA(500, 50),
    "pso": lambda: PSO.OriginalPSO(500, 50, c1=1.496, c2=1.496, w=0.7298),
    "ga": lambda: GA.BaseGA(500, 50, pc=0.6, pm=0.01),
}
PROBLEMS = {
    "sphere": (lambda x: x @ x, 100),
    "rastrigin": (lambda x: (x * x - 10 * np.cos(2 * np.pi * x) + 10).sum(), 5.12),
}


def measure(method: str, problem: str) -> tuple[float, float]:
    """The shortest time and the median result."""
    function, reach = PROBLEMS[problem]
    task = {"obj_func": function, "bounds": FloatVar([-reach] * 30, [reach] * 30), "log_to": None}
    times, values = [], []
    for seed in range(RUNS):
        start = time.perf_counter()
        values.append(METHODS[method]().solve(task, seed=seed).target.fitness)
        times.append(time.perf_counter() - start)
    return min(times), float(np.median(values))


if __name__ == "__main__":
    print(json.dumps({f"{m} {p}": measure(m, p) for m in METHODS for p in PROBLEMS}))
