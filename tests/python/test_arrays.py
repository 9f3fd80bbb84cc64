"""Shapes, strides and types: every layout of the same rays gives the same hits."""

import pickle
import tracemalloc

import numpy as np
import pytest
import raykiln
from numpy.testing import assert_array_equal
from shapes import ABOVE, DOWN, assert_same_hits, random_rays, translation


def scrambled(array, random):
    """The same values with permuted, reversed and gapped strides, in a random width."""
    order = random.permutation(array.ndim)
    steps = tuple(slice(None, None, random.choice([1, 2, -1])) for _ in order)
    shape = [size * abs(step.step) for size, step in zip(array.transpose(order).shape, steps, strict=True)]
    view = np.empty(shape, random.choice(["f4", "f8"]))[(*steps, ...)].transpose(np.argsort(order))
    view[...] = array
    return view


@pytest.mark.parametrize("seed", range(40))
def test_broadcast_and_strided_inputs_equal_their_expanded_copies(scene, seed):
    random = np.random.default_rng(seed)
    shape = random.choice([1, 2, 3, 17, 40], random.integers(0, 4))
    parts = [np.where(random.random(len(shape)) < 0.6, shape, 1)[random.integers(0, 2) :] for _ in range(3)]
    origins, directions = random_rays(parts[0], seed)[0], random_rays(parts[1], seed + 1)[1]
    tmax = random.uniform(0.2, 2, parts[2]).astype(np.float32)
    hits = scene.trace(
        scrambled(origins, random), scrambled(directions, random), tmax=scrambled(tmax, random)
    )
    whole = np.broadcast_arrays(origins, directions, tmax[..., None])
    assert hits.t.shape == whole[0].shape[:-1]
    flat = [array.reshape(-1, 3).copy() for array in whole]
    assert_same_hits(hits, scene.trace(flat[0], flat[1], tmax=flat[2][:, 0]))


@pytest.mark.parametrize("dtype", ["f2", ">f4", ">f8", "i1", "i2", "i4", "i8", "g"])
def test_other_number_types_are_converted(scene, dtype):
    origins = np.array([[1, 0, 5], [-1, 0, 4], [3, 3, 3]])
    assert_same_hits(scene.trace(origins.astype(dtype), DOWN), scene.trace(origins.astype("f4"), DOWN))


def test_fields_of_packed_records_are_read_though_unaligned(scene):
    origins, directions = random_rays((50,))
    records = np.zeros(50, [("tag", "u1"), ("origin", "f4", 3)])
    records["origin"] = origins
    assert_same_hits(scene.trace(records["origin"], directions), scene.trace(origins, directions))


def test_no_rays_give_empty_results(scene):
    assert scene.trace(np.empty((4, 0, 3)), DOWN, outputs=["normal"]).normal.shape == (4, 0, 3)
    assert scene.trace_all(ABOVE, DOWN, max_hits=0).t.shape == (0,)
    assert scene.contains(np.empty((0, 3))).shape == (0,)


def test_broadcast_rays_are_never_expanded(scene):
    origins, directions = random_rays((600,), dtype=np.float64)
    out = np.empty((600, 600), bool)
    tracemalloc.start()
    assert scene.occluded(origins[:, None], directions, out=out) is out
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000
    assert_array_equal(out[17], scene.occluded(origins[17], directions))


def test_out_is_overwritten_in_all_its_fields(scene):
    earlier = scene.trace(*random_rays((99,)), outputs=["normal"])
    t, normal = earlier.t, earlier.normal
    assert scene.trace(*random_rays((99,), 1), out=earlier) is earlier
    expected = scene.trace(*random_rays((99,), 1), outputs=["normal"])
    assert_array_equal(t, expected.t)
    assert_array_equal(normal, expected.normal)


def test_out_may_hold_each_rays_own_input(scene):
    origins, directions = random_rays((90, 100))
    hits = scene.trace(origins, directions, outputs=["position"])
    expected = scene.trace(hits.position, -directions, tmax=hits.t, ignore=hits)
    assert expected.hit.any()
    assert_same_hits(scene.trace(hits.position, -directions, tmax=hits.t, ignore=hits, out=hits), expected)


@pytest.mark.parametrize(
    "view", [lambda a: a[0, 0], lambda a: a[::-1], lambda a: a.swapaxes(0, 1), lambda a: a[:, -1:]]
)
def test_out_that_holds_another_rays_input_is_refused(scene, view):
    origins, directions = random_rays((9, 9))
    hits = scene.trace(origins, directions, outputs=["position"])
    with pytest.raises(ValueError, match="out would overwrite origins"):
        scene.trace(view(hits.position), directions, out=hits)


