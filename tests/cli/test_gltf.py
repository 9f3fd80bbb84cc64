"""glTF 2.0 and its extensions."""

import ctypes.util
import struct
from pathlib import Path

import numpy as np
import pytest
from gltf_writer import Gltf
from numpy.testing import assert_allclose
from support import (
    T0,
    info,
    level,
    opacities_of,
    refusal,
    run,
    trace,
    triangles_of,
    write,
)

DRACO = "KHR_draco_mesh_compression"
QUARTER_TURN = [0, 0, 0.5**0.5, 0.5**0.5]
RIBBON = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 2, 0]]


def test_embedded_external_and_glb_buffers_agree():
    model = Gltf().place()
    write("in here/data é/a b.bin", model.data)
    paths = [
        model.save(),
        model.save_glb(),
        model.save("in here/model.GLTF", uri="./data%20%C3%A9/a b.bin"),
    ]
    assert [triangles_of(path).tolist() for path in paths] == [[T0]] * 3


@pytest.mark.parametrize("kind", ["u1", "u2", "u4"])
def test_strided_positions_and_each_index_type_are_read(kind):
    model = Gltf()
    view = model.view([[9, *vertex, 9] for vertex in T0], "f4", byteStride=20)
    positions = model.accessor(T0, bufferView=view, byteOffset=4)
    model.place(
        {
            "attributes": {"POSITION": positions},
            "indices": model.accessor([2, 0, 1], kind),
        }
    )
    assert triangles_of(model.save()).tolist() == [[T0[2], T0[0], T0[1]]]


@pytest.mark.parametrize("has_view", [True, False])
def test_sparse_values_replace_stored_ones_or_zeros(has_view):
    model = Gltf()
    indices = {"bufferView": model.view([1, 2], "u2"), "componentType": 5123}
    sparse = {
        "count": 2,
        "indices": indices,
        "values": {"bufferView": model.view(T0[1:], "f4")},
    }
    positions = model.accessor(level(7), sparse=sparse)
    if not has_view:
        del model.root["accessors"][positions]["bufferView"]
    model.place({"attributes": {"POSITION": positions}})
    assert triangles_of(model.save()).tolist() == [[[0, 0, 7 * has_view], *T0[1:]]]


@pytest.mark.parametrize(
    ("mode", "corners"),
    [(5, [[0, 1, 2], [1, 3, 2], [2, 3, 4]]), (6, [[1, 2, 0], [2, 3, 0], [3, 4, 0]])],
)
def test_strips_and_fans_take_the_specified_order(mode, corners):
    model = Gltf()
    backwards = model.accessor([4, 3, 2, 1, 0], "u1")
    model.place(
        model.primitive(RIBBON, mode=mode),
        model.primitive(RIBBON[::-1], mode=mode, indices=backwards),
    )
    assert triangles_of(model.save()).tolist() == np.array(RIBBON)[corners].tolist() * 2


@pytest.mark.parametrize(
    ("kind", "normalized", "stored", "meant"),
    [
        ("i1", True, -128, -1),
        ("u1", True, 51, 0.2),
        ("i2", True, 32767, 1),
        ("u2", True, 65535, 1),
        ("i2", False, -9, -9),
        ("u4", False, 70000, 70000),
        ("f8", True, 2.5, 2.5),
    ],
)
def test_quantized_positions_are_scaled(kind, normalized, stored, meant):
    model = Gltf(extensionsRequired=["KHR_mesh_quantization"])
    model.place({"attributes": {"POSITION": model.accessor(stored * np.eye(3), kind, normalized=normalized)}})
    assert_allclose(triangles_of(model.save())[0], meant * np.eye(3), atol=1e-7)


