"""Arrays of other libraries give NumPy's results to the bit, and stay where they are."""

import copy
import os
from types import SimpleNamespace

import numpy as np
import pytest
import raykiln
from numpy.testing import assert_array_equal
from shapes import MAP_OFFSET, random_rays, rigid_motions

HAS_GPU = os.path.exists("/dev/nvidiactl")
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="there is no GPU")
HIT_OUTPUTS = ["position", "normal", "offset", "vertices", "front_facing", "instance_id"]


def emulated():
    if HAS_GPU or "RAYKILN_EMULATOR" not in os.environ:
        pytest.skip("the emulated GPU is not in use")
    import emulated_arrays

    return emulated_arrays.asarray, np.asarray


def torch_on(device):
    torch = pytest.importorskip("torch")

    def fetch(tensor):
        assert tensor.device.type == device
        return tensor.cpu().numpy()

    return lambda array: torch.tensor(array, device=device), fetch


def cupy_arrays():
    cupy = pytest.importorskip("cupy")
    return cupy.asarray, cupy.ndarray.get


def jax_arrays():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    jax = pytest.importorskip("jax")
    jax.config.update("jax_enable_x64", True)

    def fetch(array):
        assert array.device.platform == "gpu"
        return np.asarray(array)

    return jax.numpy.asarray, fetch


@pytest.fixture(
    params=[
        pytest.param(emulated, id="emulated"),
        pytest.param(lambda: torch_on("cpu"), id="torch-cpu"),
        pytest.param(lambda: torch_on("cuda"), id="torch-cuda", marks=needs_gpu),
        pytest.param(cupy_arrays, id="cupy", marks=needs_gpu),
        pytest.param(jax_arrays, id="jax", marks=needs_gpu),
    ]
)
def library(request):
    send, fetch = request.param()

    def check(query, fields, *arrays, **options):
        sent = {
            name: send(value) if isinstance(value, np.ndarray) else value for name, value in options.items()
        }
        found, expected = query(*map(send, arrays), **sent), query(*arrays, **options)
        for field in fields:
            assert_array_equal(fetch(getattr(found, field)), getattr(expected, field), strict=True)
        if not fields:
            assert_array_equal(fetch(found), expected, strict=True)

    return SimpleNamespace(send=send, fetch=fetch, check=check)


@pytest.mark.parametrize("dtype, offset", [(np.float32, np.float32(0)), (np.float64, MAP_OFFSET)])
def test_rays_with_every_option(library, ring, dtype, offset):
    motions = rigid_motions(2)
    motions[:, :3, 3] += offset
    scene = raykiln.Scene.from_meshes([ring], raykiln.Instances(0, motions, masks=[1, 2]))
    origins, directions = random_rays((20,), dtype=dtype)
    rays = (origins + offset)[:, None], directions.astype(np.float32)
    options = {"tmin": 0.1, "tmax": np.linspace(0.5, 2, 20), "mask": np.arange(20)[:, None] % 4}
    options["ignore"] = scene.trace(*rays).ids.copy()
    library.check(
        scene.trace, ["t", "u", "v", "ids", "hit", *HIT_OUTPUTS], *rays, outputs=HIT_OUTPUTS, **options
    )
    library.check(scene.trace_all, ["t", "ids", "count"], *rays, max_hits=3, **options)
    library.check(scene.occluded, [], *rays, **options)
    library.check(
        scene.trace, ["t", "position"], origins, directions, poses=motions.astype(dtype), outputs=["position"]
    )


def test_strided_tensors_mix_with_host_arrays_and_earlier_hits(library, scene):
    origins, directions = random_rays((60,))
    packed = library.send(np.hstack([origins, directions]))
    first = scene.trace(packed[::2, :3], directions[::2])
    second = scene.trace(packed[::2, :3], packed[::2, 3:], ignore=first)
    expected = scene.trace_all(origins[::2], directions[::2], max_hits=2)
    assert_array_equal(np.stack([library.fetch(first.t), library.fetch(second.t)], -1), expected.t)
    assert library.fetch(scene.occluded(packed[:0, :3], [0, 0, 1])).shape == (0,)


def test_bad_rays_are_marked(library, scene):
    origins, directions = random_rays((40,))
    directions[7] = 0
    library.check(scene.trace, ["t"], origins, directions, check=False)
    library.check(scene.occluded, [], origins, directions, check=False)


def test_compressed_moved_and_refitted_scenes_and_worlds_of_them(library, ring):
    baked = raykiln.Scene.from_meshes(
        [ring, ring], raykiln.Instances([1, -1, 0], rigid_motions(3)), updatable=True
    )
    scenes = [raykiln.Scene.from_bytes(baked.to_bytes(compress="gpu"))]
    scenes += [copy.copy(scenes[0]), copy.copy(scenes[0])]
    scenes[1].move(library.send(rigid_motions(3, seed=1)))
    scenes[2].refit(library.send(ring.vertices * 0.7), ring.faces, mesh=1)
    library.check(raykiln.Worlds(scenes).trace, ["t", "ids"], *random_rays((3, 70)))
    library.check(scenes[2].trace, ["t", "ids"], *random_rays((70,)))


