"""Meshes, rays, and answers by brute force in float64."""

import numpy as np
import trimesh

TRIANGLE = np.array([[0, 0, 0], [4, 0, 0], [0, 4, 0]], np.float32)
FACE = [[0, 1, 2]]
ABOVE, DOWN = [1, 1, 5], [0, 0, -1]
MAP_OFFSET = np.array([500000.0, 5400000.0, 0.0])


def layers(count):
    """The triangle at z = 0, -1, -2 and on, without faces."""
    return np.concatenate([TRIANGLE - np.float32([0, 0, k]) for k in range(count)])


def translation(offset):
    offset = np.asarray(offset, float)
    matrices = np.tile(np.eye(4), (*offset.shape[:-1], 1, 1))
    matrices[..., :3, 3] = offset
    return matrices


def rigid_motions(count, seed=0):
    random = np.random.default_rng(seed)
    matrices = translation(random.uniform(-0.3, 0.3, (count, 3)))
    matrices[:, :3, :3] = np.linalg.qr(random.normal(size=(count, 3, 3)))[0]
    return matrices


def ring():
    return trimesh.creation.torus(1.0, 0.4, major_sections=16, minor_sections=8)


def random_rays(shape, seed=0, dtype=np.float32):
    random = np.random.default_rng(seed)
    origins = random.uniform(-2, 2, (*shape, 3))
    return origins.astype(dtype), (random.uniform(-1, 1, (*shape, 3)) - origins).astype(dtype)


def crossings(triangles, origins, directions):
    """(rays, triangles): the t at which each ray crosses each triangle, or infinity."""
    triangles, origins, directions = (np.asarray(a, float) for a in (triangles, origins, directions))
    first, edge1, edge2 = (
        triangles[:, 0],
        triangles[:, 1] - triangles[:, 0],
        triangles[:, 2] - triangles[:, 0],
    )
    system = np.stack(np.broadcast_arrays(-directions[:, None], edge1, edge2), axis=-1)
    t, u, v = np.linalg.solve(system, (origins[:, None] - first)[..., None])[..., 0].transpose(2, 0, 1)
    return np.where((t > 0) & (u >= 0) & (v >= 0) & (u + v <= 1), t, np.inf)


def assert_same_hits(hits, expected):
    for field in ("t", "u", "v", "ids"):
        np.testing.assert_array_equal(getattr(hits, field).ravel(), getattr(expected, field).ravel())
