import pytest

from clearwell.jobs import machine


@pytest.fixture(autouse=True, scope="module")
def one_process():
    """Starting processes would take far longer than these small studies do."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(machine, "cpu_count", lambda: 1)
        yield
