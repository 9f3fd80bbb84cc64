"""Drop-ins for trimesh's ray and proximity queries.

    mesh.ray = raykiln.trimesh.RayMeshIntersector(mesh)
    mesh.nearest = raykiln.trimesh.ProximityQuery(mesh)

The scene finds the faces. Locations are then computed from the mesh's own float64 vertices, as trimesh's are.
"""

import math
import os
from typing import Any

import numpy as np
import trimesh
from numpy.typing import ArrayLike, NDArray

from ._arrays import host_array
from ._errors import InputError
from ._geometry import Mesh
from ._scene import Path, Scene, open

__all__ = ["ProximityQuery", "RayMeshIntersector"]

Indices = NDArray[np.int64]
Reals = NDArray[np.float64]

_FIRST_ROOM = 4
_FAR = 16
"""In diagonals of the mesh's bounds."""


def _vectors(name: str, value: ArrayLike) -> NDArray[Any]:
    array = host_array(name, value)
    if array.size and (array.ndim != 2 or array.shape[1] != 3):
        raise ValueError(f"{name} has shape {array.shape}, but it must have shape (n, 3)")
    return array.reshape(-1, 3)


def _brought_near(origins: NDArray[Any], directions: NDArray[Any], bounds: Reals) -> NDArray[Any]:
    """Moves distant origins up along their rays, since the error of a float32 ray grows with its length."""
    lower, upper = bounds.tolist()
    size = math.dist(lower, upper)
    # Most batches are near, which two reductions over the whole array can often show.
    if (
        not len(origins)
        or max(float(origins.max()) - min(lower), max(upper) - float(origins.min())) < _FAR * size
    ):
        return origins
    ways = directions.astype(np.float64, copy=False)
    with np.errstate(all="ignore"):
        lengths = np.sqrt(np.einsum("ij,ij->i", ways, ways))
        gaps = np.einsum("ij,ij->i", bounds.mean(axis=0) - origins, ways) / lengths - size
        far = np.flatnonzero(gaps > _FAR * size)
        if len(far):
            origins = origins.astype(np.float64)
            origins[far] += (gaps[far] / lengths[far])[:, None] * ways[far]
    return origins


def _open_if_current(path: Path, mesh: Mesh) -> Scene | None:
    """Raises if the file is something other than a scene, which is then not overwritten."""
    if not os.path.exists(path) or not os.path.getsize(path):
        return None
    try:
        scene = open(path)
    except InputError as error:
        if error.status == "UNRECOGNIZED":
            raise
        return None
    placed = scene.instances
    as_it_is = np.array_equal(placed.transforms, [np.eye(3, 4)]) and placed.meshes[0] == 0 and placed.masks[0]
    return scene if as_it_is and scene.find_meshes([mesh]) == [0] else None


class _Baked:
    """Keeps a scene in step with a mesh."""

    def __init__(self, mesh: trimesh.Trimesh, cache: Path | None) -> None:
        self.mesh = mesh
        self._cache_path = cache
        self._baked: tuple[int, Scene] | None = None

    @property
    def scene(self) -> Scene:
        """The mesh as it is now, baked."""
        version = hash(self.mesh)
        if self._baked is None or self._baked[0] != version:
            self._baked = (version, self._bake())
        return self._baked[1]

    def _bake(self) -> Scene:
        mesh = Mesh(self.mesh.vertices, self.mesh.faces)
        if self._cache_path is None:
            return Scene.from_meshes([mesh])
        scene = _open_if_current(self._cache_path, mesh)
        if scene is None:
            scene = Scene.from_meshes([mesh])
            scene.save(self._cache_path)
        return scene

    def _corners(self, faces: Indices) -> Reals:
        return np.asarray(self.mesh.vertices).take(np.asarray(self.mesh.faces).take(faces, axis=0), axis=0)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_baked": None}


