"""Runs the program, and makes and reads small files."""

import io
import json
import os
import struct
import subprocess
from pathlib import Path

import numpy as np

PROGRAM = Path(os.environ.get("RAYKILN", Path(__file__).parents[2] / "build/raykiln")).resolve()
DOWN = "1,1,5,0,0,-1\n"  # meets level(0) at t = 5, u = v = 0.25


def level(z):
    return [[0, 0, z], [4, 0, z], [0, 4, z]]


T0 = level(0)


def run(*arguments, status=0, **options):
    done = subprocess.run(
        [PROGRAM, *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
        **options,
    )
    assert done.returncode == status, done.stderr
    return done


def refusal(*arguments, status=1, **options):
    """The message of a run that fails and prints no result."""
    done = run(*arguments, status=status, **options)
    assert done.stdout == ""
    return done.stderr


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def write_obj(name, triangles):
    lines = [f"v {x!r} {y!r} {z!r}\n" for x, y, z in np.reshape(triangles, (-1, 3)).tolist()]
    return write(
        name,
        "".join(lines + [f"f {i + 1} {i + 2} {i + 3}\n" for i in range(0, len(lines), 3)]),
    )


def random_triangles(seed, count):
    random = np.random.default_rng(seed)
    return random.uniform(-1, 1, (count, 1, 3)) + random.uniform(-0.3, 0.3, (count, 3, 3))


def write_random_rays(name, seed, count, centre=(0, 0, 0)):
    random = np.random.default_rng(seed)
    rays = np.hstack([random.uniform(-1, 1, (count, 3)) + centre, random.normal(size=(count, 3))])
    np.save(name, rays)
    return rays


def info(path, *options):
    return json.loads(run("info", path, "--json", *options).stdout)


def trace(path, rays=DOWN, *options):
    """The rows of results, without their header."""
    return run("trace", path, "--rays", "-", *options, input=rays).stdout.splitlines()[1:]


def load_csv(text):
    return np.loadtxt(io.StringIO(text), delimiter=",", skiprows=1, ndmin=2)


def decoded(path, *options):
    """The JSON of a file's decoded GLB, and a function that gives an accessor's values."""
    run("decode", path, "-o", "decoded.glb", *options)
    data = Path("decoded.glb").read_bytes()
    (length,) = struct.unpack_from("<I", data, 12)
    root = json.loads(data[20 : 20 + length])

    def values(index):
        accessor = root["accessors"][index]
        view = root["bufferViews"][accessor["bufferView"]]
        kind = "<f4" if accessor["type"] == "VEC3" else "<u4"
        return np.frombuffer(data, kind, view["byteLength"] // 4, 28 + length + view["byteOffset"])

    return root, values


def triangles_of(path):
    """Every triangle in the world, in the order of its ids."""
    root, values = decoded(path)
    parts = []
    for node in root["nodes"]:
        matrix = np.reshape(node["matrix"], (4, 4))
        for primitive in root["meshes"][node["mesh"]]["primitives"]:
            if "indices" in primitive:
                vertices = values(primitive["attributes"]["POSITION"]).reshape(-1, 3)
                parts.append(vertices[values(primitive["indices"])] @ matrix[:3, :3] + matrix[3, :3])
    return np.concatenate(parts).reshape(-1, 3, 3)


def opacities_of(path):
    root, _ = decoded(path)
    return [
        root["materials"][part["material"]]["alphaMode"] == "OPAQUE"
        for part in root["meshes"][0]["primitives"]
    ]
