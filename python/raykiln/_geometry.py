"""What scenes are built from: meshes, and the instances that place them."""

import enum
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, host_array
from ._errors import checked

PLACEMENT = np.dtype(
    [
        ("transform", "f8", (3, 4)),
        ("mesh", "i4"),
        ("id", "u4"),
        ("hit_group", "u4"),
        ("mask", "u4"),
        ("flags", "u4"),
    ],
    align=True,
)
"""rk_placement."""

_MASK_IS_GIVEN = 0x100


def _rows(name: str, array: NDArray[Any], row: tuple[int, ...]) -> NDArray[Any]:
    if array.shape == (0,):
        return array.reshape(0, *row)
    if array.shape[1:] != row:
        raise ValueError(
            f"{name} has shape {array.shape}, but it must have shape (n, {str(row)[1:-1].rstrip(',')})"
        )
    return array


def integers(name: str, value: Array, least: int, most: int) -> NDArray[Any]:
    array = host_array(name, value)
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"{name} must hold integers, not {array.dtype}")
    if array.size and (array.min() < least or array.max() > most):
        place = np.argwhere(np.atleast_1d((array < least) | (array > most)))[0].tolist()
        raise ValueError(
            f"{name}{place} is {np.atleast_1d(array)[tuple(place)]}; it must be from {least} to {most}"
        )
    return array


def _contiguous(array: NDArray[Any], dtype: type) -> NDArray[Any]:
    return np.require(array, dtype, ["C", "A", "E"])


def affine(transforms: Array) -> NDArray[Any]:
    """The first three rows of (..., 4, 4) or (..., 3, 4) matrices."""
    array = host_array("transforms", transforms)
    if array.shape[-2:] not in ((3, 4), (4, 4)):
        raise ValueError(
            f"transforms has shape {array.shape}, but it must have shape (..., 3, 4) or (..., 4, 4)"
        )
    if array.shape[-2] == 4 and (np.abs(array[..., 3, :] - (0, 0, 0, 1)) > 1e-4).any():
        raise ValueError("transforms must end in the row (0, 0, 0, 1): the translation is the last column")
    return array[..., :3, :]


class Geometry(NamedTuple):
    """One part of a mesh: (n, 3) vertices and (m, 3) faces, or (n, 2, 3) corners of boxes."""

    vertices: NDArray[Any]
    faces: NDArray[np.uint32] | None
    opaque: bool
    is_boxes: bool


class Mesh:
    """Geometry that is built once and may be placed many times. It refers to its arrays where it can.

    Args:
        vertices: (n, 3). In float64 they keep their precision far from the origin. A face with NaN in a
            vertex's x keeps its index and is never hit.
        faces: (m, 3) integers. Without them, each three vertices are a face, and may have shape (m, 3, 3).
        name: Kept in the scene's file.
        opaque: What the opacity flags of rays see, and whether a pipeline's any-hit shaders are skipped.
    """

    def __init__(
        self, vertices: Array, faces: Array | None = None, *, name: str = "", opaque: bool = True
    ) -> None:
        points = host_array("vertices", vertices)
        if faces is None and points.shape[1:] == (3, 3):
            points = points.reshape(-1, 3)
        narrow = points.dtype.kind == "f" and points.itemsize <= 4
        points = _contiguous(_rows("vertices", points, (3,)), np.float32 if narrow else np.float64)
        if faces is None and len(points) % 3:
            raise ValueError(f"without faces, vertices must come in threes, but there are {len(points)}")
        if faces is not None:
            faces = integers("faces", _rows("faces", host_array("faces", faces), (3,)), 0, len(points) - 1)
            faces = _contiguous(faces.view(np.uint32) if faces.dtype == np.int32 else faces, np.uint32)
        self.name = name
        self.geometries: tuple[Geometry, ...] = (Geometry(points, faces, opaque, False),)

    @classmethod
    def _of(cls, geometries: Iterable[Geometry], name: str) -> "Mesh":
        mesh = cls.__new__(cls)
        mesh.name = name
        mesh.geometries = tuple(geometries)
        return mesh

    @classmethod
    def from_boxes(cls, corners: Array, *, name: str = "", opaque: bool = True) -> "Mesh":
        """Procedural boxes from (n, 2, 3) lower and upper corners. Only pipelines and overlaps see them.

        They are rounded outwards to float32, so give those far from the origin their place by an instance.
        """
        given = _rows("corners", host_array("corners", corners), (2, 3))
        boxes = given.astype(np.float32, order="C")
        outwards = np.array([[-np.inf], [np.inf]], np.float32)
        np.nextafter(boxes, outwards, out=boxes, where=np.where(outwards < 0, boxes > given, boxes < given))
        return cls._of([Geometry(boxes, None, opaque, True)], name)

    @classmethod
    def join(cls, parts: Iterable["MeshLike"], *, name: str = "") -> "Mesh":
        """One mesh with the geometries of several, in order. A hit's `geometry` tells them apart."""
        return cls._of((geometry for part in parts for geometry in as_mesh(part).geometries), name)