def test_nodes_compose_and_become_instances_depth_first():
    model = Gltf(scenes=[{"nodes": [3]}, {"nodes": [2, 0]}], scene=1)
    mesh = model.mesh()
    model.add("nodes", mesh=mesh)
    model.add("nodes", mesh=mesh, matrix=[1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 1, 0, 0, 1])
    model.add(
        "nodes",
        children=[1],
        translation=[0, 0, 3],
        rotation=QUARTER_TURN,
        scale=[2, 1, 1],
    )
    model.add("nodes", mesh=mesh)
    path = model.save()
    assert_allclose(triangles_of(path), [[[0, 2, 3], [0, 10, 3], [-4, 2, 3]], T0], atol=1e-6)
    assert (info(path)["meshes"], info(path)["instances"]) == (1, 2)
    assert "left out 1 nodes with meshes that are not in scene 1" in run("info", path).stderr


def test_a_deep_hierarchy_needs_no_deep_stack():
    depth = 30000
    model = Gltf(nodes=[{"children": [i + 1]} for i in range(depth)]).place()
    assert trace(model.save()) == ["0,5,0.25,0.25,0,0,0"]


def test_a_file_without_nodes_gives_each_mesh():
    model = Gltf()
    model.mesh()
    model.mesh(model.primitive(level(1)))
    assert triangles_of(model.save()).tolist() == [T0, level(1)]


def test_primitives_without_triangles_keep_their_geometry_ids():
    model = Gltf()
    model.place(model.primitive(mode=0), {"attributes": {}}, model.primitive())
    assert trace(model.save()) == ["0,5,0.25,0.25,0,2,0"]
    assert "left out (3 of them)" in run("info", "model.gltf").stderr


def test_materials_that_light_passes_are_not_opaque():
    glass = {"extensions": {"KHR_materials_transmission": {"transmissionFactor": 1}}}
    model = Gltf(materials=[{}, {"alphaMode": "MASK"}, {"alphaMode": "BLEND"}, glass])
    model.place(model.primitive(), *(model.primitive(material=i) for i in range(4)))
    assert opacities_of(model.save()) == [True, True, False, False, False]


def test_morph_targets_take_the_weights_of_the_node_or_else_the_mesh():
    model = Gltf()
    targets = [{"POSITION": model.accessor([[0, 0, rise]] * 3)} for rise in (2, 8)]
    mesh = model.mesh(model.primitive(targets=targets), weights=[0.5, 0.25])
    model.add("nodes", mesh=mesh, weights=[1, 0])
    model.add("nodes", mesh=mesh)
    assert triangles_of(model.save()).tolist() == [level(2), level(3)]


def test_a_skin_follows_its_joints_and_not_its_node():
    model = Gltf(nodes=[{"translation": [0, 0, 1], "children": [1]}, {"translation": [0, 0, 9]}])
    inverses = np.array([np.eye(4)] * 2)
    inverses[1, 3, 2] = -5
    skin = model.add(
        "skins",
        joints=[0, 1],
        inverseBindMatrices=model.accessor(inverses.reshape(2, 16)),
    )
    primitive = model.primitive()
    for number, weights in enumerate([[1, 0.25, 0], [0, 0.75, 1]]):
        primitive["attributes"][f"JOINTS_{number}"] = model.accessor([[7, number, 0, 0]] * 3, "u1")
        primitive["attributes"][f"WEIGHTS_{number}"] = model.accessor(
            [[0, weight, 0, 0] for weight in weights]
        )
    model.place(primitive, skin=skin, translation=[100, 0, 0])
    assert triangles_of(model.save()).tolist() == [[[0, 0, 1], [4, 0, 4], [0, 4, 5]]]


def test_gpu_instances_apply_before_their_node():
    model = Gltf(extensionsRequired=["EXT_mesh_gpu_instancing"])
    attributes = {
        "TRANSLATION": model.accessor([[1, 0, 0], [0, 0, 1]]),
        "ROTATION": model.accessor([[0, 0, 0, 32767], [0, 0, 23170, 23170]], "i2", normalized=True),
        "SCALE": model.accessor([[1, 1, 1], [0.5, 1, 1]]),
    }
    model.place(
        scale=[2, 2, 2],
        extensions={"EXT_mesh_gpu_instancing": {"attributes": attributes}},
    )
    expected = [[[2, 0, 0], [10, 0, 0], [2, 8, 0]], [[0, 0, 2], [0, 4, 2], [-8, 0, 2]]]
    assert_allclose(triangles_of(model.save()), expected, atol=1e-6)


