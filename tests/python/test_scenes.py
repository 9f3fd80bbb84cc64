import copy
import pickle

import numpy as np
import pytest
import raykiln
from numpy.testing import assert_allclose, assert_array_equal
from raykiln import InputError, Instances, Mesh, Scene
from shapes import (
    ABOVE,
    DOWN,
    FACE,
    MAP_OFFSET,
    TRIANGLE,
    assert_same_hits,
    layers,
    random_rays,
    rigid_motions,
    translation,
)

RAYS = random_rays((500,))


@pytest.mark.parametrize("compress", [None, "cpu", "gpu"])
def test_a_saved_scene_opens_as_it_was(scene, tmp_path, compress):
    path = tmp_path / "ring ü.rks"
    scene.save(path, compress=compress)
    assert path.read_bytes() == scene.to_bytes(compress=compress)
    with raykiln.open(path) as opened:
        assert_same_hits(opened.trace(*RAYS), scene.trace(*RAYS))
        assert (opened.info().bytes < scene.info().bytes) == (compress is not None)
        assert opened.to_bytes() == scene.to_bytes()
        opened.move(translation([0, 0, 1]))
        assert_allclose(opened.bounds, scene.bounds + [0, 0, 1], atol=1e-5)


def test_files_that_are_missing_or_damaged_say_so(scene, tmp_path):
    with pytest.raises(FileNotFoundError):
        raykiln.open(tmp_path / "absent.rks")
    with pytest.raises(OSError, match="absent"):
        scene.save(tmp_path / "absent" / "scene.rks")
    damaged = bytearray(scene.to_bytes())
    damaged[len(damaged) // 2] ^= 1
    with pytest.raises(InputError) as raised:
        Scene.from_bytes(damaged)
    assert pickle.loads(pickle.dumps(raised.value)).status == "CORRUPT"


@pytest.mark.parametrize("count", range(3))
def test_empty_and_tiny_meshes_work(count):
    scene = Scene.from_mesh(layers(3)[: 3 * count], np.arange(3 * count).reshape(-1, 3))
    assert pickle.loads(pickle.dumps(scene)).trace_all(ABOVE, DOWN).count == count
    assert len(scene.meshes[0].decode().geometries[0].vertices) == 3 * count
    assert not Scene.from_meshes([]).occluded(ABOVE, DOWN)


def test_the_layout_of_a_meshs_arrays_does_not_change_the_scene(ring):
    vertices = np.float32(ring.vertices)
    expected = Scene.from_mesh(vertices, ring.faces).to_bytes()
    for dtype in ("i2", "i4", ">i4", "u4", "u8"):
        assert Scene.from_mesh(np.asfortranarray(vertices), ring.faces.astype(dtype)).to_bytes() == expected


@pytest.mark.parametrize(
    "make, error, words",
    [
        (lambda: Scene.from_mesh(np.zeros((3, 2)), FACE), ValueError, r"vertices has shape \(3, 2\)"),
        (lambda: Scene.from_mesh(TRIANGLE, [[0, 1, 2, 0]]), ValueError, r"faces has shape \(1, 4\)"),
        (lambda: Scene.from_mesh(TRIANGLE, [[0, 1, 2], [0, 1, 3]]), ValueError, r"faces\[1, 2\] is 3"),
        (lambda: Scene.from_mesh(TRIANGLE, [[0, 1, 2**32 + 2]]), ValueError, r"faces\[0, 2\] is 4294967298"),
        (lambda: Scene.from_mesh(TRIANGLE, [[0, -1, 2]]), ValueError, r"faces\[0, 1\] is -1"),
        (lambda: Scene.from_mesh(TRIANGLE, [[0.0, 1, 2]]), TypeError, "faces must hold integers"),
        (lambda: Scene.from_mesh(TRIANGLE[:2]), ValueError, "in threes"),
        (lambda: Scene.from_mesh(TRIANGLE + [0, np.inf, 0]), InputError, "triangle 0"),
        (lambda: Scene.from_mesh(TRIANGLE, quality="high"), ValueError, "quality is 'high'"),
        (lambda: Scene.from_meshes([Mesh(TRIANGLE), "bunny.obj"]), TypeError, r"meshes\[1\]"),
        (lambda: Scene.from_meshes([Mesh(TRIANGLE)], Instances(1, np.eye(4))), InputError, "mesh is 1"),
        (lambda: Instances([0, 0], translation(np.zeros((3, 3)))), ValueError, "one for each instance"),
        (lambda: Instances(0, translation([1, 2, 3]).T), ValueError, "translation is the last column"),
        (lambda: Scene.from_mesh(TRIANGLE).move([np.eye(4)] * 2), ValueError, "but 1 instances move"),
        (lambda: Scene.from_mesh(TRIANGLE).move(np.eye(4), 1), ValueError, r"instances\[0\] is 1"),
        (lambda: Scene.from_mesh(TRIANGLE).refit(TRIANGLE), InputError, "updatable=True"),
        (lambda: Scene.from_mesh(TRIANGLE).to_bytes(compress="zip"), ValueError, "compress is 'zip'"),
        (lambda: raykiln.Worlds([TRIANGLE]), TypeError, "each of scenes must be"),
        (lambda: Scene.from_baked([Scene.from_mesh(TRIANGLE)]), TypeError, "each of meshes must be"),
        (lambda: Scene.from_meshes([Mesh(TRIANGLE)], reuse="old.rks"), TypeError, "reuse must be"),
        (lambda: Scene.from_meshes([Mesh(TRIANGLE)], np.eye(4)), TypeError, "instances must be"),
        (lambda: Scene.from_meshes([Mesh(TRIANGLE, name=None)]), TypeError, r"meshes\[0\].name must be"),
        (lambda: raykiln.set_threads(-1), ValueError, "count is -1"),
    ],
)
def test_a_wrong_argument_is_named(make, error, words):
    with pytest.raises(error, match=words):
        make()


@pytest.mark.parametrize("offset", [np.zeros(3), MAP_OFFSET])
def test_moving_instances_gives_the_scene_that_baking_them_there_does(ring, offset):
    meshes = [Mesh(ring.vertices + offset, ring.faces, name="ring"), Mesh(TRIANGLE)]
    before, after = rigid_motions(3), rigid_motions(3, seed=1)
    scene = Scene.from_meshes(meshes, Instances([0, 1, -1], before, masks=[3, 0, 1], ids=[7, 8, 9]))
    unmoved, original = copy.copy(scene), scene.to_bytes()
    scene.move(after[[2, 0]], [2, 0])
    scene.move(after[1], 1)
    expected = Scene.from_meshes(meshes, Instances([0, 1, -1], after, masks=[3, 0, 1], ids=[7, 8, 9]))
    assert scene.to_bytes() == expected.to_bytes()
    assert unmoved.to_bytes() == original


def test_instances_read_back_and_can_be_replaced():
    scene = Scene.from_mesh(TRIANGLE / 64 + MAP_OFFSET, FACE)
    assert_array_equal(scene.instances.transforms, [np.eye(3, 4)])
    scene.instances = Instances(0, translation([[0, 0, 1], [0, 0, 2]]), masks=[1, 0], hit_groups=5)
    again = Scene.from_bytes(scene.to_bytes()).instances
    assert (again.masks.tolist(), again.hit_groups.tolist(), again.ids.tolist()) == ([1, 0], [5, 5], [0, 1])
    hits = scene.trace(MAP_OFFSET + [1 / 64, 1 / 64, 5], DOWN)
    assert (hits.t, hits.u) == (4, 0.25)


@pytest.mark.parametrize("offset", [np.zeros(3), MAP_OFFSET])
def test_a_refitted_mesh_gives_the_hits_of_a_new_one(ring, tmp_path, offset):
    Scene.from_meshes([Mesh(TRIANGLE), ring], updatable=True).save(tmp_path / "scene.rks")
    scene = raykiln.open(tmp_path / "scene.rks")
    scene.instances = Instances(1, np.eye(4))
    rays = RAYS[0] + offset, RAYS[1]
    for stretch in (0.5, 2):
        bent = ring.vertices * [1, 1, stretch] + offset
        scene.refit(bent, ring.faces, mesh=1)
        assert_same_hits(scene.trace(*rays), Scene.from_mesh(bent, ring.faces).trace(*rays))
    with pytest.raises(InputError, match="indices|index"):
        scene.refit(bent, ring.faces[::-1], mesh=1)
    assert_same_hits(pickle.loads(pickle.dumps(scene)).trace(*rays), scene.trace(*rays))


def test_a_scene_describes_and_decodes_itself(ring):
    boxes = np.float32([[[0, 0, 0], [1, 2, 3]]])
    meshes = [Mesh(ring.vertices + MAP_OFFSET, ring.faces, name="ring"), Mesh.from_boxes(boxes, opaque=False)]
    scene = Scene.from_meshes(meshes, Instances([0, 0, 1], np.eye(4)))
    info, faces = scene.info(), len(ring.faces)
    assert (info.meshes, info.instances, info.boxes) == (2, 3, 1)
    assert (info.triangles, info.instanced_triangles, info.bytes) == (faces, 2 * faces, len(scene.to_bytes()))
    baked = scene.meshes[0]
    assert (baked.name, baked.statistics().items, scene.statistics().items) == ("ring", faces, 3)
    assert_allclose(baked.bounds, ring.bounds + MAP_OFFSET, rtol=0, atol=1e-6)
    assert_allclose(baked.tree_boxes(0), [baked.bounds], rtol=0, atol=1e-5)
    assert len(baked.tree_boxes(99)) == baked.statistics().leaves
    corners = baked.decode().geometries[0].vertices
    assert_allclose(corners.reshape(-1, 3, 3), ring.triangles + MAP_OFFSET, rtol=0, atol=1e-6)
    decoded = scene.meshes[1].decode().geometries[0]
    assert (decoded.vertices.tolist(), decoded.opaque, decoded.is_boxes) == (boxes.tolist(), False, True)


def test_unchanged_meshes_are_found_and_reused(scene, ring):
    meshes = [Mesh(TRIANGLE), ring]
    assert scene.find_meshes(meshes) == [None, 0]
    assert scene.find_meshes(meshes, quality="fast") == [None, None]
    assert Scene.from_meshes(meshes, reuse=scene).info().reused_meshes == 1


def test_scenes_baked_apart_join_into_the_one_baked_whole(scene, ring):
    parts = [Scene.from_mesh(TRIANGLE).meshes[0], scene.meshes[0]]
    assert Scene.from_baked(parts).to_bytes() == Scene.from_meshes([Mesh(TRIANGLE), ring]).to_bytes()


def test_every_use_of_a_closed_scene_raises_and_its_parts_live_on(scene, ring, tmp_path):
    scene.save(tmp_path / "scene.rks")
    opened = raykiln.open(tmp_path / "scene.rks")
    mesh, worlds = opened.meshes[0], raykiln.Worlds([opened])
    opened.close()
    opened.close()
    uses = [
        lambda: opened.trace(ABOVE, DOWN),
        lambda: opened.nearest(ABOVE),
        lambda: opened.move(np.eye(4)),
        lambda: opened.refit(TRIANGLE),
        lambda: opened.bounds,
        lambda: opened.tree_boxes(1),
        lambda: pickle.dumps(opened),
        lambda: raykiln.Worlds([opened]),
        lambda: Scene.from_meshes([], reuse=opened),
        opened.info,
        opened.statistics,
    ]
    for use in uses:
        with pytest.raises(ValueError, match="closed"):
            use()
    assert len(mesh.decode().geometries[0].vertices) == 3 * len(ring.faces)
    assert_same_hits(worlds.trace(RAYS[0][None], RAYS[1]), scene.trace(*RAYS))
    assert_same_hits(pickle.loads(pickle.dumps(worlds)).trace(RAYS[0][None], RAYS[1]), scene.trace(*RAYS))
