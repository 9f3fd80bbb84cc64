"""Bakes the tiles of a terrain on Dask workers, joins them, and spreads batches of rays over the workers.

usage: dask_terrain.py [SCHEDULER_ADDRESS]

Without an address it starts two local processes. Scenes pickle, so Dask moves them like any other value and
the workers need no shared disk.
"""

import sys

import numpy as np
import raykiln
from distributed import Client, LocalCluster
from numpy.typing import NDArray

Reals = NDArray[np.float64]

TILES_ACROSS, CELLS_ACROSS_A_TILE = 3, 64
BATCHES, RAYS_IN_A_BATCH = 8, 20_000


def height(x: Reals, y: Reals) -> Reals:
    return np.asarray(4 * np.sin(x / 20) * np.cos(y / 30))


def bake_tile(column: int, row: int) -> raykiln.Scene:
    """A real job would read the tile's mesh here."""
    side = CELLS_ACROSS_A_TILE + 1
    y, x = np.mgrid[:side, :side] + CELLS_ACROSS_A_TILE * np.array([row, column], float)[:, None, None]
    corners = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1, 1)
    faces = corners + np.array([[0, 1, side + 1], [0, side + 1, side]])
    return raykiln.Scene.from_mesh(np.stack([x, y, height(x, y)], -1).reshape(-1, 3), faces.reshape(-1, 3))


def join(tiles: list[raykiln.Scene]) -> raykiln.Scene:
    return raykiln.Scene.from_baked(mesh for tile in tiles for mesh in tile.meshes)


def survey(scene: raykiln.Scene, seed: int) -> tuple[int, float]:
    """Sounds random places from above. Returns the hits, and their largest distance from the true surface."""
    x, y = np.random.default_rng(seed).uniform(0, TILES_ACROSS * CELLS_ACROSS_A_TILE, (2, RAYS_IN_A_BATCH))
    hits = scene.trace(np.column_stack([x, y, np.full_like(x, 10)]), [0, 0, -1])
    return int(hits.hit.sum()), float(np.abs(10 - hits.t - height(x, y)).max())


def run(client: Client) -> None:
    client.run(raykiln.set_threads, 1)  # Dask already gives each processor a task
    tiles = [client.submit(bake_tile, column, row) for column, row in np.ndindex(TILES_ACROSS, TILES_ACROSS)]
    scene = client.submit(join, tiles)
    counts, errors = zip(
        *client.gather([client.submit(survey, scene, seed) for seed in range(BATCHES)]), strict=True
    )
    print(f"{len(tiles)} tiles, {sum(counts)} hits, within {max(errors):.3f} of the true surface")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        with Client(sys.argv[1]) as remote:
            run(remote)
    else:
        with (
            LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster,
            Client(cluster) as local,
        ):
            run(local)