@pytest.mark.parametrize(
    "worlds, instances, offset", [(5, 4, np.float32(0)), (1, 200, MAP_OFFSET), (2, 0, np.float32(0))]
)
def test_moving_worlds_are_built_where_their_transforms_are(library, ring, worlds, instances, offset):
    meshes = [(ring.vertices + offset, ring.faces)]
    scene = raykiln.Scene.from_meshes(meshes, raykiln.Instances(np.zeros(instances, int), np.eye(4)))
    transforms = np.tile(np.eye(4, dtype=offset.dtype), (worlds, instances, 1, 1))
    transforms[..., :3, 3] = random_rays((worlds, instances))[0]
    origins, directions = random_rays((worlds, 40))
    expected = raykiln.MovingWorlds(scene, transforms).trace(origins + offset, directions)
    hits = raykiln.MovingWorlds(scene, library.send(transforms)).trace(
        library.send(origins + offset), directions
    )
    assert_array_equal(library.fetch(hits.t), expected.t)
    assert_array_equal(library.fetch(hits.ids), expected.ids)


def test_a_gpu_leaves_out_instances_with_bad_transforms_and_its_worlds_refuse_host_rays(
    library, scene, request
):
    if request.node.callspec.id == "torch-cpu":
        pytest.skip("that is no GPU")
    transforms = np.tile(np.eye(4, dtype="f4"), (3, 1, 1, 1))
    transforms[1:, 0, 0, 3] = np.nan, 1e30
    worlds = raykiln.MovingWorlds(scene, library.send(transforms))
    origin = np.float32([[1, 0.1, 5]])
    assert library.fetch(worlds.occluded(library.send(origin), [0, 0, -1])).tolist() == [True, False, False]
    with pytest.raises(ValueError, match="must be on the device"):
        worlds.occluded(origin, [0, 0, -1])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_points(library, scene, dtype):
    points = random_rays((6, 10), dtype=dtype)[0] / 2
    fields = ["distance", "position", "u", "v", "ids", "normal"]
    library.check(
        scene.nearest, fields, points, radius=np.linspace(0, 1, 10), signed=True, outputs=["normal"]
    )
    library.check(scene.signed_distance, [], points)
    library.check(scene.signed_distance, [], points, radius=scene.nearest(points).distance)
    library.check(scene.contains, [], points)


@needs_gpu
def test_batches_of_several_chunks(scene):
    send, fetch = torch_on("cuda")
    origins, directions = random_rays((3001,))
    worlds = raykiln.Worlds([scene, scene])
    expected = worlds.trace(origins[None, :, None], directions).t
    assert_array_equal(fetch(worlds.trace(send(origins)[None, :, None], send(directions)).t), expected)


@needs_gpu
def test_torch_work_is_queued_on_the_current_stream_without_waiting_and_can_be_captured(scene):
    torch = pytest.importorskip("torch")
    origins, directions = random_rays((1000,))
    expected = scene.trace(origins, directions).t
    source, towards = torch.tensor(origins, device="cuda"), torch.tensor(directions, device="cuda")
    late = torch.full_like(source, torch.nan)
    hits = scene.trace(late, towards)
    torch.cuda.synchronize()
    with torch.cuda.stream(side := torch.cuda.Stream()):
        scene.trace(late, towards, out=hits)
        torch.cuda._sleep(500_000_000)
        late.copy_(source)
        scene.trace(late, towards, out=hits)
        assert not side.query()
        assert_array_equal(hits.t.cpu(), expected)

    transforms = torch.eye(4, device="cuda").repeat(1, 1, 1, 1)
    worlds = raykiln.MovingWorlds(scene, transforms)
    late.fill_(torch.nan)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        captured = scene.trace(late, towards)
        worlds.move(transforms)
        moved = worlds.trace(late[None], towards)
    late.copy_(source)
    transforms[0, 0, 2, 3] = 1
    graph.replay()
    assert_array_equal(captured.t.cpu(), expected)
    scene.move(transforms[0])
    assert_array_equal(moved.t[0].cpu(), scene.trace(origins, directions).t)


def test_tensors_with_gradients_are_read_and_other_widths_are_refused(scene):
    torch = pytest.importorskip("torch")
    origin = torch.tensor([1, 0.1, 5], requires_grad=True)
    assert scene.occluded(origin, [0, 0, -1])
    with pytest.raises(TypeError, match="origins must be float32"):
        scene.occluded(origin.half(), [0, 0, -1])


@needs_gpu
def test_cupy_work_is_queued_on_the_current_stream(scene):
    cupy = pytest.importorskip("cupy")
    origins, directions = random_rays((1000,))
    source, towards, busy = cupy.asarray(origins), cupy.asarray(directions), cupy.ones(1 << 28, "f4")
    late = cupy.full_like(source, np.nan)
    scene.trace(late, towards)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True):
        for _ in range(50):
            busy += 1
        late[...] = source
        assert_array_equal(scene.trace(late, towards).t.get(), scene.trace(origins, directions).t)
