"""OBJ, PLY, STL and OFF, as exporters write them."""

import struct
from pathlib import Path

import numpy as np
import pytest
from support import (
    T0,
    info,
    level,
    opacities_of,
    random_triangles,
    refusal,
    run,
    trace,
    triangles_of,
    write,
    write_obj,
)

SQUARE = [[[0, 0, 0], [4, 0, 0], [4, 4, 0]], [[0, 0, 0], [4, 4, 0], [0, 4, 0]]]
CORNERS = "0 0 0\n4 0 0\n4 4 0\n0 4 0\n"
VERTICES = "v 0 0 0\nv 4 0 0\nv 4 4 0\nv 0 4 0\n"
XYZ = "property float x\nproperty float y\nproperty float z\n"
FACE = "element face 1\nproperty list uchar int vertex_indices\n"
TEXT_PLY = f"ply\nformat ascii 1.0\nelement vertex 4\n{XYZ}{FACE}end_header\n{CORNERS}4 0 1 2 3\n"


def facets(triangles):
    loops = ("".join(f"vertex {x} {y} {z}\n" for x, y, z in triangle) for triangle in triangles)
    return "".join(f"facet normal 0 0 1\nouter loop\n{loop}endloop\nendfacet\n" for loop in loops)


def binary_ply(order="<", kind="f4", name="float", line_end="\n", vertices=T0):
    encoding = "little" if order == "<" else "big"
    header = f"ply\nformat binary_{encoding}_endian 1.0\nelement vertex 3\n{XYZ.replace('float', name)}{FACE}end_header\n"
    face = b"\3" + np.arange(3, dtype=order + "i4").tobytes()
    return header.replace("\n", line_end).encode() + np.array(vertices, order + kind).tobytes() + face


def binary_stl(header=b"", count=1):
    return header.ljust(80) + struct.pack("<I12fH", count, 0, 0, 1, *np.ravel(T0), 0)


SQUARES = {
    "triangles.obj": VERTICES + "f 1 2 3\nf 1 3 4",
    "quad.obj": VERTICES + "f 1 2 3 4\n",
    "negative.obj": "v 9 9 9\n" + VERTICES + "f -4 -3 -2 -1\nv 9 9 9\n",
    "faces first.obj": "f 1 2 3 4\n" + VERTICES,
    "attributes.obj": VERTICES + "vt 0 0\nvn 0 0 1\nf 1/1/1 2//1 3/1 4/-1/-1\n",
    "groups.obj": "o a\n" + VERTICES + "g b c\ns off\nusemtl d\nf 1 2 3\no e\ng\nf 1 3 4\n",
    "colours.obj": VERTICES.replace("\n", " 1 0.5 0\n") + "f 1 2 3 4\n",
    "continued.obj": VERTICES + "g a \\\n v\nf 1 2\\\r\n 3 \\ \n4\n",
    "comments.obj": "# C:\\models\\\n" + VERTICES + "\n \t\nf 1 2 3 4# quad\n",
    "numbers.obj": "v 0. .0 +0\nv 4e0 0 0\nv .4E+1 4000e-3 0\n\tv\t0\t04.0\t0\nf 1 2 3 4\n",
    "Größe 模型.OBJ": VERTICES + "f 1 2 3 4\n",
    "quad.ply": TEXT_PLY,
    "extras.PLY": "ply\nformat ascii 1.0\nMade by hand\nelement camera 1\nproperty list uchar float view\n"
    "comment x\nelement face 1\nproperty uchar red\nproperty list uint8 uint16 vertex_index\nproperty list uchar float uv\n"
    "element vertex 4\nproperty double z\nproperty int y\nproperty short x\nproperty uchar alpha\nend_header\n"
    "2 7 7\n9 4 0 1 2 3 2 .5 .5\n0 0 0 9\n0 0 4 9\n0 4 4 9\n0 4 0 9\n",
    "strips.ply": TEXT_PLY.replace("face", "tristrips").replace("4 0 1 2 3", "7 0 1 2 -1 0 2 3"),
    "solids.stl": f"solid a b\n{facets(SQUARE[:1])}endsolid a b\nsolid\n{facets(SQUARE[1:])}endsolid",
    "capitals.STL": f"  solid é\n{facets(SQUARE)}endsolid\n".upper().replace("0 0 1", "-1.#IND -NAN(IND) 1"),
    "parted.stl": f"solid\ncolor 1 0 0\n{facets(SQUARE)}endsolid\n".replace("end", "end "),
    "face outline.obj": VERTICES + "fo 1 2 3 4\n",
    "other elements.ply": TEXT_PLY.replace(FACE, f"obj_info x\nelement nothing 9\n{FACE}element face 0\n"),
    "unsigned strips.ply": TEXT_PLY.replace("face", "tristrips").replace(
        "4 0 1 2 3", "7 0 1 2 4294967295 0 2 3"
    ),
    "x z y.ply": TEXT_PLY.replace("y\nproperty float z", "z\nproperty float y").replace(
        CORNERS, "0 0 0\n4 0 0\n4 0 4\n0 0 4\n"
    ),
    "no keyword.off": f"4 1 0\n{CORNERS}4 0 1 2 3\n",
    "attributes.off": "STCNOFF\n40 1 0\n"
    + CORNERS.replace("\n", " 0 0 1 9 9 9 9 .5 .5\n") * 10
    + "4 0 1 2 3\n",
    "quad.off": f"OFF\n# counts\n4 1 0\n\n{CORNERS}4 0 1 2 3\n",
    "colours.off": "COFF 4 1 4\n" + CORNERS.replace("\n", " 255 0 0 255\n") + "4 0 1 2 3 1 0 0\n",
    "modelnet.off": f"OFF4 1 0\n{CORNERS}4 0 1 2 3\n",
}


