import numba

from clearwell.kernels.jit import kernel


def double(value):
    return 2 * value


def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])
    assert kernel(double)(21) == 42
