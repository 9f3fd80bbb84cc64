import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import T0, load_csv, random_triangles, refusal, run, write_obj

HEADER = "point,distance,x,y,z,instance,geometry,primitive"


def nearest(path, points, *options, status=0):
    return run("nearest", path, "--points", "-", *options, input=points, status=status)


def test_distances_agree_with_dense_samples_and_read_back_as_the_npy_records():
    triangles = random_triangles(1, 40)
    points = np.random.default_rng(2).uniform(-2, 2, (70000, 3))
    np.save("points.npy", points)
    command = ["nearest", write_obj("a.obj", triangles), "--points", "points.npy"]
    rows = load_csv(run(*command, "--threads", 3).stdout)
    run(*command, "--threads", 1, "-o", "out.npy")
    records = np.load("out.npy")
    assert ",".join(records.dtype.names) == HEADER
    assert_array_equal(rows, np.transpose([records[n] for n in records.dtype.names]))
    assert_array_equal(rows[:, 0], np.arange(len(points)))
    assert_allclose(rows[:, 1], np.linalg.norm(rows[:, 2:5] - points, axis=1))

    steps = [(i, j, 60 - i - j) for i in range(61) for j in range(61 - i)]
    samples = (np.array(steps) / 60 @ triangles).reshape(-1, 3)
    spacing = np.linalg.norm(triangles - np.roll(triangles, 1, 1), axis=2).max() / 60
    for point, distance in zip(points[-30:], rows[-30:, 1]):
        sampled = np.linalg.norm(samples - point, axis=1).min()
        assert sampled - spacing <= distance <= sampled + 1e-6


@pytest.mark.parametrize(
    ("options", "row"),
    [
        ([], "0,2,1,1,0,0,0,0"),
        (["--signed"], "0,-2,1,1,0,0,0,0"),
        (["--signed", "--interior", "enclosed"], "0,2,1,1,0,0,0,0"),
        (["--radius", 1], "0,inf,nan,nan,nan,-1,-1,-1"),
    ],
)
def test_a_point_under_a_sheet(triangle, options, row):
    assert nearest(triangle, "1,1,-2\n", *options).stdout.split() == [HEADER, row]


def test_positions_keep_their_precision_at_map_coordinates():
    path = write_obj("map.obj", [np.array(T0) / 64 + [500000, 5400000, 0]])
    rows = load_csv(nearest(path, "500000.01,5400000.02,0.001\n").stdout)
    assert_allclose(rows[0, 1:5], [0.001, 500000.01, 5400000.02, 0], rtol=0, atol=1e-8)


def test_a_bad_point_is_named_and_the_others_answered(triangle):
    done = nearest(triangle, "1,1,3\nnan,0,0\n", status=1)
    assert done.stdout.split()[1:] == ["0,3,1,1,0,0,0,0", "1,nan,nan,nan,nan,-1,-1,-1"]
    assert "point 1" in done.stderr


def test_options_that_cannot_apply_are_refused(triangle):
    command = ["nearest", triangle, "--points", "-"]
    assert "--points" in refusal("nearest", triangle, status=2)
    assert "--radius" in refusal(*command, "--radius", 0, status=2)
    assert "--signed" in refusal(*command, "--interior", "below-z", status=2)