@pytest.mark.parametrize("name", SQUARES)
def test_each_way_to_write_a_square_gives_the_same_triangles(name):
    assert triangles_of(write(name, SQUARES[name])).tolist() == SQUARE
    assert run("info", name).stderr == ""


@pytest.mark.parametrize("name", ["quad.obj", "quad.ply", "solids.stl", "quad.off"])
@pytest.mark.parametrize(("mark", "line_end"), [("\ufeff", "\r\n"), ("", "\r")])
def test_line_ends_and_a_byte_order_mark_change_nothing(name, mark, line_end):
    assert triangles_of(write(name, mark + SQUARES[name].replace("\n", line_end))).tolist() == SQUARE


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("i1", "char"),
        ("u1", "uint8"),
        ("i2", "short"),
        ("u2", "ushort"),
        ("i4", "int32"),
        ("u4", "uint"),
        ("f8", "double"),
    ],
)
def test_binary_ply_takes_every_type_in_both_byte_orders(order, kind, name):
    vertices = level(200 if kind[0] == "u" else -100)
    assert triangles_of(write("a.ply", binary_ply(order, kind, name, vertices=vertices))).tolist() == [
        vertices
    ]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_ply_data_byte_is_not_taken_for_a_line_end(line_end):
    vertices = [[1 + 10 * 2**-23, 0, 0], *T0[1:]]
    assert triangles_of(write("a.ply", binary_ply(line_end=line_end, vertices=vertices))).tolist() == [
        vertices
    ]
    assert triangles_of(write("b.ply", binary_ply(">", line_end=line_end))).tolist() == [T0]


def test_binary_ply_may_mix_triangles_and_quads():
    header = (
        f"ply\nformat binary_little_endian 1.0\nelement vertex 4\n{XYZ}property uchar red\n{FACE}end_header\n"
    )
    vertices = b"".join(struct.pack("<3fB", *map(float, line.split()), 9) for line in CORNERS.splitlines())
    faces = struct.pack("<B3iB4iB3i", 3, 0, 1, 2, 4, 0, 1, 2, 3, 3, 0, 2, 3)
    path = write("a.ply", header.replace("face 1", "face 3").encode() + vertices + faces)
    assert triangles_of(path).tolist() == [SQUARE[0], *SQUARE, SQUARE[1]]


@pytest.mark.parametrize(
    ("vertex", "layout", "index", "code"),
    [
        (
            "property float z\nproperty float x\nproperty float y\n",
            lambda x, y, z: struct.pack("<3f", z, x, y),
            "uint",
            "I",
        ),
        (
            XYZ + "property list uchar uchar tags\n",
            lambda *xyz: struct.pack("<3f2B", *xyz, 1, 7),
            "short",
            "h",
        ),
        (XYZ + "property float z\n", lambda x, y, z: struct.pack("<4f", x, y, z, z), "uint", "I"),
    ],
)
def test_binary_ply_may_lay_its_rows_out_in_any_way(vertex, layout, index, code):
    face = FACE.replace(" int ", f" {index} ")
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex 3\n{vertex}{face}end_header\n"
    rows = b"".join(layout(*corner) for corner in level(2)) + struct.pack(f"<B3{code}", 3, 0, 1, 2)
    assert triangles_of(write("a.ply", header.encode() + rows)).tolist() == [level(2)]


