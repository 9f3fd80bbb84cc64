"""A spinning lidar on each of many robots, scanned in one call for each step.

usage: lidar.py [numpy | torch | cupy] [DEVICE]

With `torch cuda` or `cupy`, the poses, the scans and all arithmetic on them stay on the GPU, in the order of
the current stream, and nothing waits for it until the last lines are printed.
"""

import importlib
import math
import sys
from typing import Any

import numpy as np
import raykiln

ROBOTS, STEPS = 64, 5
BEAMS, AZIMUTHS = 16, 360
REACH = 30.0
STRIDE = 0.5


def hall() -> raykiln.Scene:
    """A hall 20 m square and 4 m high with four pillars, all of them instances of one cube."""
    corners = [[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (0, 1)]
    sides = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    faces = [face for a, b, c, d in sides for face in ((a, b, c), (a, c, d))]
    boxes = [(0, 0, 10.0)] + [(x, y, 0.5) for x in (-6, 6) for y in (-6, 6)]
    transforms = [[[half, 0, 0, x], [0, half, 0, y], [0, 0, 4, 0]] for x, y, half in boxes]
    return raykiln.Scene.from_meshes([(corners, faces)], raykiln.Instances(0, transforms))


def beam_directions() -> Any:
    """(BEAMS, AZIMUTHS, 3), with x ahead and z up. The middle beam is level."""
    elevation = np.radians(2.0 * (np.arange(BEAMS) - BEAMS // 2))[:, None]
    azimuth = np.linspace(0, 2 * math.pi, AZIMUTHS, endpoint=False)
    level = np.cos(elevation)
    return np.stack(
        np.broadcast_arrays(level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)), -1
    )


def starting_poses() -> Any:
    """In the middle of the hall, a metre up, each with a heading of its own."""
    headings = np.linspace(0, 2 * math.pi, ROBOTS, endpoint=False)
    return [
        [[c, -s, 0, 0], [s, c, 0, 0], [0, 0, 1, 1]]
        for c, s in zip(np.cos(headings), np.sin(headings), strict=True)
    ]


def main(library: str = "numpy", device: str | None = None) -> None:
    xp = importlib.import_module(library)
    where = {"dtype": xp.float32} | ({"device": device} if device else {})
    centre, directions, poses = (
        xp.asarray(a, **where) for a in ([0, 0, 0], beam_directions(), starting_poses())
    )
    scene = hall()

    scan = None
    for _ in range(STEPS):
        poses[:, :, 3] += STRIDE * poses[:, :, 0]
        scan = scene.trace(centre, directions, poses=poses, tmax=REACH, outputs=["position"], out=scan)

    assert scan is not None
    print(f"ranges {tuple(scan.t.shape)}, points {tuple(scan.position.shape)}")
    print(f"robot 0 has {float(scan.t[0, BEAMS // 2, 0]):.3f} m ahead")
    print(f"{int((scan.instance > 0).any(1).any(1).sum())} robots see a pillar")


if __name__ == "__main__":
    main(*sys.argv[1:])
