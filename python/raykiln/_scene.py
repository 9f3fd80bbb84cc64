"""Scenes: building, changing, saving and opening them."""

import os
from collections.abc import Callable, Iterable
from typing import Literal, Self, TypeAlias

import numpy as np

from . import _native
from ._arrays import Array
from ._errors import checked, choose
from ._geometry import (
    PLACEMENT,
    Instances,
    Mesh,
    MeshLike,
    affine,
    describe_meshes,
    integers,
    pack_instances,
    unpack_instances,
)
from ._inspect import BakedMesh, SceneInfo, Tree
from ._queries import PointQueries, RayQueries

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Quality: TypeAlias = Literal["fast", "default", "best"]
Compression: TypeAlias = Literal["cpu", "gpu"] | None

_ALLOW_UPDATE, _MINIMIZE_MEMORY = 1, 0x10
_QUALITIES: dict[object, int] = {"fast": 8, "default": 0, "best": 4}
_OPEN_TRUSTED, _OPEN_COPY = 1, 2
_FORMS: dict[object, int] = {None: 0, "cpu": 1, "gpu": 2}
_HIGHEST_LEVEL = 19


def _build_flags(quality: Quality, updatable: bool, minimize_memory: bool) -> int:
    flags = choose("quality", quality, _QUALITIES)
    return flags | (_ALLOW_UPDATE if updatable else 0) | (_MINIMIZE_MEMORY if minimize_memory else 0)


