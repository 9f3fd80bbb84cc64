"""The main job, run through each way of installing. Tests work in a folder outside the checkout."""

import os
import re
import shutil
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["RAYKILN_BUILD"])
CONSUMER = SOURCE / "tests/install/consumer"
VERSION = re.search(r"project\(raykiln VERSION (\S+)", (SOURCE / "CMakeLists.txt").read_text())[1]
C_OUTPUT = f"{VERSION} t=5\n"


def attempt(*command, **variables):
    environment = {
        name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "MAKEFLAGS")
    }
    environment |= {name: str(value) for name, value in variables.items()}
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=environment, check=False
    )


def run(*command, **variables):
    result = attempt(*command, **variables)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def check_command(program):
    Path("triangle.obj").write_text("v 0 0 0\nv 4 0 0\nv 0 4 0\nf 1 2 3\n")
    Path("rays.csv").write_text("1,1,5,0,0,-1\n")
    run(program, "bake", "triangle.obj", "-o", "baked.rks", "--compress", "cpu")
    assert run(program, "trace", "baked.rks", "--rays", "rays.csv").splitlines()[1] == "0,5,0.25,0.25,0,0,0"
    run(program, "render", "baked.rks", "-o", "picture.png")
    assert Path("picture.png").read_bytes().startswith(b"\x89PNG")


def check_cmake_project(*options):
    shutil.copytree(CONSUMER, "project")
    run("cmake", "-S", "project", "-B", "built", "-G", "Ninja", *options)
    run("cmake", "--build", "built")
    assert run("built/with_shared") == run("built/with_static") == C_OUTPUT
    assert "libraykiln" in run("ldd", "built/with_shared")
    assert "libraykiln" not in run("ldd", "built/with_static")
