"""A small array library for the emulated GPU of tests/cuda, whose memory the host cannot touch."""

import ctypes
import os
import sys

import numpy as np

bool, uint8, int32, float32, float64 = np.bool_, np.uint8, np.int32, np.float32, np.float64

DRIVER = ctypes.CDLL(os.environ["RAYKILN_EMULATOR"])
DLPACK_CUDA, DEVICE_TYPE_AT = 2, 8

pointer_in = ctypes.pythonapi.PyCapsule_GetPointer
pointer_in.restype, pointer_in.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]


def call(function, *arguments):
    context = ctypes.c_void_p()
    assert (
        DRIVER.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == DRIVER.cuCtxPushCurrent_v2(context) == 0
    )
    assert function(*arguments) == 0
    assert DRIVER.cuCtxPopCurrent_v2(ctypes.byref(context)) == 0


def copy(destination, source):
    ends = (ctypes.c_void_p(array.ctypes.data) for array in (destination, source))
    call(DRIVER.cuMemcpyAsync, *ends, ctypes.c_size_t(source.nbytes), None)


class Array:
    """`layout` is a view of `block`. NumPy works out its strides, and never reads either."""

    device = 0

    def __init__(self, block, layout):
        self.block, self.layout, self.dtype = block, layout, layout.dtype

    def __getitem__(self, index):
        return Array(self.block, self.layout[index])

    def __ge__(self, other):
        return asarray(np.asarray(self) >= other)

    def view(self, dtype):
        return Array(self.block, self.layout.view(dtype))

    def __array__(self, dtype=None, **_):
        fetched = np.empty(self.block.shape, np.uint8)
        copy(fetched, self.block)
        start = self.layout.ctypes.data - self.block.ctypes.data
        return np.ndarray(self.layout.shape, self.dtype, fetched, start, self.layout.strides)

    def __array_namespace__(self):
        return sys.modules[__name__]

    def __dlpack_device__(self):
        return DLPACK_CUDA, 0

    def __dlpack__(self, stream):
        capsule = self.layout.__dlpack__()
        ctypes.c_int32.from_address(pointer_in(capsule, b"dltensor") + DEVICE_TYPE_AT).value = DLPACK_CUDA
        return capsule


def empty(shape, dtype, device=0):
    size, address = max(int(np.prod(shape)), 1) * np.dtype(dtype).itemsize, ctypes.c_void_p()
    call(DRIVER.cuMemAlloc_v2, ctypes.byref(address), ctypes.c_size_t(size))
    block = np.frombuffer((ctypes.c_char * size).from_address(address.value), np.uint8)
    return Array(block, np.ndarray(shape, dtype, block))


def asarray(values, device=0):
    array = empty(values.shape, values.dtype)
    copy(array.block, np.ascontiguousarray(values))
    return array