def compressed_view(model, values, mode, **fields):
    library = ctypes.CDLL(ctypes.util.find_library("meshoptimizer"))
    name = {
        "ATTRIBUTES": "VertexBuffer",
        "TRIANGLES": "IndexBuffer",
        "INDICES": "IndexSequence",
    }[mode]
    encode = getattr(library, "meshopt_encode" + name)
    packed = ctypes.create_string_buffer(4096)
    stride = values.nbytes // len(values)
    sizes = [ctypes.c_size_t(size) for size in (len(packed), len(values), stride)]
    size = encode(packed, sizes[0], values.tobytes(), *sizes[1:])
    compression = {
        **model.store(packed[:size]),
        "count": len(values),
        "byteStride": stride,
        "mode": mode,
        **fields,
    }
    return model.add(
        "bufferViews",
        buffer=1,
        byteLength=values.nbytes,
        extensions={"EXT_meshopt_compression": compression},
    )


@pytest.mark.parametrize("mode", ["TRIANGLES", "INDICES"])
def test_meshopt_compression_is_decoded(mode):
    model = Gltf(extensionsRequired=["EXT_meshopt_compression"], buffers=[{"byteLength": 36}])
    halves = np.array(T0, "u4") * 2 | 0xFF000000  # each is a mantissa times 2^-1
    positions = model.accessor(
        np.zeros((3, 3)),
        bufferView=compressed_view(model, halves, "ATTRIBUTES", filter="EXPONENTIAL"),
    )
    indices = model.accessor([0] * 3, "u4", bufferView=compressed_view(model, np.arange(3, dtype="u4"), mode))
    model.place({"attributes": {"POSITION": positions}, "indices": indices})
    assert triangles_of(model.save_glb()).tolist() == [T0]
    model.root["bufferViews"][0]["extensions"]["EXT_meshopt_compression"]["count"] = 10**9
    assert "cannot hold 1000000000 items" in refusal("info", model.save_glb())


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"mode": "ATTRIBUTES", "byteStride": 6}, 'mode "ATTRIBUTES" cannot have 3 items of 6 bytes'),
        ({"mode": "ATTRIBUTES", "byteStride": 260}, "3 items of 260 bytes"),
        ({"mode": "TRIANGLES"}, 'mode "TRIANGLES" cannot have 3 items of 12 bytes'),
        ({"mode": "TRIANGLES", "byteStride": 2, "count": 4}, "4 items of 2 bytes"),
        ({"mode": "INDICES"}, 'mode "INDICES" cannot have'),
        ({"filter": "OCTAHEDRAL"}, 'filter "OCTAHEDRAL" cannot have items of 12 bytes'),
        ({"filter": "QUATERNION"}, 'filter "QUATERNION" cannot have items of 12 bytes'),
        ({"buffer": 1}, "buffers[1]: it has no uri"),
    ],
)
def test_meshopt_settings_that_do_not_fit_are_refused(change, words):
    model = Gltf(buffers=[{"byteLength": 36}])
    view = compressed_view(model, np.array(T0, "f4"), "ATTRIBUTES")
    model.root["bufferViews"][view]["extensions"]["EXT_meshopt_compression"].update(change)
    model.place({"attributes": {"POSITION": model.accessor(T0, bufferView=view)}})
    assert words in refusal("info", model.save_glb())


