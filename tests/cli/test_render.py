import itertools

import numpy as np
import pytest
from PIL import Image
from support import level, random_triangles, refusal, run, write_obj

FROM_ABOVE = [
    "--eye",
    "0,0,4",
    "--target",
    "0,0,0",
    "--up",
    "y",
    "--fov",
    90,
    "--size",
    "40x40",
]


def render(path, *options):
    """The pixels, and the camera's options."""
    lines = run("render", path, "-o", "out.png", "--size", "48x36", *options).stdout.splitlines()
    return np.array(Image.open("out.png"), int), lines[1].split()[1:]


def box(low, high):
    corners = np.array(list(itertools.product(*zip(low, high, strict=True))), float)
    quads = [
        [0, 1, 3, 2],
        [4, 6, 7, 5],
        [0, 4, 5, 1],
        [2, 3, 7, 6],
        [0, 2, 6, 4],
        [1, 5, 7, 3],
    ]
    return np.concatenate([corners[[[a, b, c], [a, c, d]]] for a, b, c, d in quads])


def test_the_camera_puts_x_to_the_right_and_up_at_the_top(triangle):
    pixels, _ = render(triangle, *FROM_ABOVE, "--mode", "normals")
    assert pixels[15, 25].tolist() == [128, 128, 255]
    assert not pixels[20:].any()
    assert not pixels[:, :20].any()


def test_depth_and_ids_tell_surfaces_apart():
    path = write_obj("a.obj", [level(0), np.array(level(2)) * [-1, -1, 1]])
    far, near, miss = (15, 25), (25, 15), (1, 1)
    depth, ids = (render(path, *FROM_ABOVE, "--mode", mode)[0] for mode in ["depth", "ids"])
    assert depth[near][0] > depth[far][0] > depth[miss][0]
    assert len({tuple(ids[place]) for place in (far, near, miss)}) == 3


def test_cost_is_brighter_where_rays_do_more():
    pixels, _ = render(write_obj("a.obj", random_triangles(1, 500)), *FROM_ABOVE, "--mode", "cost")
    assert pixels[20, 20].sum() > pixels[1, 1].sum() + 50


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 5e6)])
def test_an_object_is_framed_whole_and_lit_at_any_scale(scale, offset):
    path = write_obj("a.obj", box([-1, -2, -3], [1, 2, 3]) * scale + offset)
    seen = render(path, "--mode", "depth")[0].any(2)
    assert seen.mean() > 0.25
    assert not seen[[0, -1]].any()
    assert not seen[:, [0, -1]].any()
    assert np.median(render(path)[0][seen]) > 128


def test_the_printed_camera_gives_the_same_view():
    path = write_obj("a.obj", box([1, 2, 3], [2, 4, 7]) + 5e6)
    pixels, camera = render(path, "--mode", "ids")
    assert (render(path, "--mode", "ids", *camera)[0] == pixels).mean() > 0.99


@pytest.mark.parametrize(
    ("low", "high", "up"),
    [
        ([-1, -1, -1], [1, 2, 1], "0,1,0"),
        ([0, 0, 0], [9, 9, 1], "0,0,1"),
        ([-1, -1, 0], [1, 1, 5], "0,0,1"),
    ],
)
def test_up_is_y_unless_the_scene_is_flat_in_z_or_stands_on_it(low, high, up):
    assert render(write_obj("a.obj", box(low, high)), "--mode", "ids")[1][5] == up


def test_a_furnished_room_is_seen_from_inside_unless_asked():
    path = write_obj("a.obj", np.concatenate([box([-2] * 3, [2] * 3), random_triangles(1, 300)]))
    for options, is_inside in [([], True), (["--view", "outside"], False)]:
        eye = np.array(render(path, "--mode", "ids", *options)[1][1].split(","), float)
        assert (np.abs(eye).max() < 2) == is_inside


def test_the_picture_is_the_same_on_any_thread_count():
    path = write_obj("a.obj", random_triangles(1, 100))
    one, three = (render(path, "--view", "outside", "--threads", count)[0] for count in (1, 3))
    assert one.std() > 20
    assert (one == three).all()


def test_a_scene_of_no_size_is_refused():
    assert "nothing to show" in refusal("render", write_obj("a.obj", np.ones((1, 3, 3))), "-o", "a.png")


def test_a_camera_that_faces_away_gets_a_warning(triangle):
    done = run("render", triangle, "-o", "a.png", *FROM_ABOVE, "--target", "0,0,9")
    assert "sees little or nothing" in done.stderr
