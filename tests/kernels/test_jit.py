import shutil
import subprocess
import sys

import numba

from clearwell.kernels import jit
from clearwell.kernels.jit import kernel


def double(value):
    return 2 * value


def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])
    assert kernel(double)(21) == 42


def test_a_change_in_one_file_reaches_the_cached_kernels_of_another(tmp_path):
    shutil.copy(jit.__file__, tmp_path)
    (tmp_path / "user.py").write_text(
        "from jit import kernel\nfrom size import N\n@kernel\ndef n(): return N"
    )
    for size in b"16", b"8":
        (tmp_path / "size.py").write_bytes(b"N = " + size)
        command = [sys.executable, "-B", "-c", "import user; print(user.n())"]
        assert subprocess.check_output(command, cwd=tmp_path).strip() == size
