"""Debian's assimp-testmodels, against trimesh and against each other."""

import json
from pathlib import Path

import numpy as np
import pytest
import trimesh
from gltf_writer import Gltf
from numpy.testing import assert_allclose
from support import info, opacities_of, refusal, run, triangles_of, write

MODELS = Path("/usr/share/assimp/models")
pytestmark = pytest.mark.skipif(not MODELS.is_dir(), reason="assimp-testmodels is not installed")

# Files that are broken on purpose, or hold no triangles, with words from each refusal.
REFUSED = {
    "box_UTF16BE.obj": "UTF-16",
    "number_formats.obj": '"3.1+e2"',
    "invalid.off": "line 7",
    "issue623.ply": "a list cannot have",
    "pond.0.ply": "claims 70051 of vertex",
    "BoxWithInfinites.glb": "not finite",
    "IncorrectVertexArrays/Cube.gltf": "35 corners",
    "IndexOutOfRange/*": "past the 24 vertices",
    "MissingBin/*": "BoxTextured0.bin",
    "RecursiveNodes.gltf": "cycle",
    "sceneWrongType.gltf": "scene must be",
    "badArray.gltf": "primitives must be",
    **dict.fromkeys(
        [
            "point_cloud.obj",
            "testline.obj",
            "testpoints.obj",
            "points.ply",
            "TestNoRootNode/*",
        ],
        "no triangles",
    ),
    **dict.fromkeys(["*Mode_0[0-37-9].gltf", "*Mode_10.gltf"], "no triangles"),
}
# Trimesh reads no fans or skins, and refuses a fault in a material.
COUNTED = {
    "*Mode_05.gltf": 2,
    "*Mode_12.gltf": 2,
    "simple_skin.gltf": 8,
    "badObject.gltf": 12,
}
FILES = [
    str(path.relative_to(MODELS))
    for folder in ["OBJ", "PLY", "STL", "OFF", "glTF2"]
    for path in sorted((MODELS / folder).rglob("*"))
    if path.suffix.lower() in {".obj", ".ply", ".stl", ".off", ".gltf", ".glb"} and "draco" not in path.parts
]


def look_up(table, path):
    return next((value for pattern, value in table.items() if path.match(pattern)), None)


def bounds(triangles):
    return np.array([triangles.min((0, 1)), triangles.max((0, 1))])


@pytest.mark.parametrize("name", FILES)
def test_counts_and_bounds_match_trimesh(name):
    path = MODELS / name
    if words := look_up(REFUSED, path):
        assert words in refusal("info", path)
    elif count := look_up(COUNTED, path):
        assert info(path)["instanced_triangles"] == count
    else:
        ours = triangles_of(path)
        theirs = trimesh.load(path, force="mesh", process=False, skip_materials=True).triangles
        assert len(ours) == len(theirs)
        assert_allclose(bounds(ours), bounds(theirs), atol=1e-6 * np.abs(theirs).max())


def test_gltf_1_is_refused_by_its_version():
    assert '"1.0"' in refusal("info", MODELS / "glTF/BoxTextured-glTF/BoxTextured.gltf")
    assert "GLB version 1" in refusal("info", MODELS / "glTF/BoxTextured-glTF-Binary/BoxTextured.glb")


@pytest.fixture
def assimp():
    if "needs assimp" in refusal("info", write("probe.fbx", "?")):
        pytest.skip("assimp was not found")


@pytest.mark.usefixtures("assimp")
@pytest.mark.parametrize(
    ("name", "triangles", "instances"),
    [
        ("FBX/spider.fbx", 1368, 19),
        ("Collada/duck.dae", 4212, 1),
        ("Collada/duck.zae", 4212, 1),
        ("3DS/fels.3ds", 768, 1),
        ("3MF/box.3mf", 12, 1),
    ],
)
def test_assimp_reads_its_formats(name, triangles, instances):
    about = info(MODELS / name)
    assert (about["instanced_triangles"], about["instances"]) == (triangles, instances)


@pytest.mark.usefixtures("assimp")
def test_draco_gives_the_shape_of_the_plain_file():
    plain = triangles_of(MODELS / "glTF2/2CylinderEngine-glTF-Binary/2CylinderEngine.glb")
    packed = MODELS / "glTF2/draco/2CylinderEngine.gltf"
    assert_allclose(bounds(triangles_of(packed)), bounds(plain), atol=0.5)
    assert (info(packed)["meshes"], info(packed)["instances"]) == (29, 67)


@pytest.mark.usefixtures("assimp")
def test_assimp_gives_opacity_and_reports_what_is_left_out():
    glass = {"extensions": {"KHR_materials_transmission": {"transmissionFactor": 1}}}
    mist = {"pbrMetallicRoughness": {"baseColorFactor": [1, 1, 1, 0.5]}, "alphaMode": "BLEND"}
    model = Gltf(
        extensionsRequired=["KHR_draco_mesh_compression"],
        extensionsUsed=["KHR_draco_mesh_compression", "KHR_materials_transmission"],
        materials=[{}, {"alphaMode": "MASK"}, glass, mist],
        skins=[{"joints": [0]}],
        scenes=[{"nodes": [0, 1]}],
    )
    model.place(*(model.primitive(material=i) for i in range(4))).place(model.primitive(mode=0))
    assert opacities_of(model.save_glb()) == [True, False, False, False]
    warnings = run("info", "model.glb").stderr
    assert "skins are left out" in warnings
    assert "left out (3 of them)" in warnings


@pytest.mark.usefixtures("assimp")
def test_a_collada_file_of_cameras_has_no_triangles():
    assert "no triangles" in refusal("info", MODELS / "Collada/cameras.dae")


def test_draco_files_follow_the_rules_for_uris():
    root = json.loads((MODELS / "glTF2/draco/2CylinderEngine.gltf").read_text())
    root["buffers"][0]["uri"] = "../" + write("data.bin", "data")
    assert "outside the model's folder" in refusal("info", write("model/a.gltf", json.dumps(root)))


@pytest.mark.usefixtures("assimp")
def test_a_file_that_assimp_cannot_read_is_an_error():
    cut = write("cut.fbx", (MODELS / "FBX/spider.fbx").read_bytes()[:5000])
    assert "cut.fbx: assimp c" in run("info", cut, status=1).stderr
