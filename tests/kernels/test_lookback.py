import numpy as np

from clearwell.kernels.lookback import fade, look_back


def test_values_means_and_ages_worked_by_hand():
    past, means, ages = np.empty((3, 2)), np.empty((3, 1)), np.empty(3, np.int64)
    times, values = np.array([10, 11, 13, 20]), np.array([1.0, 2, 4, 8])
    look_back(times, values, np.array([9, 10, 15]), np.array([0, 3]), np.array([3]), past, means, ages)
    np.testing.assert_equal(past, [[np.nan, np.nan], [1, 1], [4, 2]])
    np.testing.assert_allclose(means[:, 0], [np.nan, 1, (3 * 4 + 1 * 2) / 4])
    assert ages.tolist() == [-1, 0, 2]


def test_a_fading_mean_starts_at_the_first_value_and_closes_a_share_of_each_gap():
    means = np.empty((3, 2))
    fade(np.array([8.0, 0.0, 0.0]), np.array([0.5, 0.75]), means)
    assert means.tolist() == [[8, 8], [4, 6], [2, 4.5]]
