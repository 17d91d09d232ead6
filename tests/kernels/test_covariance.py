import numpy as np

from clearwell.kernels.covariance import add_by_lag, add_radial, sum_by_lag


def test_the_radial_term_is_an_exponential_to_the_last_digits():
    exponents = np.linspace(-150, 10, 3 * 101).reshape(3, 101)
    radial, matrix = exponents.copy(), np.ones((3, 101))
    add_radial(radial, np.full(3, 2.0), np.full(101, -2.0), matrix)
    np.testing.assert_allclose(radial, np.exp(exponents), rtol=1e-13)
    np.testing.assert_allclose(matrix, 1 + radial)


def test_the_longest_lag_stands_for_all_longer_ones():
    times, matrix, sums = np.array([0, 1, 9]), np.zeros((3, 3)), np.zeros(3)
    add_by_lag(times, times, np.array([5.0, 3, 1]), matrix)
    assert matrix.tolist() == [[5, 3, 1], [3, 5, 1], [1, 1, 5]]
    sum_by_lag(times, matrix, sums)
    assert sums.tolist() == [15, 6, 4]
