"""The library's statuses as exceptions."""

from collections.abc import Mapping
from typing import TypeVar

_Value = TypeVar("_Value")


class Error(Exception):
    """A failure that the C library reports. `status` is its name, such as "BAD_INDEX"."""

    status: str


class InputError(Error, ValueError):
    """An argument, or the content of a file, is wrong."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class DeviceError(Error, RuntimeError):
    """A GPU failed, or the machine cannot do what was asked."""


def from_status(status: str, message: str) -> Exception:
    if status == "OUT_OF_MEMORY":
        return MemoryError(message)
    kinds = {"IO_ERROR": FileError, "DEVICE_ERROR": DeviceError, "UNSUPPORTED": DeviceError}
    error = kinds.get(status, InputError)(message)
    error.status = status
    return error


def choose(argument: str, key: object, choices: Mapping[object, _Value]) -> _Value:
    """Looks up an argument that names one of a few choices."""
    try:
        return choices[key]
    except (KeyError, TypeError):
        raise ValueError(f"{argument} is {key!r}; it must be one of {list(choices)}") from None


def checked(argument: str, value: object, kind: type[_Value]) -> _Value:
    """An argument that must be of one class."""
    if not isinstance(value, kind):
        raise TypeError(f"{argument} must be of type {kind.__name__}, not {type(value).__name__}")
    return value
