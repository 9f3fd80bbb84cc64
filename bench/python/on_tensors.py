"""Calls on PyTorch tensors, against the C library's on rays that are already packed in the GPU's memory.

Both are timed by CUDA events around a run of calls, by turns, and the least of several rounds is given. The
Python call also makes its result, and packs the separate origins and directions.
"""

import argparse
import ctypes
import math
from collections.abc import Callable
from ctypes import byref, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
import raykiln
import torch
from workloads import Model, load

CALLS, ROUNDS = 10, 3
SENSORS = 64
WORLDS, INSTANCES = 4096, 32


class TraceOptions(ctypes.Structure):
    """rk_trace_options, as far as its poses, and zeros for the rest."""

    _fields_ = (
        ("before", c_void_p * 3),
        ("group_size", c_size_t),
        ("roots", c_void_p),
        ("poses", c_void_p),
        ("after", c_void_p * 32),
    )


class SceneInC:
    def __init__(self, path: Path, data: bytes) -> None:
        self.library, self.ctx, scene = ctypes.CDLL(str(path.resolve())), c_void_p(), c_void_p()
        self.library.rk_last_error.restype = ctypes.c_char_p
        self.library.rk_scene_root.restype = c_void_p
        open_copy = c_uint32(2)
        self.check(self.library.rk_cuda_context_create(None, None, byref(self.ctx)))
        self.check(
            self.library.rk_scene_open_memory(self.ctx, data, c_size_t(len(data)), open_copy, byref(scene))
        )
        self.root = c_void_p(self.library.rk_scene_root(scene))

    def check(self, status: int) -> None:
        if status:
            raise RuntimeError(self.library.rk_last_error())

    def call(self, name: str, items: Any, results: Any, options: TraceOptions | None = None) -> Any:
        arrays = c_void_p(items.data_ptr()), c_void_p(results.data_ptr())
        count = c_size_t(len(results))
        self.check(
            getattr(self.library, name)(self.ctx, self.root, *arrays, count, options and byref(options))
        )
        return results


def microseconds(function: Callable[[], Any]) -> float:
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    for _ in range(CALLS):
        function()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) * 1000 / CALLS


def report(model: Model, job: str, in_python: Callable[[], Any], in_c: Callable[[], Any]) -> None:
    """Both functions give a distance for each item."""
    ours, theirs = in_python().ravel(), in_c()
    agree = float(torch.isclose(ours, theirs, rtol=1e-4).double().mean())
    python, c = np.min([(microseconds(in_python), microseconds(in_c)) for _ in range(ROUNDS)], axis=0)
    print(
        f"| {model.name} | {job} | {len(ours):,} | {python:,.0f} | {c:,.0f} | {python / c:.2f} | {agree:.3%} |",
        flush=True,
    )


def pack(origins: Any, directions: Any) -> Any:
    zeros = torch.zeros_like(origins[:, :1])
    return torch.hstack([origins, zeros, directions, zeros + math.inf])


def compare_rays(model: Model, in_c: SceneInC, job: str, arrays: tuple[Any, Any]) -> None:
    origins, directions = (torch.asarray(array, device="cuda") for array in arrays)
    rays, hits = pack(origins, directions), origins.new_empty((len(origins), 6))
    report(
        model,
        job,
        lambda: model.scene.trace(origins, directions).t,
        lambda: in_c.call("rk_trace_closest", rays, hits)[:, 0],
    )


def compare_sensors(model: Model, in_c: SceneInC, count: int) -> None:
    directions = torch.asarray(model.camera_rays(count // SENSORS)[1], device="cuda")
    origins = torch.zeros_like(directions)
    poses = torch.eye(3, 4, device="cuda").repeat(SENSORS, 1, 1)
    poses[:, :, 3] = torch.asarray(model.box_points(SENSORS))
    rays, hits = pack(origins, directions), origins.new_empty((SENSORS * len(origins), 6))
    options = TraceOptions(group_size=len(origins), poses=poses.data_ptr())
    report(
        model,
        f"{SENSORS} poses",
        lambda: model.scene.trace(origins, directions, poses=poses).t,
        lambda: in_c.call("rk_trace_closest", rays, hits, options)[:, 0],
    )


def compare_points(model: Model, in_c: SceneInC, count: int) -> None:
    points = torch.asarray(model.surface_points(count), device="cuda")
    nearest = points.new_empty((count, 9))
    report(
        model,
        "closest points",
        lambda: model.scene.nearest(points).distance,
        lambda: in_c.call("rk_closest_points", points, nearest)[:, 0],
    )


def time_moving_worlds(model: Model) -> float:
    transforms = torch.eye(4, device="cuda").repeat(WORLDS, INSTANCES, 1, 1)
    transforms[..., :3, 3] = torch.asarray(model.box_points(WORLDS * INSTANCES)).view(WORLDS, INSTANCES, 3)
    scene = raykiln.Scene.from_baked(model.scene.meshes, raykiln.Instances([0] * INSTANCES, np.eye(4)))
    worlds = raykiln.MovingWorlds(scene, transforms)
    return min(microseconds(lambda: worlds.move(transforms)) for _ in range(ROUNDS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="libraykiln.so")
    parser.add_argument("meshes", nargs="+", type=Path)
    parser.add_argument("--counts", type=int, nargs="+", default=[1024, 1 << 20, 1 << 22])
    options = parser.parse_args()

    print(f"{torch.cuda.get_device_name()}. Times are microseconds for each call.\n")
    print("| Mesh | Job | Count | Python | C | Python / C | Answers agree |\n" + "|---" * 7 + "|")
    for model in filter(None, map(load, options.meshes)):
        in_c = SceneInC(options.library, model.scene.to_bytes())
        for count in options.counts:
            compare_rays(model, in_c, "camera rays", model.camera_rays(count))
            compare_rays(model, in_c, "random rays", model.random_rays(count))
            compare_sensors(model, in_c, count)
            compare_points(model, in_c, count)
        moving = time_moving_worlds(model)
        print(f"| {model.name} | move worlds of {INSTANCES} instances | {WORLDS:,} | {moving:,.0f} | | | |")


if __name__ == "__main__":
    main()
