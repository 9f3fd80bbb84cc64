"""Whole calls from Python, against Open3D's RaycastingScene and embreex, with their answers compared.

Each library gets its inputs ready in the form that it likes best, and builds with its defaults. Calls take
turns, and each figure is the least of several rounds. Small batches differ from call to call. The peers
cannot save what they build, so opening and saving are set against their builds.
"""

import argparse
import math
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import open3d
import raykiln
import trimesh
from embreex import mesh_construction, rtcore_scene
from trimesh.ray import ray_pyembree
from workloads import Floats, Model, load

Entrant = tuple[Callable[..., Any], Sequence[tuple[Any, ...]]]
"""A function, and the arguments of each of its calls."""

LEAST_ITEMS, MOST_CALLS = 32_000, 2000
MOST_POINTS, TRIMESH_RAYS = 32_000, 100_000
LONG_RACE_SECONDS = 1
RIVALS = ("Open3D", "embreex")


class Outcome(NamedTuple):
    mesh: str
    seconds: list[float]
    """Ours, then each rival's, which is infinite if it has no such call."""
    agreement: float

    @property
    def gain(self) -> float:
        return min(self.seconds[1:]) / self.seconds[0]


Outcomes = defaultdict[tuple[str, int | None], list[Outcome]]
"""By job and count."""


def race(entrants: Sequence[Entrant | None], rounds: int) -> list[float]:
    """Seconds for each call."""
    best = [math.inf] * len(entrants)
    clock = time.process_time if raykiln.get_threads() == 1 else time.perf_counter  # the first is steadier
    deadline = time.perf_counter() + LONG_RACE_SECONDS
    for _ in range(rounds):
        for index, entrant in enumerate(entrants):
            if entrant:
                function, calls = entrant
                start = clock()
                for arguments in calls:
                    function(*arguments)
                best[index] = min(best[index], (clock() - start) / len(calls))
        if time.perf_counter() > deadline:
            break
    return best


def batches(count: int, *arrays: Floats) -> list[tuple[Floats, ...]]:
    return [
        tuple(array[first : first + count] for array in arrays) for first in range(0, len(arrays[0]), count)
    ]


def items_for(count: int, least: int = LEAST_ITEMS) -> int:
    return count * min(math.ceil(least / count), MOST_CALLS)


