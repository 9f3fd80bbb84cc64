"""The array libraries that calls take their inputs from and give their results to.

A call belongs to the library of its first input that is on a GPU, or failing that of its first PyTorch
tensor, or else to NumPy. None of the others is imported unless the caller has done so.
"""

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = Any
"""An array of NumPy, PyTorch, CuPy or JAX. Inputs may also be numbers and nested lists."""

_REAL_KINDS = "fiub"
_INT32 = np.dtype(np.int32)
_NATIVE_TYPES = frozenset(np.dtype(name) for name in ("f4", "f8", "i4", "i8", "u1", "u4"))
_DLPACK_GPUS = (2, 13)
_DLPACK_LEGACY_STREAM = 1
_DLPACK_SAME_STREAM = -1


def _is_tensor(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def _is_on_gpu(value: Any) -> bool:
    return hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] in _DLPACK_GPUS


def host_array(name: str, value: Array) -> NDArray[Any]:
    """`value` as a NumPy array of real numbers, copied only if it is on a GPU or is no array."""
    if type(value) is np.ndarray and value.dtype.kind in _REAL_KINDS:
        return value
    if _is_tensor(value):
        value = value.detach().cpu()
    elif _is_on_gpu(value) and hasattr(value, "get"):
        value = value.get()
    try:
        array = np.asarray(value)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{name} is not an array of numbers: {error}") from None
    if array.dtype.kind not in _REAL_KINDS:
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    return array


class Library:
    """NumPy, and the interface that the extension asks of every library. The others add `empty`."""

    place: tuple[int, int, bool] | None = None
    """For a GPU: its ordinal, the stream to work on, and whether calls must wait for that stream."""

    def convert(self, name: str, value: Array) -> object:
        """An input as a NumPy array or a DLPack capsule."""
        array = host_array(name, value)
        if array.dtype in _NATIVE_TYPES and array.flags.aligned:
            return array
        if array.dtype.kind != "f":
            return array.astype(np.int64)
        return array.astype(np.float32 if array.itemsize <= 4 else np.float64)

    def export(self, name: str, array: Array) -> object:
        """The same for an output, which must never be copied."""
        if not isinstance(array, np.ndarray):
            raise TypeError(f"{name} must be a NumPy array, as the inputs are")
        return array


class _Torch(Library):
    def __init__(self, like: Array) -> None:
        self.torch = sys.modules["torch"]
        self.device = like.device
        if like.is_cuda:
            self.place = (self.device.index, self.torch.cuda.current_stream(self.device).cuda_stream, False)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        return self.torch.empty(shape, dtype=getattr(self.torch, dtype), device=self.device)

    def convert(self, name: str, value: Array) -> object:
        if not isinstance(value, self.torch.Tensor):
            if not _is_on_gpu(value):
                value = np.array(super().convert(name, value))
            value = self.torch.from_dlpack(value).to(self.device)
        elif not value.is_cuda:
            value = value.to(self.device)
        return self.torch.utils.dlpack.to_dlpack(value)

    def export(self, name: str, array: Array) -> object:
        if not isinstance(array, self.torch.Tensor):
            raise TypeError(f"{name} must be a PyTorch tensor, as the inputs are")
        return self.torch.utils.dlpack.to_dlpack(array)


class _CuPy(Library):
    def __init__(self, like: Array) -> None:
        self.cupy = sys.modules["cupy"]
        self.device = like.device
        self.place = (self.device.id, self.cupy.cuda.get_current_stream(self.device.id).ptr, False)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        with self.device:
            return self.cupy.empty(shape, dtype)

    def convert(self, name: str, value: Array) -> object:
        if not isinstance(value, self.cupy.ndarray):
            with self.device:
                on_gpu = _is_on_gpu(value)
                value = (
                    self.cupy.from_dlpack(value)
                    if on_gpu
                    else self.cupy.asarray(super().convert(name, value))
                )
        return self.export(name, value)

    def export(self, name: str, array: Array) -> object:
        if not isinstance(array, self.cupy.ndarray):
            raise TypeError(f"{name} must be a CuPy array, as the inputs are")
        return array.__dlpack__(stream=_DLPACK_SAME_STREAM)


class _ArrayApi(Library):
    """JAX, or any library that follows the array API standard, which has no notion of a current stream."""

    def __init__(self, like: Array) -> None:
        if not hasattr(like, "__array_namespace__"):
            raise TypeError(
                f"results cannot be made for a {type(like).__name__}: pass it through torch.from_dlpack"
            )
        self.namespace = like.__array_namespace__()
        self.device = like.device
        self.place = (like.__dlpack_device__()[1], 0, True)
        self.made: list[Array] = []

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        self.made.append(
            self.namespace.empty(shape, dtype=getattr(self.namespace, dtype), device=self.device)
        )
        return self.made[-1]

    def convert(self, name: str, value: Array) -> object:
        if not _is_on_gpu(value):
            value = self.namespace.asarray(super().convert(name, value), device=self.device)
        return value.__dlpack__(stream=_DLPACK_LEGACY_STREAM)

    def export(self, name: str, array: Array) -> object:
        if not any(array is own for own in self.made):
            raise TypeError(f"{name} cannot be used with these arrays, which may be immutable")
        return array.__dlpack__(stream=_DLPACK_LEGACY_STREAM)


NUMPY = Library()


def library_of(inputs: tuple[Array, ...]) -> Library:
    first_tensor = None
    for value in inputs:
        if _is_tensor(value):
            if value.is_cuda:
                return _Torch(value)
            first_tensor = value if first_tensor is None else first_tensor
        elif _is_on_gpu(value):
            is_cupy = "cupy" in sys.modules and isinstance(value, sys.modules["cupy"].ndarray)
            return _CuPy(value) if is_cupy else _ArrayApi(value)
    return NUMPY if first_tensor is None else _Torch(first_tensor)


def view_as_int32(array: Array) -> Array:
    is_tensor = type(array) is not np.ndarray and _is_tensor(array)
    return array.view(sys.modules["torch"].int32 if is_tensor else _INT32)
