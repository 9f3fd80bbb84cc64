"""The meshes, rays and points that the Python benchmarks share."""

from pathlib import Path
from typing import Any

import numpy as np
import raykiln
import trimesh
from numpy.typing import NDArray

Floats = NDArray[np.float32]

MOST_TRIANGLES = 5_000_000


class Model:
    """A file's triangles in one mesh, since the peers have no instances."""

    def __init__(self, name: str, mesh: trimesh.Trimesh) -> None:
        self.name, self.mesh = name, mesh
        self.vertices = np.ascontiguousarray(mesh.vertices, np.float32)
        self.faces = np.ascontiguousarray(mesh.faces, np.int32)
        self.scene = raykiln.Scene.from_mesh(self.vertices, self.faces)
        # A backdrop would make the true bounds mostly empty.
        self.lower, self.upper = np.percentile(mesh.triangles_center, [1, 99], axis=0)
        self.size = float(np.linalg.norm(self.upper - self.lower))
        self.random = np.random.default_rng(1)

    def box_points(self, count: int) -> Floats:
        return self.random.uniform(self.lower, self.upper, (count, 3)).astype(np.float32)

    def surface_points(self, count: int) -> Floats:
        """Scattered by a hundredth of the model's size about its faces."""
        centres = self.mesh.triangles_center[self.random.integers(len(self.faces), size=count)]
        return np.asarray(centres + self.random.normal(0, self.size / 100, (count, 3)), np.float32)

    def random_rays(self, count: int) -> tuple[Floats, Floats]:
        return self.box_points(count), unit(self.random.normal(size=(count, 3)))

    def camera_rays(self, count: int) -> tuple[Floats, Floats]:
        """Row by row, from near a corner of the bounds towards their middle."""
        side = int(np.ceil(np.sqrt(count)))
        eye = self.lower + (self.upper - self.lower) * [0.9, 0.8, 0.95]
        forward = unit((self.lower + self.upper) / 2 - eye)
        right = unit(np.cross(forward, [0, 1, 0]))
        y, x = (np.mgrid[:side, :side].reshape(2, -1, 1)[:, :count] + 0.5) / side - 0.5
        directions = forward + 1.2 * (x * right + y * np.cross(forward, right))
        return np.tile(eye.astype(np.float32), (count, 1)), unit(directions)


def unit(vectors: Any) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32)


def load(path: Path) -> Model | None:
    """None for a model that is too large once its instances are copied out."""
    loaded: Any = trimesh.load_scene(path, process=False)
    meshes = [loaded.geometry[loaded.graph[node][1]] for node in loaded.graph.nodes_geometry]
    if sum(len(mesh.faces) for mesh in meshes) > MOST_TRIANGLES:
        return None
    return Model(path.stem, loaded.to_mesh())
