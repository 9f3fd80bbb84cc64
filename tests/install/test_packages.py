"""Wheels, the sdist, git and the .deb, after `make wheel deb`. Three of these build the library anew."""

import re
import sys
import zipfile
from pathlib import Path

import pytest
from jobs import BUILD, SOURCE, VERSION, check_cmake_project, check_command, run

PYTHON_JOB = """
import raykiln
scene = raykiln.Scene.from_mesh([[0, 0, 0], [4, 0, 0], [0, 4, 0]], [[0, 1, 2]])
scene.save("own.rks", compress="cpu")
print(raykiln.__version__, *(raykiln.open(name).trace([1, 1, 5], [0, 0, -1]).t for name in ("own.rks", "baked.rks")))
"""
IN_EVERY_LINUX = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so")
WITHOUT_KERNELS = "-DRAYKILN_CUDA=OFF"


def only(paths):
    (path,) = paths
    return path


def check_pip_install(requirement):
    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", requirement, CMAKE_ARGS=WITHOUT_KERNELS)
    check_command("venv/bin/raykiln")
    assert run("venv/bin/python", "-c", PYTHON_JOB) == f"{VERSION} 5.0 5.0\n"


@pytest.fixture
def wheel():
    return only(BUILD.glob(f"dist/raykiln-{VERSION}-cp311-abi3-*.whl"))


@pytest.fixture
def commit():
    return run("git", "-C", SOURCE, "rev-parse", "HEAD").strip()


def test_the_wheel_installs_and_needs_no_system_package(wheel):
    check_pip_install(wheel)
    packages = only(Path("venv").resolve().glob("lib/*/site-packages"))
    assert (packages / "raykiln/py.typed").exists()
    for binary in ("raykiln/_native.abi3.so", "raykiln_command/raykiln"):
        for name, path in re.findall(r"(lib\S+) => (\S+)", run("ldd", packages / binary)):
            assert IN_EVERY_LINUX.match(name) or Path(path).is_relative_to(packages)
    exported = run(
        "nm", "--dynamic", "--defined-only", "--just-symbols", packages / "raykiln/_native.abi3.so"
    )
    assert exported.split() == ["PyInit__native"]


def test_the_wheel_holds_the_gpu_kernels(wheel):
    if not list(BUILD.glob("rk_cuda_images/*.fatbin")):
        pytest.skip("there is no nvcc")
    fat_binary_magic = bytes.fromhex("50ed55ba")
    extension = zipfile.ZipFile(wheel).read("raykiln/_native.abi3.so")
    assert extension.count(fat_binary_magic) > len(list(SOURCE.glob("src/cuda/kernels/*.cu")))


def test_pip_installs_the_sdist():
    check_pip_install(BUILD / f"dist/raykiln-{VERSION}.tar.gz")


def test_pip_installs_from_git(commit):
    check_pip_install(f"git+{SOURCE.as_uri()}@{commit}")


def test_fetch_content_gives_both_libraries(commit):
    check_cmake_project(f"-DREPOSITORY={SOURCE.as_uri()}", f"-DCOMMIT={commit}", WITHOUT_KERNELS)


def test_the_deb_names_its_needs_and_its_files_work():
    package = only(BUILD.glob(f"raykiln_{VERSION}_*.deb"))
    needs = run("dpkg-deb", "--field", package, "Depends")
    assert all(library in needs for library in ("libzstd", "libjansson", "libpng", "libmeshoptimizer"))
    assert "Inst raykiln" in run("apt-get", "install", "--simulate", "--reinstall", package)
    run("dpkg-deb", "--extract", package, "root")
    check_command("root/usr/bin/raykiln")
    check_cmake_project(f"-DCMAKE_PREFIX_PATH={Path('root/usr').resolve()}")