class RayMeshIntersector(_Baked):
    """trimesh's ray queries on a mesh, which may change between them.

    Args:
        mesh: A `trimesh.Trimesh`.
        scale_to_box: Has no effect, since hits do not depend on the scale. trimesh's Embree class takes it.
        cache: A scene file. It is used if it holds this mesh, and written otherwise.
    """

    def __init__(
        self, mesh: trimesh.Trimesh, scale_to_box: bool = True, *, cache: Path | None = None
    ) -> None:
        super().__init__(mesh, cache)

    def intersects_id(
        self,
        ray_origins: ArrayLike,
        ray_directions: ArrayLike,
        return_locations: bool = False,
        multiple_hits: bool = True,
        max_hits: int | None = None,
        **kwargs: Any,
    ) -> tuple[NDArray[Any], ...]:
        """The face and the ray of each hit, and its location on request: by ray, and nearest first."""
        origins, directions = self._rays(ray_origins, ray_directions)
        if multiple_hits:
            rays, faces, t = self._all_hits(origins, directions, max_hits)
        else:
            hits = self.scene.trace(origins, directions, check=False)
            rays = np.flatnonzero(hits.hit)
            faces, t = hits.primitive[rays].astype(np.int64), hits.t[rays]
        if not return_locations:
            return faces, rays
        locations = self._locate(origins[rays], directions[rays], faces, t)
        distinct = np.ones(len(rays), bool)
        if multiple_hits:
            apart = np.abs(np.diff(locations, axis=0)).max(axis=1) > trimesh.tol.merge
            distinct[1:] = apart | (rays[1:] != rays[:-1])
        return faces[distinct], rays[distinct], locations[distinct]

    def intersects_location(
        self, ray_origins: ArrayLike, ray_directions: ArrayLike, multiple_hits: bool = True, **kwargs: Any
    ) -> tuple[Reals, Indices, Indices]:
        """The location, the ray and the face of each hit."""
        faces, rays, locations = self.intersects_id(
            ray_origins, ray_directions, True, multiple_hits, **kwargs
        )
        return locations, rays, faces

    def intersects_first(self, ray_origins: ArrayLike, ray_directions: ArrayLike, **kwargs: Any) -> Indices:
        """The first face that each ray hits, or -1."""
        hits = self.scene.trace(*self._rays(ray_origins, ray_directions), check=False)
        return np.asarray(hits.primitive, np.int64)

    def intersects_any(
        self, ray_origins: ArrayLike, ray_directions: ArrayLike, **kwargs: Any
    ) -> NDArray[np.bool_]:
        """Whether each ray hits the mesh."""
        return np.asarray(self.scene.occluded(*self._rays(ray_origins, ray_directions), check=False))

    def contains_points(self, points: ArrayLike) -> NDArray[np.bool_]:
        """Whether each point is inside the mesh."""
        return np.asarray(self.scene.contains(_vectors("points", points), interior="enclosed", check=False))

    def _rays(self, ray_origins: ArrayLike, ray_directions: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
        origins, directions = _vectors("ray_origins", ray_origins), _vectors("ray_directions", ray_directions)
        if len(origins) != len(directions):
            raise ValueError(f"there are {len(origins)} ray_origins but {len(directions)} ray_directions")
        return _brought_near(origins, directions, self.scene.bounds), directions

    def _all_hits(
        self, origins: Reals, directions: Reals, most: int | None
    ) -> tuple[Indices, Indices, Reals]:
        """Rays with more hits than there was room for are traced again, so memory follows the hits."""
        scene = self.scene
        found: list[tuple[Indices, Indices, Reals]] = []
        pending, room = np.arange(len(origins)), _FIRST_ROOM
        while not found or len(pending):
            room = room if most is None else min(room, most)
            hits = scene.trace_all(origins[pending], directions[pending], max_hits=room, check=False)
            complete = (hits.count <= room) | (room == most)
            kept = np.nonzero(hits.hit & complete[:, None])
            found.append((pending[kept[0]], hits.primitive[kept].astype(np.int64), hits.t[kept]))
            pending, room = pending[~complete], 4 * room
        rays, faces, t = (np.concatenate(parts) for parts in zip(*found, strict=True))
        order = np.argsort(rays, kind="stable")
        return rays[order], faces[order], t[order]

    def _locate(self, origins: Reals, directions: Reals, faces: Indices, t: Reals) -> Reals:
        """Where each ray meets its face's plane. One that runs along the plane keeps the scene's answer."""
        corners = self._corners(faces)
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        along = np.einsum("ij,ij->i", normals, directions)
        steep = np.abs(along) > 1e-4 * np.linalg.norm(normals, axis=1) * np.linalg.norm(directions, axis=1)
        height = np.einsum("ij,ij->i", normals, corners[:, 0] - origins)
        exact = np.divide(height, along, out=t.astype(np.float64), where=steep)
        return np.asarray(origins + exact[:, None] * directions)


class ProximityQuery(_Baked):
    """trimesh's proximity queries on a mesh, which may change between them.

    Args:
        mesh: A `trimesh.Trimesh`.
        cache: A scene file. It is used if it holds this mesh, and written otherwise.
    """

    def __init__(self, mesh: trimesh.Trimesh, *, cache: Path | None = None) -> None:
        super().__init__(mesh, cache)

    def on_surface(self, points: ArrayLike) -> tuple[Reals, Reals, Indices]:
        """The closest point of the mesh to each point, its distance, and its face."""
        return self._closest(points, signed=False)

    def signed_distance(self, points: ArrayLike) -> Reals:
        """The distance from each point to the mesh: positive inside and on the surface, negative outside."""
        return self._closest(points, signed=True)[1]

    def vertex(self, points: ArrayLike) -> tuple[Reals, Indices]:
        """The distance from each point to the closest vertex, and its index, from trimesh's own k-d tree."""
        distances, indices = self.mesh.kdtree.query(points)
        return distances, indices

    def _closest(self, given: ArrayLike, signed: bool) -> tuple[Reals, Reals, Indices]:
        points = _vectors("points", given).astype(np.float64, copy=False)
        nearest = self.scene.nearest(points, signed=signed)
        faces = nearest.primitive.astype(np.int64)
        if not len(faces) or faces[0] < 0:
            return nearest.position, -nearest.distance if signed else nearest.distance, faces
        with np.errstate(all="ignore"):
            exact = trimesh.triangles.closest_point(self._corners(faces), points)
        closest = np.where(np.isfinite(exact), exact, nearest.position)
        distances = np.linalg.norm(points - closest, axis=1)
        if signed:
            distances[(nearest.distance > 0) & (distances > trimesh.tol.merge)] *= -1
        return closest, distances, faces