def test_out_may_lie_beside_its_input_but_not_in_it(scene):
    memory = np.ones(40)
    points = memory[:30].reshape(10, 3)
    assert_array_equal(
        scene.signed_distance(points, out=memory[30:]), scene.signed_distance(np.ones((10, 3)))
    )
    with pytest.raises(ValueError, match="out would overwrite points"):
        scene.signed_distance(points, out=memory[29:39])


READ_ONLY = np.broadcast_to(False, (4,))


@pytest.mark.parametrize(
    "arguments, error, words",
    [
        ({"origins": np.zeros((4, 2))}, ValueError, r"origins has shape \(4, 2\)"),
        ({"origins": 1.0}, ValueError, r"origins has shape \(\)"),
        ({"origins": None}, TypeError, "origins must hold real numbers"),
        ({"origins": [[1, 2, 3], [4]]}, ValueError, "origins is not an array"),
        ({"directions": np.ones((5, 3))}, ValueError, r"directions has shape \(5, 3\).*\(4,\)"),
        ({"directions": np.ones(3, complex)}, TypeError, "directions must hold real numbers"),
        ({"directions": np.zeros(3, "M8[s]")}, TypeError, "directions must hold real numbers"),
        ({"tmax": np.ones(3)}, ValueError, "tmax has shape"),
        ({"tmin": -1}, ValueError, "0 <= tmin <= tmax"),
        ({"poses": np.eye(3)}, ValueError, "poses has shape"),
        ({"mask": 256}, ValueError, "mask is 256"),
        ({"mask": 1.5}, TypeError, "mask must hold integers"),
        ({"ignore": np.zeros((4, 3))}, TypeError, "ignore must hold integers"),
        ({"flags": "cull"}, TypeError, "flags must be an integer"),
        ({"flags": 2**70}, ValueError, "flags is 1180"),
        ({"origins": [np.nan, 0, 0]}, ValueError, "ray is bad: its origin"),
        ({"flags": 0x30}, ValueError, "flags 0x30 exclude each other"),
        ({"out": np.empty(5, bool)}, ValueError, r"out does not fit.*bool array of shape \(4,\)"),
        ({"out": np.empty(4, np.float32)}, ValueError, "out does not fit"),
        ({"out": np.empty(8, bool)[::2]}, ValueError, "out does not fit"),
        ({"out": READ_ONLY}, ValueError, "out does not fit"),
        ({"out": [False] * 4}, TypeError, "out must be a NumPy array"),
        ({"tmax": np.broadcast_to(1.0, (2**50, 1))}, MemoryError, "broadcast to more than"),
    ],
)
def test_a_wrong_argument_is_named(scene, arguments, error, words):
    with pytest.raises(error, match=words):
        scene.occluded(**({"origins": np.ones((4, 3)), "directions": DOWN} | arguments))


def test_wrong_options_of_traces_are_named(scene):
    with pytest.raises(ValueError, match="outputs is 'normals'"):
        scene.trace(ABOVE, DOWN, outputs=["normals"])
    with pytest.raises(ValueError, match="max_hits is -1"):
        scene.trace_all(ABOVE, DOWN, max_hits=-1)
    with pytest.raises(TypeError, match="out must be the Hits"):
        scene.trace(ABOVE, DOWN, out=np.empty(6, np.float32))


def test_a_transposed_pose_or_transform_is_refused(scene):
    matrices = np.tile(np.eye(4), (3, 1, 1, 1))
    matrices[2, 0] = translation([1, 0, 0]).T
    with pytest.raises(ValueError, match="poses must end in the row"):
        scene.trace(ABOVE, DOWN, poses=matrices)
    with pytest.raises(ValueError, match="transforms must end in the row"):
        raykiln.MovingWorlds(scene, matrices)


def test_arrays_whose_dtype_is_only_equal_to_the_usual_one_are_read_and_written_in_place():
    scene = raykiln.Scene.from_mesh([[0, 0, 0], [4, 0, 0], [0, 4, 0]])
    origins = np.array([[1, 1, 5], [1, 2, 3]], np.longlong)
    earlier = pickle.loads(pickle.dumps(scene.trace(origins, [0, 0, 1])))
    t = earlier.t
    assert scene.trace(origins, [0, 0, -1], outputs=["normal"], out=earlier) is earlier
    assert t.tolist() == [5, 3]
    assert earlier.normal.tolist() == [[0, 0, 1]] * 2
