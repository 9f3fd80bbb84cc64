import pickle
from pathlib import Path

import numpy as np
import pytest
import raykiln
from numpy.testing import assert_array_equal
from raykiln import InputError, Pipeline
from shapes import random_rays, rigid_motions
from test_tensors import HAS_GPU, cupy_arrays, needs_gpu, torch_on

ORIGINS, DIRECTIONS = random_rays((20, 30))
RAYS = np.concatenate([ORIGINS, np.zeros((20, 30, 1)), DIRECTIONS, np.full((20, 30, 1), 99)], -1, dtype="f4")
GROUPS = [("surface", 2.0), ("surface", 4.0)]


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    compiled = Pipeline.compile(
        Path(__file__).with_name("shaders.c"), cuda_architecture=90 if HAS_GPU else None
    )
    path = tmp_path_factory.mktemp("pipeline") / "shaders.rkp"
    path.write_bytes(compiled.to_bytes())
    return Pipeline.load(path)


@pytest.fixture
def scene(scene):
    scene.instances = raykiln.Instances(0, rigid_motions(2), hit_groups=[0, 1])
    return scene


@pytest.mark.parametrize(
    "library",
    [
        pytest.param(lambda: (np.array, np.asarray), id="numpy"),
        pytest.param(lambda: torch_on("cuda"), id="torch", marks=needs_gpu),
        pytest.param(cupy_arrays, id="cupy", marks=needs_gpu),
    ],
)
def test_a_dispatch_gets_its_global_and_local_arguments(pipeline, scene, library):
    send, fetch = library()
    hits = scene.trace(ORIGINS, DIRECTIONS)
    expected = np.where(hits.hit, hits.t * np.float32([2, 4])[hits.instance] + 0.5, -1)
    for threads, each in [(1, pipeline), (2, pipeline), (2, pickle.loads(pickle.dumps(pipeline)))]:
        raykiln.set_threads(threads)
        results = send(np.zeros((20, 30), "f4"))
        each.dispatch((30, 20), [255, scene, send(RAYS), results, 0.5], hit_groups=GROUPS)
        assert_array_equal(fetch(results), expected)


def test_a_pipeline_lists_its_exports(pipeline):
    assert list(pipeline.exports) == ["cast", "nothing", "measure", "surface"]
    assert (pipeline.exports["nothing"].kind, pipeline.exports["surface"].local_arguments_size) == ("miss", 4)


def test_wrong_arguments_and_records_are_named(pipeline, scene):
    results = np.zeros(600, "f4")
    good = [255, scene, RAYS, results, 0.5]
    for arguments, groups, words in [
        (
            good[1:],
            GROUPS,
            r'arguments are "pointer, pointer, pointer, constants\(1\)", but the pipeline takes',
        ),
        ([255, scene, RAYS[::2], results, 0.5], GROUPS, "an array among arguments must be contiguous"),
        (good, ["measure"], r"hit_groups\[0\] is 'measure'"),
        (good, None, r"hit_groups\[0\] has 0 bytes of arguments, but surface takes 4"),
        (good, GROUPS[:1], "hit group"),
    ]:
        with pytest.raises(ValueError, match=words):
            pipeline.dispatch(600, arguments, hit_groups=groups)
    scene.close()
    with pytest.raises(ValueError, match="closed"):
        pipeline.dispatch(600, good, hit_groups=GROUPS)


def test_bad_sources_and_bytes_are_refused(pipeline, tmp_path):
    (tmp_path / "bad.c").write_text("\nint x = ;\n")
    with pytest.raises(InputError, match=r"bad\.c:2"):
        Pipeline.compile(tmp_path / "bad.c")
    with pytest.raises(InputError):
        Pipeline(pipeline.to_bytes()[:-1])
