import pytest
from device_memory import HostMemory, gpu_memory

import swage


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not swage.has_gpu():
        pytest.skip("no GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture
def memory(device, monkeypatch):
    """Memory on the device, which TensorRT's builders then take."""
    monkeypatch.setenv("SWAGE_DEVICE", device)
    if device == "cpu":
        yield HostMemory()
    else:
        with gpu_memory() as made:
            yield made


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    """Keeps the user's caches and choice of device out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("SWAGE_DEVICE", raising=False)
        yield