@pytest.mark.parametrize(
    ("name", "kind", "stored", "meant"),
    [
        # The first two components lie on an octahedron, whose size the third gives.
        ("OCTAHEDRAL", "i1", [127, 0, 127, 0], [[0, 0, 0], [4, 0, 0], [0, -4, 0]]),
        ("OCTAHEDRAL", "i2", [0, 32767, 32767, 0], [[0, 0, 0], [-4, 0, 0], [0, 4, 0]]),
        # The last two bits name the largest component, which is left out: here z.
        ("QUATERNION", "i2", [0, 0, 0, 32766], [[0, 0, 0], [-4, 0, 0], [0, -4, 0]]),
    ],
)
def test_meshopt_filters_give_rotations(name, kind, stored, meant):
    model = Gltf(buffers=[{"byteLength": 8}])
    view = compressed_view(model, np.array([stored], kind), "ATTRIBUTES", filter=name)
    rotation = model.accessor([[0] * 4], kind, bufferView=view, normalized=True)
    model.place(extensions={"EXT_mesh_gpu_instancing": {"attributes": {"ROTATION": rotation}}})
    assert_allclose(triangles_of(model.save_glb()), [meant], atol=1e-3)


def test_a_glb_may_have_further_chunks_and_zeros_after_its_json():
    model = Gltf().place()
    chunks = [(b"JSON", model.text() + b"\0\0"), (b"BIN", model.data), (b"JSON", b"?"), (b"BIN", bytes(36))]
    body = b"".join(struct.pack("<I4s", len(data), kind) + data for kind, data in chunks)
    assert triangles_of(write("a.glb", struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body)).tolist() == [
        T0
    ]


def test_what_is_odd_but_has_one_meaning_is_read():
    model = Gltf(asset={"version": "2", "minVersion": "2.0"})
    strided = model.view([0, 9, 1, 9, 2, 9], "u2", byteStride=4)
    none = model.accessor(np.zeros(0), "u2")
    indices = model.accessor([0, 1, 2], "u2", bufferView=strided)
    model.place(model.primitive(indices=none), model.primitive(indices=indices), rotation=[0, 0, 0, 0])
    assert trace(model.save()) == ["0,5,0.25,0.25,0,1,0"]


def test_only_required_extensions_that_may_change_geometry_are_refused():
    looks = ["KHR_texture_basisu", "KHR_materials_unlit", "KHR_lights_punctual"]
    assert info(Gltf(extensionsRequired=looks, extensionsUsed=["ACME_bend"]).place().save())["triangles"] == 1
    assert "extension ACME_bend" in refusal("info", Gltf(extensionsRequired=["ACME_bend"]).place().save())


@pytest.mark.parametrize(
    ("uri", "words"),
    [
        ("../data.bin", "outside the model's folder"),
        ("%2e%2e%2fdata.bin", "outside the model's folder"),
        ("../model-too/data.bin", "outside the model's folder"),
        ("link.bin", "outside the model's folder"),
        ("{folder}/data.bin", "absolute path"),
        ("file://{folder}/data.bin", "never an address"),
        ("scheme:data.bin", "never an address"),
        ("data.bin%00", "no file can have the name"),
        ("//localhost/data.bin", "never an address"),
        ("a" * 5000, "no file can have the name"),
        ("a/" * 2046, "is too long"),
        ("data:,AAAA", "not base64"),
        ("data:;base64,==", "the data has 0 bytes"),
        ("gone.bin", "gone.bin: No such file"),
        ("data:application/octet-stream;base64,A*AA", "character 1"),
    ],
)
def test_a_uri_stays_in_the_models_folder(uri, words):
    model = Gltf().place()
    path = model.save("model/a.gltf", uri=uri.format(folder=Path.cwd()))
    write("model-too/data.bin", model.data)
    Path("model/link.bin").symlink_to(Path(write("data.bin", model.data)).resolve())
    assert words in refusal("info", path)


