"""Looking inside a scene."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._geometry import Geometry, Mesh

_DEEPEST_LEVEL = 64


@dataclass(frozen=True)
class SceneInfo:
    """A scene's counts. Those of primitives take each mesh once, or when instanced once for each instance."""

    meshes: int
    instances: int
    triangles: int
    instanced_triangles: int
    boxes: int
    instanced_boxes: int
    bytes: int
    """The size of its file, which may be compressed."""
    unpacked_bytes: int
    reused_meshes: int
    """How many were copied from `reuse` in place of being built."""


@dataclass(frozen=True)
class TreeStatistics:
    """The shape of one tree, whose items are primitives or instances."""

    items: int
    active_items: int
    depth: int
    nodes: int
    leaves: int
    bytes: int
    sah_cost: float
    """The nodes and leaves that a random ray through the bounds enters, on average."""


class Tree:
    """What a scene's tree of instances and a mesh's tree of primitives have in common."""

    _root: _native.Structure | None

    @property
    def bounds(self) -> NDArray[np.float64]:
        """(2, 3): the lower and upper corner. The lower is the greater if there is nothing inside."""
        _, origin, corners = _native.describe_tree(self._root)
        return np.add(corners, origin)

    def statistics(self) -> TreeStatistics:
        """Measures the tree. A scene's does not include those of its meshes."""
        return TreeStatistics(**_native.statistics(self._root))

    def tree_boxes(self, depth: int) -> NDArray[np.float64]:
        """(n, 2, 3): the boxes at one level of the tree, and those of leaves above it. Level 0 is the bounds."""
        if depth < 0:
            raise ValueError(f"depth is {depth}; it must not be negative")
        root = self._root
        boxes = np.frombuffer(_native.tree_boxes(root, min(depth, _DEEPEST_LEVEL)), np.float32)
        return np.add(boxes.reshape(-1, 2, 3), _native.describe_tree(root)[1])


class BakedMesh(Tree):
    """One of a scene's meshes, as it is stored."""

    _root: _native.Structure

    def __init__(self, structure: _native.Structure) -> None:
        self._root = structure

    @property
    def name(self) -> str:
        """As it was given."""
        return _native.describe_tree(self._root)[0].decode(errors="replace")

    @property
    def centre(self) -> NDArray[np.float64]:
        """What was subtracted from its vertices before they were stored: zeros, unless it lies far off."""
        return np.array(_native.describe_tree(self._root)[1])

    def decode(self) -> Mesh:
        """Its geometry back, in the order of the primitives, with three vertices for each and no faces.

        The vertices are float32, exactly as stored, or float64 with the centre added. Inactive ones are NaN.
        """
        centre = self.centre
        geometries = []
        for data, opaque, is_boxes in _native.decode(self._root):
            stored = np.frombuffer(data, np.float32).reshape((-1, 2, 3) if is_boxes else (-1, 3))
            vertices = stored + centre if centre.any() else stored.copy()
            geometries.append(Geometry(vertices, None, bool(opaque), bool(is_boxes)))
        return Mesh._of(geometries, self.name)