class Contest:
    def __init__(self, model: Model, threads: int, rounds: int, outcomes: Outcomes) -> None:
        self.model, self.threads, self.rounds, self.outcomes = model, threads, rounds, outcomes
        self.ray = model.camera_rays(1)
        self.open3d, self.embree = self.build_open3d(), self.build_embree()

    # The peers build at their first query.

    def build_open3d(self) -> Any:
        scene = open3d.t.geometry.RaycastingScene(nthreads=self.threads)
        scene.add_triangles(self.model.vertices, self.model.faces.view(np.uint32))
        scene.cast_rays(np.hstack(self.ray), nthreads=self.threads)
        return scene

    def build_embree(self) -> Any:
        scene = rtcore_scene.EmbreeScene()
        mesh_construction.TriangleMesh(scene, self.model.vertices, self.model.faces)
        scene.run(*self.ray)
        return scene

    def for_open3d(self, method: Callable[..., Any], count: int, array: Floats) -> Entrant:
        tensors = [(open3d.core.Tensor(part),) for (part,) in batches(count, array)]
        return lambda tensor: method(tensor, nthreads=self.threads), tensors

    def report(
        self, job: str, count: int | None, entrants: Sequence[Entrant | None], ours: Any, theirs: list[Any]
    ) -> None:
        seconds = race([*entrants, None][: 1 + len(RIVALS)], self.rounds)
        agreement = min(
            np.isclose(ours, other, rtol=1e-4, atol=1e-5 * self.model.size).mean() for other in theirs
        )
        self.outcomes[job, count].append(Outcome(self.model.name, seconds, agreement))

    def start_up(self, path: Path) -> None:
        model = self.model
        rays = model.random_rays(1000)
        theirs = [self.open3d.cast_rays(np.hstack(rays))["t_hit"].numpy()]
        builds: list[Entrant] = [(self.build_open3d, [()]), (self.build_embree, [()])]

        def build() -> raykiln.Scene:
            return raykiln.Scene.from_mesh(model.vertices, model.faces)

        jobs: dict[str, Callable[[], object]] = {
            "build, and one ray": lambda: build().trace(*self.ray),
            "build and save": lambda: build().save(path),
            "open, and one ray": lambda: raykiln.open(path).trace(*self.ray),
        }
        model.scene.save(path)
        for job, ours in jobs.items():
            self.report(job, None, [(ours, [()]), *builds], raykiln.open(path).trace(*rays).t, theirs)

    def through_trimesh(self) -> None:
        """trimesh's own class on embreex, against our drop-in. They agree on whether each ray hits."""
        mesh = trimesh.Trimesh(self.model.vertices, self.model.faces, process=False)
        both: list[Any] = [raykiln.trimesh.RayMeshIntersector(mesh), ray_pyembree.RayMeshIntersector(mesh)]
        for count in (1, TRIMESH_RAYS):
            rays: list[Any] = [array.astype(np.float64) for array in self.model.random_rays(max(count, 100))]
            ours, theirs = (each.intersects_any(*rays) * self.model.size for each in both)
            for method in ("intersects_first", "intersects_location"):
                first, second = ((getattr(each, method), batches(count, *rays)) for each in both)
                self.report(f"trimesh's {method}", count, [first, None, second], ours, [theirs])

    def rays(self, job: str, count: int, origins: Floats, directions: Floats) -> None:
        packed, calls = np.hstack([origins, directions]), batches(count, origins, directions)
        entrants = [
            (self.model.scene.trace, calls),
            self.for_open3d(self.open3d.cast_rays, count, packed),
            (self.embree.run, calls),
        ]
        every = max(len(origins) // LEAST_ITEMS, 1)
        origins, directions = origins[::every].copy(), directions[::every].copy()
        embree = self.embree.run(origins, directions, output=1)
        theirs = [
            self.open3d.cast_rays(packed[::every].copy())["t_hit"].numpy(),
            np.where(embree["primID"] >= 0, embree["tfar"], np.inf),
        ]
        self.report(job, count, entrants, self.model.scene.trace(origins, directions).t, theirs)

    def points(self, place: str, count: int, points: Floats) -> None:
        scene, calls, some = self.model.scene, batches(count, points), points[:MOST_CALLS]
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


def print_table(outcomes: Outcomes) -> None:
    print(
        f"Threads: {raykiln.get_threads()}. Microseconds for each call, and the gain over the faster peer, as"
    )
    print("geometric means over the meshes. Where a mesh is open, the libraries' signs differ by design.\n")
    print(
        f"| Job | Count | raykiln | {' | '.join(RIVALS)} | Gain | Worst | Least agreement |\n|---"
        + "|--:" * 7
        + "|"
    )
    for (job, count), each in outcomes.items():
        means = map(statistics.geometric_mean, zip(*(outcome.seconds for outcome in each), strict=True))
        times = " | ".join(
            f"{1e6 * mean:,.{2 if mean < 1e-4 else 0}f}" if mean < math.inf else "" for mean in means
        )
        gain = statistics.geometric_mean(outcome.gain for outcome in each)
        worst = min(each, key=lambda outcome: outcome.gain)
        agreement = min(outcome.agreement for outcome in each)
        cells = f"{gain:.2f}x | {worst.gain:.2f}x {worst.mesh} | {agreement:.2%}"
        print(f"| {job} | {f'{count:,}' if count else ''} | {times} | {cells} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", nargs="+", type=Path)
    parser.add_argument(
        "--threads", type=int, default=0, help="0, the default, is all. embreex traces on one"
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--counts",
        type=int,
        nargs="+",
        default=[1, 16, 1000, 1_000_000],
        help=f"at most {MOST_POINTS} points",
    )
    parts = ["start", "rays", "trimesh", "points"]
    parser.add_argument("--only", choices=parts, action="append", help="may be repeated")
    options = parser.parse_args()
    raykiln.set_threads(options.threads)

    chosen = options.only or parts
    outcomes: Outcomes = defaultdict(list)
    for model in filter(None, map(load, options.meshes)):
        print(f"Measuring {model.name}", file=sys.stderr)
        contest = Contest(model, options.threads, options.rounds, outcomes)
        if "start" in chosen:
            with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:  # so that no disk is timed
                contest.start_up(Path(folder, "scene.rks"))
        for count in options.counts if "rays" in chosen else []:
            contest.rays("camera rays", count, *model.camera_rays(items_for(count)))
            contest.rays("random rays", count, *model.random_rays(items_for(count)))
        if "trimesh" in chosen:
            contest.through_trimesh()
        for count in sorted({min(count, MOST_POINTS) for count in options.counts if "points" in chosen}):
            items = items_for(count, MOST_CALLS)
            contest.points("near the surface", count, model.surface_points(items))
            contest.points("in the bounds", count, model.box_points(items))
    print_table(outcomes)


if __name__ == "__main__":
    main()
