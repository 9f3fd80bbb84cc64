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

_FIRST_ROOM = 8
_FEW = 16
"""Rays, for which plain Python is quicker than NumPy."""
_NEXT, _LAST = np.array([[1, 2, 0], [2, 0, 1]])
_FAR = 16
"""In diagonals of the mesh's bounds."""


def _vectors(name: str, value: ArrayLike) -> NDArray[Any]:
    array = host_array(name, value)
    if array.shape[1:] == (3,):
        return array
    if array.size:
        raise ValueError(f"{name} has shape {array.shape}, but it must have shape (n, 3)")
    return array.reshape(-1, 3)


def _dots(a: NDArray[Any], b: NDArray[Any]) -> Reals:
    return np.asarray(np.einsum("ij,ij->i", a, b))


def _brought_near(origins: NDArray[Any], directions: NDArray[Any], bounds: Reals) -> NDArray[Any]:
    """Moves distant origins up along their rays, since the error of a float32 ray grows with its length."""
    lower, upper = bounds.tolist()
    size = math.dist(lower, upper)
    if not len(origins):
        return origins
    # Most batches are near, which the extremes of the whole array can often show.
    extremes = (
        origins.ravel().tolist() if len(origins) < _FEW else [float(origins.min()), float(origins.max())]
    )
    if max(max(extremes) - min(lower), max(upper) - min(extremes)) < _FAR * size:
        return origins
    ways = directions.astype(np.float64, copy=False)
    with np.errstate(all="ignore"):
        lengths = np.sqrt(_dots(ways, ways))
        gaps = _dots(bounds.mean(axis=0) - origins, ways) / lengths - size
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


def _all_hits(
    scene: Scene, origins: Reals, directions: Reals, most: int | None, room: int = _FIRST_ROOM
) -> tuple[Indices, Indices, Reals]:
    """Rays, faces and t. Rays with more hits than there was room for are traced again, so memory follows the hits."""
    room = room if most is None else min(room, most)
    hits = scene.trace_all(origins, directions, max_hits=room, check=False)
    over = (hits.count > room).nonzero()[0] if room != most else np.empty(0, np.int64)
    primitives = hits.primitive
    primitives[over] = -1
    rays, ranks = (primitives >= 0).nonzero()
    found: tuple[Any, Any, Any] = rays, primitives[rays, ranks].astype(np.int64), hits.t[rays, ranks]
    if not len(over):
        return found
    again, *more = _all_hits(scene, origins[over], directions[over], most, 4 * room)
    parts: list[NDArray[Any]] = [over[again], *more]
    rays, faces, t = (np.concatenate(pair) for pair in zip(found, parts, strict=True))
    order = np.argsort(rays, kind="stable")
    return rays[order], faces[order], t[order]


class _Baked:
    """Keeps a scene in step with a mesh."""

    def __init__(self, mesh: trimesh.Trimesh, cache: Path | None) -> None:
        self.mesh = mesh
        self._cache_path = cache
        self._baked: tuple[int, Scene, Reals] | None = None

    @property
    def scene(self) -> Scene:
        """The mesh as it is now, baked."""
        return self._current()[1]

    def _current(self) -> tuple[int, Scene, Reals]:
        """The mesh's hash, its scene, and the scene's bounds."""
        version = hash(self.mesh)
        if self._baked is None or self._baked[0] != version:
            scene = self._bake()
            self._baked = (version, scene, scene.bounds)
        return self._baked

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
        scene, origins, directions = self._rays(ray_origins, ray_directions)
        if multiple_hits:
            rays, faces, t = _all_hits(scene, origins, directions, max_hits)
        else:
            hits = scene.trace(origins, directions, check=False)
            rays = np.flatnonzero(hits.hit)
            faces, t = hits.primitive[rays].astype(np.int64), hits.t[rays]
        if not return_locations:
            return faces, rays
        locations = self._locate(origins.take(rays, 0), directions.take(rays, 0), faces, t)
        if not multiple_hits or len(rays) < 2:
            return faces, rays, locations
        x, y, z = (np.abs(locations[1:] - locations[:-1]) > trimesh.tol.merge).T
        distinct = np.concatenate([[True], x | y | z | (rays[1:] != rays[:-1])]).nonzero()[0]
        return faces[distinct], rays[distinct], locations.take(distinct, 0)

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
        scene, origins, directions = self._rays(ray_origins, ray_directions)
        return np.asarray(scene.trace(origins, directions, check=False).primitive, np.int64)

    def intersects_any(
        self, ray_origins: ArrayLike, ray_directions: ArrayLike, **kwargs: Any
    ) -> NDArray[np.bool_]:
        """Whether each ray hits the mesh."""
        scene, origins, directions = self._rays(ray_origins, ray_directions)
        return np.asarray(scene.occluded(origins, directions, check=False))

    def contains_points(self, points: ArrayLike) -> NDArray[np.bool_]:
        """Whether each point is inside the mesh."""
        return np.asarray(self.scene.contains(_vectors("points", points), interior="enclosed", check=False))

    def _rays(self, ray_origins: ArrayLike, ray_directions: ArrayLike) -> tuple[Scene, Reals, Reals]:
        origins, directions = _vectors("ray_origins", ray_origins), _vectors("ray_directions", ray_directions)
        if len(origins) != len(directions):
            raise ValueError(f"there are {len(origins)} ray_origins but {len(directions)} ray_directions")
        _, scene, bounds = self._current()
        return scene, _brought_near(origins, directions, bounds), directions

    def _locate(self, origins: Reals, directions: Reals, faces: Indices, t: Reals) -> Reals:
        """Where each ray meets its face's plane. One that runs along the plane keeps the scene's answer."""
        corners = self._corners(faces)
        one, other = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
        normals = (
            one[:, _NEXT] * other[:, _LAST] - one[:, _LAST] * other[:, _NEXT]
        )  # np.cross is slow to start
        along = _dots(normals, directions)
        steep = np.abs(along) > 1e-4 * np.sqrt(_dots(normals, normals) * _dots(directions, directions))
        height = _dots(normals, corners[:, 0] - origins)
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
