"""cmake --install."""

import re
import shutil
import tomllib
from pathlib import Path

import pytest
from jobs import BUILD, C_OUTPUT, CONSUMER, SOURCE, VERSION, attempt, check_cmake_project, check_command, run


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved once it is installed, since nothing in it may depend on its place."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def libraries(prefix):
    return next(prefix.rglob("libraykiln.a")).parent


def symbols(*arguments):
    return set(re.findall(r"^[0-9a-f]+ \w (\S+)$", run("nm", "--defined-only", *arguments), re.MULTILINE))


def test_the_command_works(prefix):
    check_command(prefix / "bin/raykiln")


def test_find_package_gives_both_libraries_and_all_that_the_device_header_includes(prefix):
    check_cmake_project(f"-DCMAKE_PREFIX_PATH={prefix}")
    includes = [f"-I{folder}" for folder in Path("built/device_includes.txt").read_text().split(";")]
    needed = run("c++", "-x", "c++", "-MM", *includes, prefix / "include/raykiln/cuda_device.h")
    assert "walk.cuh" in needed and str(SOURCE) not in needed


@pytest.mark.parametrize(
    "compiler, linking",
    [(["cc", "-std=c11"], []), (["cc", "-static"], ["--static"]), (["c++", "-x", "c++", "-std=c++11"], [])],
)
def test_pkg_config_serves_c_and_cpp(libraries, compiler, linking):
    search = {"PKG_CONFIG_PATH": libraries / "pkgconfig"}
    assert run("pkg-config", "--modversion", "raykiln", **search).strip() == VERSION
    flags = run("pkg-config", "--cflags", "--libs", *linking, "raykiln", **search).split()
    run(
        *compiler,
        "-Wall",
        "-Wextra",
        "-Werror",
        shutil.copy(CONSUMER / "main.c", "."),
        *flags,
        "-o",
        "program",
    )
    assert run("./program", LD_LIBRARY_PATH=libraries) == C_OUTPUT


def test_the_shared_library_exports_just_what_the_headers_declare(prefix, libraries):
    headers = "".join(path.read_text() for path in (prefix / "include/raykiln").glob("*.h"))
    declared = set(re.findall(r"^RK_API [^(]*\b(rk_\w+)\(", headers, re.MULTILINE))
    assert "rk_trace_closest" in declared
    assert symbols("--dynamic", libraries / "libraykiln.so") == declared


def test_every_global_of_the_static_library_starts_with_rk(libraries):
    names = symbols("--extern-only", libraries / "libraykiln.a")
    assert {name[:3] for name in names} == {"rk_"}


def test_python_and_cmake_give_one_version():
    assert tomllib.loads((SOURCE / "pyproject.toml").read_text())["project"]["version"] == VERSION


def test_missing_packages_are_all_named():
    hidden = ["-DCMAKE_FIND_ROOT_PATH=.", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"]
    result = attempt("cmake", "-S", SOURCE, "-B", "built", "-G", "Ninja", "-DRAYKILN_TOOLS=OFF", *hidden)
    assert result.returncode != 0
    assert (
        "apt-get install libxxhash-dev libzstd-dev libjansson-dev libpng-dev libmeshoptimizer-dev"
        in result.stderr
    )
