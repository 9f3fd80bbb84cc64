"""Compiling, describing and running pipelines. Each command is a fresh process."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import PROGRAM, level, refusal, run, write, write_obj

REPOSITORY = Path(__file__).parents[2]
PICTURE = "#include <raykiln/picture.h>\n#include <raykiln/shader.h>\n"
SIGNATURE = 'RK_GLOBAL_ROOT_SIGNATURE(RK_PICTURE_SIGNATURE, "");\n'


@pytest.fixture(scope="module")
def pathtracer(tmp_path_factory):
    output = tmp_path_factory.mktemp("pipeline") / "pathtracer.rkp"
    run(
        "pipeline",
        "compile",
        REPOSITORY / "examples/shaders/pathtracer.c",
        "-o",
        output,
    )
    return output


def draw(pipeline, scene, options, **keywords):
    run(
        "pipeline",
        "run",
        pipeline,
        "--scene",
        scene,
        "-o",
        "a.png",
        *options.split(),
        **keywords,
    )
    return np.asarray(Image.open("a.png"), dtype=float) / 255


def linear(picture):
    return np.where(picture <= 0.04045, picture / 12.92, ((picture + 0.055) / 1.055) ** 2.4)


def fill(name, colour):
    return (
        f"RK_RAY_GENERATION({name}, rk_picture, rk_none) {{\n"
        f"  globals->pixels[rk_dispatch_index(self).x] = rk_make3({colour}); }}\n"
    )


def test_a_pipeline_runs_with_neither_source_nor_compiler(triangle):
    write(
        "with space/shaders.c",
        PICTURE + SIGNATURE + '#include "near.h"\n' + fill("red", "RED"),
    )
    write("with space/near.h", "#include <far.h>\n" + fill("blue", "0, 0, ONE"))
    write("elsewhere/far.h", "#define RED ONE, 0, 0\n")
    options = ["--include", "elsewhere", "--define", "ONE=1", "-o", "a.rkp"]
    run(
        "pipeline",
        "compile",
        "with space/shaders.c",
        *options,
        env={**os.environ, "TMPDIR": "elsewhere"},
    )
    assert os.listdir("elsewhere") == ["far.h"]
    Path("with space/shaders.c").unlink()
    for name, colour in [("red", [1, 0, 0]), ("blue", [0, 0, 1])]:
        picture = draw("a.rkp", triangle, f"--size 3x1 --shader {name}", env={"PATH": "/nowhere"})
        assert (picture == colour).all()
    assert "no ray generation shader green" in refusal(
        "pipeline",
        "run",
        "a.rkp",
        "--scene",
        triangle,
        "-o",
        "a.png",
        "--shader",
        "green",
    )


def test_info_describes_a_pipeline_and_never_loads_it(triangle):
    mark = '__attribute__((constructor)) static void mark(void) { fclose(fopen("ran", "w")); }\n'
    write(
        "a.c",
        "#include <stdio.h>\n" + PICTURE + SIGNATURE + mark + fill("red", "1, 0, 0"),
    )
    run("pipeline", "compile", "a.c", "-o", "a.rkp")
    Path("ran").unlink(missing_ok=True)
    info = json.loads(run("pipeline", "info", "a.rkp", "--json").stdout)
    assert info["bytes"] == Path("a.rkp").stat().st_size
    assert (info["max_depth"], info["cuda"]) == (1, None)
    [export] = info["exports"]
    assert (export["name"], export["kind"]) == ("red", "ray generation")
    assert export["identifier"][:16] in run("pipeline", "info", "a.rkp").stdout
    assert not Path("ran").exists()
    draw("a.rkp", triangle, "--size 1")
    assert Path("ran").exists()


def test_compiler_errors_reach_the_user_and_leave_no_output():
    write("bad.c", PICTURE + fill("red", "first_typo, 0, second_typo"))
    message = refusal("pipeline", "compile", "bad.c", "-o", "a.rkp")
    assert re.search(r"raykiln: error: bad\.c:4:.*first_typo", message)
    assert "second_typo" in message
    write("plain.c", "int nothing;")
    assert "declares no shader" in refusal("pipeline", "compile", "plain.c", "-o", "a.rkp")
    write("wide.c", PICTURE.encode("utf-16"))
    assert "not C source in UTF-8" in refusal("pipeline", "compile", "wide.c", "-o", "a.rkp")
    assert not Path("a.rkp").exists()


def test_exports_keep_the_order_of_their_declaration_across_headers_and_macros():
    write(
        "shared.h",
        PICTURE + "#define MISS(name) RK_MISS(name, rk_none, rk_none, float) {} "
        'RK_LOCAL_ROOT_SIGNATURE("pointer", #name);\nMISS(c)\n',
    )
    write("a.c", '#include "shared.h"\nMISS(b) MISS(a)\n')
    run("pipeline", "compile", "a.c", "-o", "a.rkp")
    info = json.loads(subprocess.check_output([PROGRAM, "pipeline", "info", "a.rkp", "--json"]))
    assert [export["name"] for export in info["exports"]] == ["c", "b", "a"]


def test_folders_and_defines_never_become_compiler_options():
    write("lib", ". -fno-such-option\n")
    write("@lib/colour.h", "#define COLOUR 1, 0, 0\n")
    source = PICTURE + '#include "colour.h"\n' + SIGNATURE + fill("red", "COLOUR")
    write("@lib/a.c", source)
    write("a.c", source)
    run("pipeline", "compile", "@lib/a.c", "-o", "a.rkp")
    run("pipeline", "compile", "a.c", "--include", "@lib", "-o", "a.rkp")
    message = refusal("pipeline", "compile", "a.c", "--define", "@lib", "-o", "a.rkp")
    assert "does not start with a name" in message


def test_an_error_inside_a_macro_of_ours_names_the_users_line():
    write("a.c", PICTURE + fill("red", "1, 0, 0") + fill("red", "1, 0, 0"))
    ended = subprocess.run(
        [PROGRAM, "pipeline", "compile", "a.c", "-o", "a.rkp"], capture_output=True, check=False
    )
    assert re.search(rb"raykiln: error: a\.c:5:\d+: error: redefinition", ended.stderr)


def test_an_interrupted_compilation_leaves_no_files():
    write("a.c", PICTURE)
    write("interrupter", "#!/bin/sh\nkill -TERM $PPID\n")
    Path("interrupter").chmod(0o700)
    Path("scratch").mkdir()
    ended = subprocess.run(
        [PROGRAM, "pipeline", "compile", "a.c", "--compiler", "./interrupter", "-o", "a.rkp"],
        env={**os.environ, "TMPDIR": "scratch"},
        check=False,
    )
    assert ended.returncode == -signal.SIGTERM
    assert not os.listdir("scratch")


def test_files_that_cannot_run_say_why(pathtracer, triangle):
    whole = pathtracer.read_bytes()
    run(
        "pipeline",
        "compile",
        REPOSITORY / "examples/shaders/occlusion.c",
        "-o",
        "other.rkp",
    )
    for name, words in [
        (write("cut.rkp", whole[:-1]), "ends at byte"),
        (write("changed.rkp", whole[:-1] + b"?"), "checksum"),
        (triangle, "not a raykiln pipeline"),
        ("other.rkp", "root signature is"),
    ]:
        message = refusal("pipeline", "run", name, "--scene", triangle, "-o", "a.png")
        assert name in message
        assert words in message


@pytest.mark.parametrize("offset", [0, 5e6])
def test_the_path_tracer_lights_an_open_floor_as_the_integral_says(pathtracer, offset):
    floor = write_obj("floor.obj", [np.add(level(0), [offset, 0, 0])])
    view = f"--eye {offset + 1},-1,2 --target {offset + 1},1,0 --up z --fov 1"
    seen = linear(draw(pathtracer, floor, f"--size 16 --samples 64 {view}")).mean(axis=(0, 1))
    forward = np.array([0, 1, -1]) / np.sqrt(2)
    sun = np.array([-1.1, 0, 1]) + 0.35 * forward
    # The mean of sqrt(cos) over directions weighted by cos is 4/5.
    sky = np.array([0.75, 0.76, 0.78]) + 0.8 * np.array([-0.55, -0.42, -0.16])
    light = sky + np.array([1.25, 1.05, 0.8]) * sun[2] / np.linalg.norm(sun) - 0.12 * forward[2]
    np.testing.assert_allclose(seen, light * [0.56, 0.52, 0.45], rtol=0.01)


def test_the_path_tracer_draws_the_picture_in_the_manual_on_any_thread_count(
    pathtracer,
):
    example = PROGRAM.parent / "examples/courtyard"
    if not example.exists():
        pytest.skip("the examples are not built")
    view = re.search("--eye.*", subprocess.check_output([example], text=True))[0]
    options = f"--size 80x44 --samples 32 {view} --threads"
    picture = draw(pathtracer, "courtyard.rks", options + " 1")
    assert (picture == draw(pathtracer, "courtyard.rks", options + " 3")).all()
    manual = linear(np.asarray(Image.open(REPOSITORY / "docs/images/pathtracer.jpg")) / 255)
    coarse = manual.reshape(11, manual.shape[0] // 11, 20, -1, 3).mean(axis=(1, 3))
    difference = linear(picture).reshape(11, 4, 20, 4, 3).mean(axis=(1, 3)) - coarse
    assert np.abs(difference).max() < 0.08
    assert np.abs(difference).mean() < 0.01


@pytest.mark.parametrize("action", ["compile", "info", "run"])
def test_every_option_is_in_the_manual(action):
    manual = (REPOSITORY / "docs/command-line.md").read_text()
    options = re.findall(r"--[a-z-]+", run("pipeline", action, "--help").stdout)
    assert options
    assert [option for option in options if option not in manual] == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "needs compile, info or run"),
        ("build a.c", "needs compile, info or run"),
        ("compile -o a.rkp", "needs a file of shaders"),
        ("compile a.c b.c -o c.c", "will not write c.c"),
        ("compile a.c -o a.rkp --gpu-architecture 89", "needs --device"),
        ("run a.rkp -o a.png", "needs --scene"),
    ],
)
def test_bad_usage_exits_with_2(arguments, words):
    assert words in refusal("pipeline", *arguments.split(), status=2)


@pytest.mark.parametrize("page", ["pipelines.md", "porting-hlsl.md"])
def test_the_shaders_in_the_manual_compile(page):
    text = (REPOSITORY / "docs" / page).read_text()
    write("a.c", re.search(r"```c\n(#include <raykiln/shader.h>.*?)```", text, re.DOTALL)[1])
    assert run("pipeline", "compile", "a.c", "-o", "a.rkp").stderr == ""
