import numpy as np
import pytest
from scipy.spatial.distance import cdist

from clearwell.kernels import rbf_kernel


@pytest.mark.parametrize("count", [1, 2, 3, 31, 32, 33, 130])
@pytest.mark.parametrize("gamma", [1e-9, 0.3, 50])
def test_distinctness_keeps_its_relative_precision_far_from_the_origin(count, gamma):
    X = np.random.default_rng(count).normal(1e6, size=(count, 5))
    D = rbf_kernel.distinctness(rbf_kernel.as_rows(X, rbf_kernel.middle(X), gamma))
    np.testing.assert_allclose(D[:, :count], -np.expm1(-gamma * cdist(X, X, "sqeuclidean")), rtol=3e-6)


@pytest.mark.parametrize("count", [0, 1, 5, 64, 65, 1500])
def test_weighted_sums_match_the_matrix_product(count):
    random = np.random.default_rng(count)
    rows, weights, queries = (
        random.normal(size=(count, 4)),
        random.normal(size=count),
        random.normal(size=(777, 4)),
    )
    expected = (1 - np.exp(-0.2 * cdist(queries, rows, "sqeuclidean"))) @ weights
    stretched = [rbf_kernel.as_rows(each, np.zeros(4), 0.2) for each in (rows, queries)]
    assert rbf_kernel.weighted_sums(stretched[0], weights.astype(np.float32), stretched[1]) == pytest.approx(
        expected, abs=3e-5
    )
