"""What PyCUDA gives a program, through the driver. On the CPU, its memory is the host's."""

import contextlib
import ctypes
import functools
from ctypes import byref, c_size_t, c_void_p

import numpy as np


@functools.cache
def driver():
    library = ctypes.CDLL("libcuda.so.1")
    assert library.cuInit(0) == 0
    return library


def call(name, *arguments):
    status = getattr(driver(), name)(*arguments)
    assert status == 0, f"{name} returned {status}"


def create(name, *arguments):
    """For the calls that give a handle through their first argument."""
    handle = c_void_p()
    call(name, byref(handle), *arguments)
    return handle


class HostMemory:
    stream = 0

    def __init__(self):
        self.arrays = {}

    def upload(self, array):
        copy = np.append(np.frombuffer(np.asarray(array).tobytes(), np.uint8), np.uint8(0))
        self.arrays[copy.ctypes.data] = copy
        return copy.ctypes.data

    def allocate(self, size):
        return self.upload(np.full(size, 0xFF, np.uint8))

    def write(self, address, array):
        ctypes.memmove(address, array.tobytes(), array.nbytes)

    def download(self, address, shape, dtype=np.float32):
        result = np.empty(shape, dtype)
        ctypes.memmove(result.ctypes.data, address, result.nbytes)
        return result


class GpuMemory(HostMemory):
    """Its copies wait for all work of the current CUDA context."""

    def __init__(self):
        self.addresses = []
        self.stream = create("cuStreamCreate", 0).value

    def upload(self, array):
        array = np.asarray(array)
        self.addresses.append(create("cuMemAlloc_v2", c_size_t(array.nbytes + 1)))
        self.write(self.addresses[-1].value, array)
        return self.addresses[-1].value

    def write(self, address, array):
        call("cuCtxSynchronize")
        call("cuMemcpyHtoD_v2", c_void_p(address), array.tobytes(), c_size_t(array.nbytes))
        call("cuCtxSynchronize")

    def download(self, address, shape, dtype=np.float32):
        result = np.empty(shape, dtype)
        call("cuCtxSynchronize")
        to = c_void_p(result.ctypes.data)
        call("cuMemcpyDtoH_v2", to, c_void_p(address), c_size_t(result.nbytes))
        return result

    def capture(self, work):
        """Captures in the strictest mode. Gives a function that replays the graph."""
        stream, graph = c_void_p(self.stream), c_void_p()
        call("cuStreamBeginCapture_v2", stream, 0)
        try:
            assert work()
        finally:
            call("cuStreamEndCapture", stream, byref(graph))
        replay = create("cuGraphInstantiateWithFlags", graph, ctypes.c_ulonglong(0))
        return lambda: call("cuGraphLaunch", replay, stream)


@contextlib.contextmanager
def gpu_memory(own_context=False):
    if own_context:
        create("cuCtxCreate_v2", 0, 0)
    else:
        call("cuCtxPushCurrent_v2", create("cuDevicePrimaryCtxRetain", 0))
    memory = GpuMemory()
    try:
        yield memory
    finally:
        for address in memory.addresses:
            driver().cuMemFree_v2(address)
        create("cuCtxPopCurrent_v2")