@pytest.mark.parametrize("form", ["%f", "%e", "%.9g", "%r"])
def test_long_text_files_give_each_number_exactly(form):
    corners = [
        [form % value for value in corner] for corner in random_triangles(1, 50).reshape(-1, 3).tolist()
    ]
    rows = "".join(" ".join(corner) + "\n" for corner in corners)
    rows += "".join(f"3 {i} {i + 1} {i + 2}\n" for i in range(0, 150, 3))
    header = f"ply\nformat ascii 1.0\nelement vertex 150\n{XYZ}{FACE.replace('1', '50')}end_header\n"
    expected = np.array(corners, float).astype("f4").reshape(-1, 3, 3).tolist()
    stl = f"solid\n{facets(np.reshape(corners, (-1, 3, 3)))}endsolid"
    for name, text in {"a.off": "OFF\n150 50 0\n" + rows, "a.ply": header + rows, "a.stl": stl}.items():
        assert triangles_of(write(name, text)).tolist() == expected


def test_a_folder_is_not_read_as_a_mesh():
    Path("a.obj").mkdir()
    assert "not a regular file" in refusal("info", "a.obj")


def test_the_triangles_of_a_strip_face_alike():
    corners = triangles_of(
        write(
            "a.ply",
            TEXT_PLY.replace("face", "tristrips").replace("0 1 2 3\n", "0 1 3 2\n"),
        )
    )
    assert np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]).tolist() == [[0, 0, 16]] * 2


@pytest.mark.parametrize("trailer", [b"", b"\r\n"])
def test_binary_stl_may_start_with_solid(trailer):
    assert trace(write("a.stl", binary_stl(b"solid part") + trailer)) == ["0,5,0.25,0.25,0,0,0"]


def test_text_far_from_the_origin_keeps_its_precision():
    offset = np.array([500000, 5400000, 0])
    path = write_obj("far.obj", np.array(T0) / 64 + offset)
    assert trace(path, "500000.015625,5400000.015625,5,0,0,-1") == ["0,5,0.25,0.25,0,0,0"]


def test_a_triangle_with_nan_for_x_keeps_its_id_and_is_reported():
    path = write_obj("a.obj", [[[np.nan, 0, 2], *level(2)[1:]], T0])
    assert trace(path) == ["0,5,0.25,0.25,0,0,1"]
    assert "never hit (1 of them)" in run("info", path).stderr
    assert "triangle 0" in refusal("info", write_obj("b.obj", [[[0, np.inf, 2], *level(2)[1:]], T0]))


