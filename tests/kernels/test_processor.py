import os
import subprocess
import sys

import numpy as np
import pytest

from clearwell.kernels.processor import choose_width
from clearwell.kernels.simd import WIDTH


@pytest.mark.parametrize(
    ("machine", "features", "width"),
    [
        ("x86_64", "+avx,+avx2,+avx512f", 32),
        ("AMD64", "+avx,+avx2,-avx512f", 16),
        ("x86_64", "+sse2,-avx,-avx512f", 8),
        ("x86_64", "", 8),
        ("aarch64", "+neon", 16),
        ("ARM64", "", 16),
    ],
)
def test_eight_vectors_fit_the_registers(machine, features, width):
    assert choose_width(machine, features) == width


FIT = """
import sys
import numpy as np
from clearwell.kernels import processor
processor.find_width = lambda: int(sys.argv[1])
from clearwell.kernels.networks import engine, graph
from clearwell.learners.support_vectors import SVRLearner

random = np.random.default_rng(0)
x, y = random.normal(size=(77, 3)), random.normal(size=77)
g = graph.Graph(3)
g.layer(graph.Op.IDENTITY, 1, g.layer(graph.Op.TANH, 9, g.layer(graph.Op.SIGMOID, 7, g.inputs)))
weights, rows = random.normal(size=g.weight_count).astype(np.float32), engine.tiled(x, y)
gradient = np.zeros_like(weights)
engine.evaluate(g.network(77), weights, rows.tiles, rows.size, gradient, rows.tiles[:0])
print(*gradient, *SVRLearner(C=1, gamma=0.3).learn(x, y).predict(x))
"""


def test_another_processors_width_gives_the_same_numbers(tmp_path):
    def fit(width, **environment):
        command = [sys.executable, "-c", FIT, str(width)]
        return np.array(subprocess.check_output(command, env=os.environ | environment).split(), float)

    other = fit(16 if WIDTH == 32 else 32, NUMBA_CACHE_DIR=str(tmp_path))
    assert other == pytest.approx(fit(WIDTH), abs=2e-3)