MeshLike: TypeAlias = Any
"""A `Mesh`, a pair of vertices and faces, or an object with those attributes, such as trimesh's."""


def as_mesh(mesh: MeshLike) -> Mesh:
    if isinstance(mesh, Mesh):
        return mesh
    if hasattr(mesh, "vertices") and hasattr(mesh, "faces"):
        return Mesh(mesh.vertices, mesh.faces)
    if isinstance(mesh, tuple | list) and len(mesh) == 2:
        return Mesh(*mesh)
    raise TypeError(
        f"a mesh must be a Mesh, a pair of vertices and faces, or have those; not {type(mesh).__name__}"
    )


def describe_meshes(meshes: Iterable[MeshLike]) -> tuple[tuple[str, tuple[Geometry, ...]], ...]:
    """As the extension takes them."""
    described = []
    for index, given in enumerate(meshes):
        try:
            mesh = as_mesh(given)
        except (TypeError, ValueError) as error:
            raise type(error)(f"meshes[{index}]: {error}") from None
        described.append((checked(f"meshes[{index}].name", mesh.name, str), mesh.geometries))
    return tuple(described)


class InstanceFlags(enum.IntFlag):
    """DXR's instance flags."""

    CULL_DISABLE = 1
    FLIP_FACING = 2
    FORCE_OPAQUE = 4
    FORCE_NON_OPAQUE = 8


class Instances:
    """Placements of meshes. Each argument is one value for all, or has an entry for each instance.

    Args:
        meshes: The index of the mesh to place, or -1 for none.
        transforms: (4, 4) or (3, 4) matrices from the mesh to the world, with the translation last in each row.
        ids: 24 bits of your own, which `Hits.instance_id` gives back. By default, the instance's index.
        masks: From 0 to 255. A query sees the instances whose masks share a bit with its own.
        hit_groups: The offset into a pipeline's table of hit groups.
        flags: `InstanceFlags`.

    Each becomes an attribute with an entry for each instance; `transforms` has shape (n, 3, 4).
    """

    def __init__(
        self,
        meshes: Array,
        transforms: Array,
        *,
        ids: Array | None = None,
        masks: Array = 255,
        hit_groups: Array = 0,
        flags: Array = 0,
    ) -> None:
        matrices = affine(transforms)
        fields = {
            "meshes": integers("meshes", meshes, -1, 2**24 - 1),
            "ids": integers("ids", 0 if ids is None else ids, 0, 2**24 - 1),
            "masks": integers("masks", masks, 0, 255),
            "hit_groups": integers("hit_groups", hit_groups, 0, 2**24 - 1),
            "flags": integers("flags", flags, 0, 15),
        }
        shapes = {"transforms": matrices.shape[:-2]} | {name: array.shape for name, array in fields.items()}
        lengths = set(shapes.values()) - {(), (1,)} or {(1,)}
        if len(lengths) != 1 or len(shape := lengths.pop()) != 1:
            raise ValueError(
                f"each argument must have one entry, or one for each instance, but they have {shapes}"
            )
        spread = {name: np.broadcast_to(array, shape).astype(np.int32) for name, array in fields.items()}
        self.transforms = np.broadcast_to(matrices, (*shape, 3, 4)).astype(np.float64)
        self.meshes = spread["meshes"]
        self.ids = np.arange(shape[0], dtype=np.int32) if ids is None else spread["ids"]
        self.masks = spread["masks"]
        self.hit_groups = spread["hit_groups"]
        self.flags = spread["flags"]

    def __len__(self) -> int:
        return len(self.meshes)


def pack_instances(instances: Instances) -> bytes:
    placements = np.zeros(len(checked("instances", instances, Instances)), PLACEMENT)
    placements["transform"] = instances.transforms
    placements["mesh"] = instances.meshes
    placements["id"] = instances.ids
    placements["mask"] = instances.masks | _MASK_IS_GIVEN
    placements["hit_group"] = instances.hit_groups
    placements["flags"] = instances.flags
    return placements.tobytes()


def unpack_instances(packed: bytes) -> Instances:
    placements = np.frombuffer(packed, PLACEMENT)
    return Instances(
        placements["mesh"],
        placements["transform"],
        ids=placements["id"],
        masks=placements["mask"] & 0xFF,
        hit_groups=placements["hit_group"],
        flags=placements["flags"],
    )