class Scene(RayQueries, PointQueries, Tree):
    """Meshes and their instances, baked for queries. Make one with `from_mesh`, `from_meshes` or `open`.

    Any number of threads may query a scene, even while another changes or closes it: each query sees it as
    it was when the query began. `copy.copy` gives a scene that shares the memory and changes separately.
    """

    def __init__(self, root: _native.Structure) -> None:
        if not isinstance(root, _native.Structure):
            raise TypeError("make a scene with Scene.from_mesh, Scene.from_meshes or raykiln.open")
        self._root = root

    @classmethod
    def from_mesh(
        cls,
        vertices: Array,
        faces: Array | None = None,
        *,
        quality: Quality = "default",
        updatable: bool = False,
        minimize_memory: bool = False,
    ) -> Self:
        """Bakes (n, 3) vertices and (m, 3) faces, as `Mesh` takes them. See `from_meshes` for the options."""
        mesh = Mesh(vertices, faces)
        return cls.from_meshes([mesh], quality=quality, updatable=updatable, minimize_memory=minimize_memory)

    @classmethod
    def from_meshes(
        cls,
        meshes: Iterable[MeshLike],
        instances: Instances | None = None,
        *,
        quality: Quality = "default",
        updatable: bool = False,
        minimize_memory: bool = False,
        reuse: "Scene | None" = None,
    ) -> Self:
        """Bakes meshes. The scene keeps no reference to their arrays.

        Args:
            meshes: Each a `Mesh`, a pair of vertices and faces, or an object with those attributes.
            instances: Where they stand. By default each is placed once, as it is.
            quality: "fast" builds soonest and "best" traces fastest. The hits are the same.
            updatable: Allows `refit`, and takes more memory. `move` does not need it.
            minimize_memory: Leaves out data that only speeds up GPUs.
            reuse: An earlier scene, whose unchanged meshes are copied in place of being built.
        """
        placements = None if instances is None else pack_instances(instances)
        flags = _build_flags(quality, updatable, minimize_memory)
        earlier = () if reuse is None else (_native.as_file(checked("reuse", reuse, Scene)._root),)
        return cls(_native.bake(describe_meshes(meshes), placements, flags, *earlier))

    @classmethod
    def from_baked(cls, meshes: Iterable[BakedMesh], instances: Instances | None = None) -> Self:
        """Joins `meshes` of other scenes, sharing their memory. By default each is placed once, as it is."""
        structures = tuple(checked("each of meshes", mesh, BakedMesh)._root for mesh in meshes)
        placed = Instances(np.arange(len(structures)), np.eye(4)) if instances is None else instances
        return cls(_native.place(structures, pack_instances(placed), 0))

    @classmethod
    def from_bytes(cls, data: bytes | bytearray | memoryview) -> Self:
        """Verifies and copies the bytes of a scene file."""
        return cls(_native.open_bytes(data))

    def to_bytes(self, *, compress: Compression = None, level: int = 0) -> bytes:
        """The bytes that `save` writes."""
        return _native.to_bytes(self._file(compress, level))

    def save(self, path: Path, *, compress: Compression = None, level: int = 0) -> None:
        """Writes a scene file, whole or not at all. Whoever has the old file open keeps the old scene.

        Args:
            path: By custom it ends in .rks.
            compress: "cpu" is the smallest form, and "gpu" the quickest to unpack. `open` takes both, but
                unpacks them into memory of its own, which processes do not share.
            level: For "cpu", from 1, the quickest to make, to 19. 0 is the default.
        """
        _native.save(self._file(compress, level), os.fsencode(path))

    def _file(self, compress: Compression, level: int) -> _native.Structure:
        form = choose("compress", compress, _FORMS)
        return _native.convert(
            _native.as_file(self._root), form, int(integers("level", level, 0, _HIGHEST_LEVEL))
        )

    def close(self) -> None:
        """Lets go of the memory and the file, once running queries end. Later calls raise ValueError."""
        self._root = None

    def move(self, transforms: Array, instances: Array | None = None) -> None:
        """Gives instances new (4, 4) or (3, 4) transforms. No mesh is copied or built again.

        Args:
            transforms: One for each instance that moves, or one for them all.
            instances: The index or indices of those that move. By default, all.
        """
        meshes, packed, flags = _native.parts_of(self._root)
        placements = np.frombuffer(bytearray(packed), PLACEMENT)
        count = len(placements)
        chosen = np.arange(count) if instances is None else integers("instances", instances, 0, count - 1)
        matrices = affine(transforms)
        try:
            placements["transform"][chosen.astype(np.intp)] = matrices
        except ValueError:
            raise ValueError(
                f"there are {matrices.size // 12} transforms, but {chosen.size} instances move"
            ) from None
        self._root = _native.place(meshes, placements.tobytes(), flags)

    def refit(self, vertices: Array | Mesh, faces: Array | None = None, *, mesh: int = 0) -> None:
        """Moves the vertices of one mesh, which is much quicker than building it again.

        The scene must be `updatable`, and the faces the same as before. Tracing slows as the shape strays
        from the one that was built. For a mesh of several geometries or of boxes, pass a `Mesh` alone.
        """
        meshes, placements, flags = _native.parts_of(self._root)
        index = int(integers("mesh", mesh, 0, len(meshes) - 1))
        source = vertices if isinstance(vertices, Mesh) else Mesh(vertices, faces)
        refitted = _native.refit(meshes[index], describe_meshes([source]))
        self._root = _native.place((*meshes[:index], refitted, *meshes[index + 1 :]), placements, flags)

    @property
    def instances(self) -> Instances:
        """A copy of the instances. Assign others, of any number, to place the same meshes anew."""
        return unpack_instances(_native.parts_of(self._root)[1])

    @instances.setter
    def instances(self, instances: Instances) -> None:
        meshes, _, flags = _native.parts_of(self._root)
        self._root = _native.place(meshes, pack_instances(instances), flags)

    @property
    def meshes(self) -> list[BakedMesh]:
        """The meshes, to inspect or decode."""
        return [BakedMesh(mesh) for mesh in _native.parts_of(self._root)[0]]

    def info(self) -> SceneInfo:
        """Counts what is in the scene."""
        return SceneInfo(**_native.describe_scene(_native.as_file(self._root)))

    def find_meshes(
        self,
        meshes: Iterable[MeshLike],
        *,
        quality: Quality = "default",
        updatable: bool = False,
        minimize_memory: bool = False,
    ) -> list[int | None]:
        """For each mesh, the index of one here that baking it now would give, or None if the scene is stale."""
        flags = _build_flags(quality, updatable, minimize_memory)
        matches = _native.find_stale(_native.as_file(self._root), describe_meshes(meshes), flags)
        return [index if index >= 0 else None for index in memoryview(matches).cast("i")]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __copy__(self) -> Self:
        twin = type(self).__new__(type(self))
        twin._root = self._root
        return twin

    def __reduce__(self) -> tuple[Callable[[bytes], Self], tuple[bytes]]:
        return type(self).from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        root = self._root
        if root is None:
            return "<raykiln.Scene, closed>"
        meshes, placements, _ = _native.parts_of(root)
        return f"<raykiln.Scene of {len(meshes)} meshes in {len(placements) // PLACEMENT.itemsize} instances>"


def open(path: Path, *, trusted: bool = False, copy: bool = False) -> Scene:
    """Maps a scene file and verifies it. Processes that open one file share its memory.

    Args:
        path: The file must not be rewritten in place while it is open. `Scene.save` never does that.
        trusted: Skips verification, so that opening takes no time. A damaged file may then crash the process.
        copy: Keeps a private copy, so that the file may change or go.
    """
    os.stat(path)  # for Python's own FileNotFoundError and its kin
    flags = (_OPEN_TRUSTED if trusted else 0) | (_OPEN_COPY if copy else 0)
    return Scene(_native.open_file(os.fsencode(path), flags))