def test_a_new_geometry_starts_where_obj_materials_change_opacity():
    write(
        "my materials.mtl",
        "newmtl wall\nd 1\nTr 1\nnewmtl green glass\nTr 0.5\nnewmtl leaf\nmap_d a.png\n",
    )
    write("more/b.mtl", "newmtl mist\nd -halo 0.2\n")
    uses = "".join(f"usemtl {name}\nf 1 2 3\n" for name in ["green glass", "leaf", "wall", "unknown", "mist"])
    libraries = "mtllib my materials.mtl more\\b.mtl\n" * 2 + f"mtllib {write('empty.mtl', '')}\n"
    path = write("a.obj", f"{libraries}{VERTICES}usemtl wall\n{uses}")
    assert opacities_of(path) == [False, True, False]
    assert info(path)["triangles"] == 5


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        (
            "a.obj",
            SQUARES["quad.obj"] + "l 1 2\np 1\nf 1 2\n",
            "points, lines and curves are left out (3 of them)",
        ),
        (
            "a.obj",
            SQUARES["quad.obj"] + "call other.obj\n",
            "1 unknown statements, the first on line 6",
        ),
        (
            "a.obj",
            "mtllib gone.mtl\nusemtl a\n" + SQUARES["quad.obj"],
            "taken as opaque: cannot read gone.mtl",
        ),
        ("a.ply", TEXT_PLY + "3 0 1 2\n", "8 bytes before the file"),
        (
            "a.ply",
            TEXT_PLY.replace("end_header", "element edge 1\nproperty int a\nproperty int b\nend_header")
            + "0 1\n",
            "left out (1 of them)",
        ),
        ("a.obj", "mtllib bad.mtl\nusemtl a\n" + SQUARES["quad.obj"], "bad.mtl: line 2: expected a number"),
        ("a.obj", "mtllib a.mtl" + "l" * 5000 + "\nusemtl a\n" + SQUARES["quad.obj"], "taken as opaque"),
        ("a.stl", binary_stl() + bytes(50), "room for 1 more"),
        ("a.stl", "solid\n" + facets(SQUARE), "may be cut short"),
        ("a.off", SQUARES["modelnet.off"] + "3 0 1 2\n", "before line 7"),
    ],
)
def test_nothing_is_left_out_in_silence(name, content, words):
    write("bad.mtl", "newmtl a\nd half\n")
    assert words in run("info", write(name, content)).stderr


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.obj", "", "empty"),
        (
            "a.obj",
            VERTICES,
            "no triangles; points, lines and curves are left out (4 of them)",
        ),
        ("a.obj", VERTICES + "f 1 2 5\n", "line 5: index 5 is past the 4 vertices"),
        ("a.obj", VERTICES + "f 1 2 4294967297\n", "index 4294967297"),
        ("a.obj", VERTICES + "f 0 1 2\n", "line 5: index 0"),
        ("a.obj", VERTICES + "f -5 1 2\n", "line 5: index -5"),
        (
            "a.obj",
            "v 0 0 0\r\nv 0,5 0 0\r\n",
            'line 2: expected a number, but found "0,5"',
        ),
        ("a.obj", "v 0 0\nv 0 0 0\n", "line 1: expected a number, but the line ends"),
        (
            "a.obj",
            "v\u00a00 0 0\n" + SQUARES["quad.obj"],
            'line 1: expected an OBJ statement, but found "v\\xC2\\xA00"',
        ),
        ("a.obj", SQUARES["quad.obj"].encode("utf-16"), "save it as UTF-8"),
        (
            "a.ply",
            TEXT_PLY.replace("2 3\n", "2 4\n"),
            "face 0: index 4 is not one of the 4 vertices",
        ),
        ("a.ply", TEXT_PLY.replace("4 0 0\n", "4 0 0 7\n"), "vertex 1: line 11"),
        ("a.ply", TEXT_PLY.replace("float z", "float w"), "no property z"),
        (
            "a.ply",
            TEXT_PLY.replace("vertex_indices", "corners"),
            "no list named vertex_indices",
        ),
        ("a.ply", binary_ply()[:-1], "face 0: the file ends"),
        ("a.ply", binary_ply()[:-1] + b"\xff", "face 0: index -"),
        (
            "a.ply",
            binary_ply().replace(b"vertex 3", b"vertex 4000000000"),
            "claims 4000000000 of vertex",
        ),
        (
            "a.stl",
            binary_stl(b"solid", 4000000000),
            "claims 4000000000 triangles, but the file holds 1",
        ),
        (
            "a.stl",
            "solid\n" + facets(SQUARE)[:-9],
            'expected "endfacet", but the file ends',
        ),
        ("a.off", f"OFF\n4000000000 1 0\n{CORNERS}", "claims 4000000000 vertices and 1 faces"),
        ("a.off", f"OFF\n5 1 0\n{CORNERS}", "vertex 4 of 5: line 7"),
        ("a.off", f"OFF\n4 1 0\n{CORNERS}3 0 1 4\n", "line 7: index 4"),
        ("a.off", "4OFF\n", "three dimensions"),
        ("a.off", f"OFF\n4 1 0\n{CORNERS}3 0 1 2\n".replace("4 0 0", "1e300 0 0"), "past the limit of 2^60"),
        ("a.off", f"OFF\n4 1 0\n{CORNERS}3 0 1 2\n".replace("4 0 0", "-inf 0 0"), "not finite"),
        ("a.off", "# only a remark\n", "three dimensions"),
        ("a.off", "OFX.\n", "three dimensions"),
        ("a.off", "OFF\n-1 0 0\n", 'expected a whole number, 0 or more, but found "-1"'),
        ("a.stl", SQUARES["solids.stl"].encode("utf-16"), "save it as UTF-8"),
        ("a.stl", ("\ufeff" + SQUARES["solids.stl"]).encode("utf-16-be"), "save it as UTF-8"),
        ("a.stl", "solid\nfacet\nend\nsolid", 'line 3: expected "vertex", "endloop" or "endfacet"'),
        ("a.ply", TEXT_PLY.replace(FACE, f"element vertex 0\n{XYZ}"), "two vertex elements"),
        ("a.ply", TEXT_PLY.replace("vertex 4", "vertex 4294967296"), "4294967296 vertices; the limit is"),
        ("a.step", "ISO-10303-21;", ".obj, .ply"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(name, content, words):
    message = refusal("bake", write(name, content), "-o", "a.rks")
    assert f"{name}: " in message
    assert words in message
