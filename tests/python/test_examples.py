import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

EXAMPLES = Path(__file__).parents[2] / "examples/python"

# Robot 0 has gone 2.5 m from the middle towards a wall 10 m away.
LIDAR_OUTPUT = (
    "ranges (64, 16, 360), points (64, 16, 360, 3)\nrobot 0 has 7.500 m ahead\n64 robots see a pillar\n"
)


def output_of(name, *arguments):
    return subprocess.check_output(
        [sys.executable, "-B", EXAMPLES / name, *arguments], text=True, timeout=120
    )


def test_sun_hours_example_matches_the_walls_shadow_worked_out_by_hand():
    specification = importlib.util.spec_from_file_location("sun_hours", EXAMPLES / "sun_hours.py")
    example = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(example)
    example.RAYS_PER_CALL = 10_000
    scene, sun = example.town(), example.sun_directions(355)
    places = np.random.default_rng(0).uniform(1, 99, (500, 2))
    hours = example.sun_hours(scene, example.just_above(scene, example.CORNER[:2] + places), sun)

    x, y = places.T[:, :, None]
    t = (50 - y) / sun[:, 1]
    behind_wall = (t > 0) & (np.abs(x + t * sun[:, 0] - 50) < 10) & (example.SLOPE * y + t * sun[:, 2] < 12.5)
    assert 0.02 < behind_wall.mean() < 0.5
    assert_allclose(hours, (~behind_wall).sum(axis=1) * 5 / 60)


def test_sun_hours_example_leaves_open_ground_unshaded_all_day():
    assert "south of the wall: 8.17 to 8.17 hours" in output_of("sun_hours.py")


@pytest.mark.parametrize("arguments", ["numpy", "torch cpu", "torch cuda", "cupy"])
def test_lidar_example(arguments):
    if not importlib.util.find_spec(arguments.split()[0]):
        pytest.skip("that library is not installed")
    if arguments in ("torch cuda", "cupy") and not os.path.exists("/dev/nvidiactl"):
        pytest.skip("there is no GPU")
    assert output_of("lidar.py", *arguments.split()) == LIDAR_OUTPUT


def test_dask_example_on_a_local_cluster():
    assert output_of("dask_terrain.py") == "9 tiles, 160000 hits, within 0.002 of the true surface\n"


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manual = (EXAMPLES.parents[1] / "docs/python.md").read_text()
    blocks = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert blocks
    subprocess.run([sys.executable, "-B", "-c", "".join(blocks)], check=True)
