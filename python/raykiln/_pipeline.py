"""Ray-tracing pipelines: shaders that are compiled once and dispatched on a CPU or a GPU."""

import os
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, Self, TypeAlias

from . import _native
from ._arrays import Library, library_of
from ._geometry import integers
from ._scene import Path, Scene

Argument: TypeAlias = Any
"""A `Scene` or an array, for a pointer; or for constants an int, a float, bytes, or a list or tuple of them."""

Record: TypeAlias = str | tuple[Any, ...]
"""A shader's or hit group's name, or a tuple of that and its local arguments."""

_POINTER_SIZE, _CONSTANT_SIZE, _RECORD_ALIGNMENT = 8, 4, 32


@dataclass(frozen=True)
class Export:
    """A shader or hit group of a pipeline."""

    name: str
    kind: str
    """Such as "ray generation" or "miss"."""
    identifier: bytes = field(repr=False)
    local_arguments_size: int


def _flatten(arguments: Iterable[Argument]) -> Iterator[Argument]:
    for argument in arguments:
        if isinstance(argument, list | tuple):
            yield from _flatten(argument)
        else:
            yield argument


def _round_up(size: int, alignment: int) -> int:
    return size + -size % alignment


class _Packer:
    """Lays arguments out as the members of a C struct, and keeps alive what their pointers lead to."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.held: list[object] = []

    def pack(self, name: str, arguments: Iterable[Argument]) -> tuple[bytes, str]:
        """The bytes, and a "p" for each pointer and a "c" for each constant."""
        packed, kinds = b"", ""
        for argument in _flatten(arguments):
            if isinstance(argument, Real | bytes):
                constants = self._constants(name, argument)
                packed, kinds = packed + constants, kinds + "c" * (len(constants) // _CONSTANT_SIZE)
            else:
                packed = packed.ljust(_round_up(len(packed), _POINTER_SIZE), b"\0")
                packed, kinds = packed + struct.pack("P", self._address(name, argument)), kinds + "p"
        return packed, kinds

    @staticmethod
    def _constants(name: str, value: Any) -> bytes:
        if isinstance(value, bytes):
            return value.ljust(_round_up(len(value), _CONSTANT_SIZE), b"\0")
        if isinstance(value, Integral):
            return struct.pack("I", int(integers(name, int(value), -(2**31), 2**32 - 1)) % 2**32)
        return struct.pack("f", value)

    def _address(self, name: str, argument: Argument) -> int:
        if argument is None:
            return 0
        target = argument._root if isinstance(argument, Scene) else argument
        self.held.append(target)
        if isinstance(argument, Scene):
            return _native.address_of_root(self.library, target)
        return _native.address_of_array(self.library, f"an array among {name}", target)


class Pipeline:
    """A compiled pipeline (.rkp). It is native code: use only one that you would trust as a library.

    The code is loaded by the first dispatch on each device. Until then any bytes are safe to inspect.

    Attributes:
        root_signature: The global arguments that it takes, such as "pointer, constants(3)".
        exports: Its shaders and hit groups, by name.
    """

    def __init__(self, data: bytes) -> None:
        self._data = bytes(data)
        self._loaded: dict[tuple[str, int], object] = {}
        self.root_signature, exports = _native.inspect_pipeline(self._data)
        self.exports = {export[0]: Export(*export) for export in exports}

    @classmethod
    def load(cls, path: Path) -> Self:
        """Reads a file from `raykiln pipeline compile`. No compiler is needed."""
        with open(path, "rb") as file:
            return cls(file.read())

    @classmethod
    def compile(cls, *sources: Path, cuda_architecture: int | None = None) -> Self:
        """Compiles files of shaders with `cc`, and given a GPU architecture, such as 90, with NVRTC too."""
        return cls(_native.compile_pipeline(tuple(map(os.fsencode, sources)), cuda_architecture or 0))

    def to_bytes(self) -> bytes:
        """The content of its file, which the constructor takes."""
        return self._data

    def dispatch(
        self,
        size: int | Sequence[int],
        arguments: Sequence[Argument] = (),
        *,
        ray_generation: Record | None = None,
        miss: Sequence[Record] | None = None,
        hit_groups: Sequence[Record] | None = None,
        callables: Sequence[Record] | None = None,
    ) -> None:
        """Runs the ray generation shader for each index, and returns when all have ended.

        It runs on a GPU if the arrays are there. Shaders read and write arrays in place, unchecked, so each
        must be contiguous and have the size and type that they expect.

        Args:
            size: The width, or up to three of width, height and depth.
            arguments: The global ones, in the order of `root_signature`. A `Scene`, an array or None is a
                pointer. An int is 32 bits and a float is a float32, so write 1.0 where a shader takes a float.
            ray_generation: A shader's name, or a tuple of its name and local arguments. By default, the first.
            miss: A table of such records. By default, all of the miss shaders in the order of their declaration.
            hit_groups: Likewise.
            callables: Likewise.
        """
        extents = integers("size", size, 0, 2**32 - 1).ravel().tolist()
        if not 1 <= len(extents) <= 3:
            raise ValueError(f"size has {len(extents)} numbers; it must have 1, 2 or 3")
        tables = {
            "ray_generation": self._named("ray generation")[:1]
            if ray_generation is None
            else [ray_generation],
            "miss": self._named("miss") if miss is None else miss,
            "hit_groups": self._named("group") if hit_groups is None else hit_groups,
            "callables": self._named("callable") if callables is None else callables,
        }
        packer = _Packer(library_of(tuple(_flatten([arguments, *tables.values()]))))
        packed_tables = tuple(self._table(packer, name, records) for name, records in tables.items())
        packed = self._global_arguments(packer, arguments)
        _native.dispatch(
            packer.library, self._code(packer.library), (*extents, 1, 1)[:3], packed_tables, packed
        )

    def _named(self, kind: str) -> list[str]:
        return [export.name for export in self.exports.values() if export.kind.endswith(kind)]

    def _global_arguments(self, packer: _Packer, arguments: Sequence[Argument]) -> bytes:
        packed, kinds = packer.pack("arguments", arguments)
        wanted = re.findall(r"pointer|\d+", self.root_signature)
        if kinds != "".join("p" if entry == "pointer" else "c" * int(entry) for entry in wanted):
            given = ", ".join(
                "pointer" if run == "p" else f"constants({len(run)})" for run in re.findall("p|c+", kinds)
            )
            raise ValueError(f'arguments are "{given}", but the pipeline takes "{self.root_signature}"')
        return packed

    def _table(self, packer: _Packer, table: str, records: Sequence[Record]) -> tuple[bytes, int]:
        """The records and their stride."""
        packed = []
        for index, record in enumerate([records] if isinstance(records, str) else records):
            name, *arguments = [record] if isinstance(record, str) else record
            export = self.exports.get(name)
            if export is None or not any(export.identifier):
                usable = [each.name for each in self.exports.values() if any(each.identifier)]
                raise ValueError(f"{table}[{index}] is {name!r}, but records must name one of {usable}")
            local, _ = packer.pack(table, arguments)
            if _round_up(len(local), _POINTER_SIZE) != _round_up(export.local_arguments_size, _POINTER_SIZE):
                raise ValueError(
                    f"{table}[{index}] has {len(local)} bytes of arguments, but {name} takes {export.local_arguments_size}"
                )
            packed.append(export.identifier + local)
        stride = _round_up(max(map(len, packed), default=0), _RECORD_ALIGNMENT)
        return b"".join(record.ljust(stride, b"\0") for record in packed), stride

    def _code(self, library: Library) -> object:
        key = ("cpu", _native.get_threads()) if library.place is None else ("cuda", library.place[0])
        if key not in self._loaded:
            self._loaded[key] = _native.load_pipeline(library, self._data, self.root_signature)
        return self._loaded[key]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._data,)
