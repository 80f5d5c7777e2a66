import pytest

from unseen import _core


@pytest.fixture(params=_core.kernels())
def kernel(request, monkeypatch):
    """Runs a test on each kernel that this processor has."""
    monkeypatch.setenv("UNSEEN_KERNEL", request.param)
