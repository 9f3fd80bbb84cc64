"""Whole calls from Python, against Open3D's RaycastingScene and embreex, with their answers compared.

Each library gets its inputs ready in the form that it likes best, and builds with its defaults. Calls take
turns, and each figure is the least of several rounds. Small batches differ from call to call.
"""

import argparse
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import open3d
import raykiln
from embreex import mesh_construction, rtcore_scene
from workloads import Floats, Model, load

Entrant = tuple[Callable[..., Any], Sequence[tuple[Any, ...]]]
"""A function, and the arguments of each of its calls."""

LEAST_ITEMS, MOST_CALLS = 32_000, 2000


def race(entrants: Sequence[Entrant], rounds: int) -> list[float]:
    """Seconds for each call."""
    best = [math.inf] * len(entrants)
    for _ in range(rounds):
        for index, (function, calls) in enumerate(entrants):
            start = time.perf_counter()
            for arguments in calls:
                function(*arguments)
            best[index] = min(best[index], (time.perf_counter() - start) / len(calls))
    return best


def batches(count: int, *arrays: Floats) -> list[tuple[Floats, ...]]:
    return [
        tuple(array[first : first + count] for array in arrays) for first in range(0, len(arrays[0]), count)
    ]


def items_for(count: int) -> int:
    return count * min(math.ceil(LEAST_ITEMS / count), MOST_CALLS)


class Contest:
    def __init__(self, model: Model, threads: int, rounds: int) -> None:
        self.model, self.threads, self.rounds = model, threads, rounds
        self.open3d = open3d.t.geometry.RaycastingScene(nthreads=threads)
        self.open3d.add_triangles(model.vertices, model.faces.astype(np.uint32))
        self.embree = rtcore_scene.EmbreeScene()
        mesh_construction.TriangleMesh(self.embree, model.vertices, model.faces)

    def for_open3d(self, method: Callable[..., Any], count: int, array: Floats) -> Entrant:
        tensors = [(open3d.core.Tensor(part),) for (part,) in batches(count, array)]
        return lambda tensor: method(tensor, nthreads=self.threads), tensors

    def report(
        self, job: str, count: int, entrants: Sequence[Entrant], ours: Floats, theirs: list[Floats]
    ) -> None:
        times = race(entrants, self.rounds)
        cells = [f"{seconds * 1e6:,.1f}" for seconds in times] + [""] * (3 - len(times))
        agree = min(
            np.isclose(ours, other, rtol=1e-4, atol=1e-5 * self.model.size).mean() for other in theirs
        )
        ratio = min(times[1:]) / times[0]
        print(
            f"| {self.model.name} | {job} | {count:,} | {' | '.join(cells)} | {ratio:.2f} | {agree:.3%} |",
            flush=True,
        )

    def rays(self, job: str, count: int, origins: Floats, directions: Floats) -> None:
        packed, calls = np.hstack([origins, directions]), batches(count, origins, directions)
        entrants = [
            (self.model.scene.trace, calls),
            self.for_open3d(self.open3d.cast_rays, count, packed),
            (self.embree.run, calls),
        ]
        embree = self.embree.run(origins, directions, output=1)
        theirs = [
            self.open3d.cast_rays(packed)["t_hit"].numpy(),
            np.where(embree["primID"] >= 0, embree["tfar"], np.inf),
        ]
        self.report(job, count, entrants, self.model.scene.trace(origins, directions).t, theirs)

    def points(self, place: str, count: int, points: Floats) -> None:
        scene, calls, some = self.model.scene, batches(count, points), points[:LEAST_ITEMS]
        entrants: list[Entrant] = [
            (scene.nearest, calls),
            self.for_open3d(self.open3d.compute_closest_points, count, points),
        ]
        theirs = self.open3d.compute_distance(some).numpy()
        self.report(f"closest, {place}", count, entrants, scene.nearest(some).distance, [theirs])
        entrants = [
            (scene.signed_distance, calls),
            self.for_open3d(self.open3d.compute_signed_distance, count, points),
        ]
        theirs = self.open3d.compute_signed_distance(some).numpy()
        self.report(f"signed, {place}", count, entrants, scene.signed_distance(some), [theirs])


def one_ray_overhead(rounds: int) -> float:
    scene = raykiln.Scene.from_mesh([[0, 0, 0], [4, 0, 0], [0, 4, 0]])
    ray = np.array([[1, 1, 5]], np.float32), np.array([[0, 0, -1]], np.float32)
    return race([(scene.trace, [ray] * MOST_CALLS)], rounds)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", nargs="+", type=Path)
    parser.add_argument("--threads", type=int, default=0, help="0, the default, is all. embreex has only one")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--counts", type=int, nargs="+", default=[1, 1000, 1_000_000])
    parser.add_argument("--only", choices=["rays", "points"])
    options = parser.parse_args()
    raykiln.set_threads(options.threads)

    print(
        f"Threads: {raykiln.get_threads()}. One ray at one triangle: {one_ray_overhead(options.rounds) * 1e6:.2f} us."
    )
    print(
        "Times are microseconds for each call. Where a mesh is open, the libraries' signs differ by design.\n"
    )
    print(
        "| Mesh | Job | Count | raykiln | Open3D | embreex | Speed-up | Answers agree |\n" + "|---" * 8 + "|"
    )
    for model in filter(None, map(load, options.meshes)):
        contest = Contest(model, options.threads, options.rounds)
        for count in options.counts:
            if options.only != "points":
                contest.rays("camera rays", count, *model.camera_rays(items_for(count)))
                contest.rays("random rays", count, *model.random_rays(items_for(count)))
            if options.only != "rays":
                contest.points("near the surface", count, model.surface_points(items_for(count)))
                contest.points("in the bounds", count, model.box_points(items_for(count)))


if __name__ == "__main__":
    main()