@pytest.mark.parametrize(
    ("array", "change", "words"),
    [
        (
            "accessors",
            {"count": 10**9},
            "accessors[0]: 1000000000 elements from byte 0 do not fit a view of 36",
        ),
        ("accessors", {"count": 2}, "2 corners are not a whole number of triangles"),
        ("accessors", {"type": "VEC2"}, "VEC3 is needed"),
        (
            "bufferViews",
            {"byteOffset": 4},
            "bufferViews[0]: it ends at byte 40 of a buffer of 36",
        ),
        ("bufferViews", {"byteStride": 4}, "byteStride is 4"),
        ("accessors", {"count": 2.5}, "count must be a whole number"),
        ("accessors", {"count": 1e30}, "count must be a whole number"),
        ("accessors", {"count": 2**32}, "count is 4294967296; the limit is"),
        ("accessors", {"byteOffset": 40}, "from byte 40 do not fit"),
        (
            "accessors",
            {"sparse": {"count": 1, "indices": {"componentType": 5122}}},
            "sparse: indices must be unsigned",
        ),
        ("meshes", {"primitives": [{"mode": 7}]}, "mode 7 is unknown"),
        ("nodes", {"children": 0}, "children must be an array"),
        ("nodes", {"children": [0, 0]}, "nodes[0] is already a child of nodes[0]"),
        ("nodes", {"scale": [1e300, 1, 1]}, "not finite as a float32"),
        ("nodes", {"mesh": 1}, "nodes[0]: there is no meshes[1]"),
        ("nodes", {"children": [0]}, "cycle"),
        ("nodes", {"scale": [1, 1]}, "scale must be 3 numbers"),
    ],
)
def test_a_fault_is_named_with_its_place(array, change, words):
    model = Gltf().place()
    model.root[array][0].update(change)
    assert words in refusal("info", model.save())


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"scenes": [{"nodes": [0, 0]}]}, "nodes[0]: it is in the scene twice"),
        ({"asset": {"version": "2.1", "minVersion": "2.1"}}, 'minVersion is "2.1"'),
        (
            {"extensionsRequired": [DRACO], "extensionsUsed": ["KHR_mesh_quantization"]},
            "together with KHR_mesh_q",
        ),
    ],
)
def test_a_fault_of_the_whole_file_is_named(fields, words):
    assert words in refusal("info", Gltf(**fields).place().save())


def test_parts_that_disagree_are_refused():
    model = Gltf()
    model.place(model.primitive(indices=model.accessor([0, 1, 2], "f4")))
    assert "indices must be unsigned integers" in refusal("info", model.save())

    model = Gltf()
    attributes = {"TRANSLATION": model.accessor(T0), "SCALE": model.accessor(T0[:2])}
    model.place(extensions={"EXT_mesh_gpu_instancing": {"attributes": attributes}})
    assert "SCALE has 2 elements, not 3" in refusal("info", model.save())

    model = Gltf()
    primitive = model.primitive()
    primitive["attributes"]["JOINTS_0"] = model.accessor([[-1, 0, 0, 0]] * 3, "i1")
    primitive["attributes"]["WEIGHTS_0"] = model.accessor([[1, 0, 0, 0]] * 3)
    model.place(primitive, skin=model.add("skins", joints=[0, 0]))
    assert "vertex 0 has joint -1 of 2" in refusal("info", model.save())
    model.root["skins"][0]["inverseBindMatrices"] = model.accessor(np.eye(4).reshape(1, 16))
    assert "1 inverse bind matrices for 2 joints" in refusal("info", model.save())


def test_an_index_past_the_vertices_is_refused():
    model = Gltf()
    model.place(model.primitive(indices=model.accessor([0, 1, 3], "u2")))
    assert "primitives[0]: index 3 is past the 3 vertices" in refusal("info", model.save())


def test_a_small_file_cannot_ask_for_unbounded_memory():
    model = Gltf()
    zeros = {"componentType": 5126, "type": "VEC3", "count": 60000}
    model.place(*({"attributes": {"POSITION": model.add("accessors", **zeros)}} for _ in range(450)))
    assert "the limit for files of" in refusal("info", model.save())
