"""Headers that claim more than their files hold, read by a process with little memory."""

import json
import resource
import struct
import subprocess

import pytest
from support import PROGRAM, T0, refusal, write, write_obj

CLAIM = 400_000_000
PLY = (
    "ply\nformat {} 1.0\nelement vertex {}\nproperty float x\nproperty float y\n"
    "property float z\nelement face {}\nproperty list uint uint vertex_indices\nend_header\n"
)
NPY = f"{{'descr': '<f4', 'fortran_order': False, 'shape': ({CLAIM}, 6), }}\n".encode()


def gltf(**view):
    accessor = {"componentType": 5126, "type": "VEC3", "count": CLAIM - 1, **view}
    return json.dumps(
        {
            "asset": {"version": "2.0"},
            "scenes": [{"nodes": [0]}],
            "nodes": [{"mesh": 0}],
            "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
            "accessors": [accessor],
            "bufferViews": [{"buffer": 0, "byteLength": 3}],
            "buffers": [{"uri": "data:;base64,AAAA", "byteLength": 3}],
        }
    )


CORNERS = "0 0 0\n1 0 0\n0 1 0\n"
FILES = {
    "vertices.ply": PLY.format("ascii", CLAIM, 1) + CORNERS,
    "faces.ply": PLY.format("ascii", 3, CLAIM) + CORNERS + "3 0 1 2\n",
    "corners.ply": PLY.format("binary_little_endian", 3, 1).encode() + bytes(36) + struct.pack("<I", CLAIM),
    "vertices.off": f"OFF\n{CLAIM} 1 0\n{CORNERS}",
    "faces.off": f"OFF\n3 {CLAIM} 0\n{CORNERS}3 0 1 2\n",
    "corners.off": f"OFF\n3 1 0\n{CORNERS}{CLAIM} 0 1 2\n",
    "triangles.stl": bytes(80) + struct.pack("<I", CLAIM) + bytes(50),
    "view.gltf": gltf(bufferView=0),
    "zeros.gltf": gltf(),
    "chunk.glb": struct.pack("<4sIII4s", b"glTF", 2, 22, CLAIM, b"JSON") + b"{}",
    "rows.npy": b"\x93NUMPY\1\0" + struct.pack("<H", len(NPY)) + NPY + bytes(24),
}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (128 << 20, 128 << 20))


@pytest.mark.parametrize("name", FILES)
def test_a_false_claim_is_refused_for_what_it_is_and_not_for_want_of_memory(name):
    version = [PROGRAM, "--version"]
    if subprocess.run(version, capture_output=True, preexec_fn=cap_memory, check=False).returncode:
        pytest.skip("a sanitized build cannot start under the cap")
    write(name, FILES[name])
    if name.endswith(".npy"):
        command = ["trace", write_obj("a.obj", [T0]), "--rays", name]
    else:
        command = ["bake", name, "-o", "a.rks"]
    message = refusal(*command, "--threads", 1, preexec_fn=cap_memory)
    assert f"{name}: " in message
    assert "memory" not in message
