"""Help, exit statuses, and the care taken of files."""

import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from gltf_writer import Gltf
from support import DOWN, PROGRAM, level, random_triangles, refusal, run, write, write_obj

MANUAL = Path(__file__).parents[2] / "docs/command-line.md"


def test_every_command_has_help_and_every_option_is_in_the_manual():
    commands = re.findall(r"^  (\w+)  ", run("--help").stdout, re.MULTILINE)
    assert {"bake", "info", "verify", "trace", "render", "decode"} <= set(commands)
    for command in commands:
        text = run(command, "--help").stdout
        assert f"Usage: raykiln {command} " in text
        assert text == run("help", command).stdout
        assert [option for option in re.findall(r"--[a-z-]+", text) if option not in MANUAL.read_text()] == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "Commands:"),
        ("bak", "no command 'bak'"),
        ("bake -o a.rks", "needs a mesh file"),
        ("bake a.obj", "needs an output"),
        ("bake a.obj -o", "-o needs a value"),
        ("bake a.obj -o a.rks -o b.rks", "given once"),
        (
            "bake a.obj -o a.rks --quality good",
            "--quality takes fast|default|best, not 'good'",
        ),
        ("bake a.obj -o a.rks --threads -1", "--threads takes a whole number"),
        ("info a.rks --colour", "no option --colour"),
        ("info a.rks -o a.txt", "no option -o"),
        ("verify a.rks b.rks", "one file, not 2"),
        ("trace a.rks", "needs rays"),
        ("trace a.rks --rays r.csv -o b.rks", "will not write b.rks"),
        ("render a.rks -o a.jpg", "will not write a.jpg"),
        ("render a.rks -o a.png --size 0x9", "--size takes"),
        ("render a.rks -o a.png --eye 1,2", "--eye takes three numbers"),
        ("render a.rks -o a.png --eye 1,2,3 --target 1,2,3", "the same point"),
        ("render a.rks -o a.png --fov 180", "--fov takes"),
        ("decode a.rks", "needs an output"),
    ],
)
def test_bad_usage_exits_with_2_and_says_what_is_wrong(arguments, words):
    assert words in refusal(*arguments.split(), status=2)
    assert not list(Path().iterdir())


def test_no_output_replaces_an_input_under_any_name(triangle):
    run("bake", triangle, "-o", "a.rks")
    write("rays.csv", DOWN)
    write("list.txt", triangle)
    write("other.obj", "precious")
    write("buffer.bin", "precious")
    Path("link.rks").symlink_to(triangle)
    os.link("a.rks", "link.png")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for arguments in [
        f"bake {triangle} -o ./{triangle}",
        f"bake {triangle} -o link.rks",
        "bake --list list.txt -o list.txt",
        f"bake {triangle} -o buffer.bin",
        "trace a.rks --rays rays.csv -o rays.csv",
        "render a.rks -o link.png",
        "decode a.rks -o a.rks",
    ]:
        assert "would replace it" in refusal(*arguments.split())
    assert "named as a mesh file" in refusal("bake", "-o", "new.obj", triangle)
    assert "is not a scene file" in refusal("bake", "-o", "other.obj", triangle)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("command", "name", "words"),
    [
        ("trace --rays rays.csv", "more rays.csv", "holds rays"),
        ("trace --rays -", "rays.csv", "holds rays"),
        ("trace --rays rays.csv", "points.npy", "holds points"),
        ("trace --rays rays.csv", "link.csv", "does not hold results"),
        ("nearest --points points.npy", "buffer.bin", "does not hold results"),
        ("bake", "link.rks", "is not a scene file"),
        ("render", "Makefile", "is not a picture"),
        ("decode", "model.glb", "was not written by decode"),
    ],
)
def test_no_output_replaces_a_source_that_it_does_not_read(triangle, command, name, words):
    for table in ["rays.csv", "more rays.csv"]:
        write(table, DOWN)
    np.save("points.npy", np.ones((2, 3)))
    Gltf().place().save_glb()
    write("Makefile", "all:")
    for link in ["link.csv", "link.rks"]:
        Path(link).symlink_to(write("buffer.bin", "precious"))
    before = Path(name).read_bytes()
    assert f"{name} {words}, and the output would" in refusal(
        *command.split(), triangle, "-o", name, input=DOWN
    )
    assert Path(name).read_bytes() == before


@pytest.mark.parametrize(
    "command",
    [
        "trace --rays rays.csv -o out",
        "trace --rays rays.csv --query occluded -o out.txt",
        "trace --rays rays.csv -o out.npy",
        "nearest --points points.csv -o out.csv",
        "nearest --points points.csv -o out.npy",
        "render --size 8 -o out",
        "decode -o out.glb",
    ],
)
def test_an_empty_file_and_an_earlier_output_are_replaced(command):
    write("rays.csv", DOWN)
    write("points.csv", "1,1,1")
    output = Path(write(command.split()[-1], ""))
    run(*command.split(), write_obj("a.obj", [level(9), [[9, 0, 0], [9, 1, 0], [9, 0, 9]]]))
    first = output.read_bytes()
    run(*command.split(), write_obj("a.obj", [level(0)]))
    assert first not in {b"", output.read_bytes()}


def test_an_output_is_made_at_the_end_of_its_links(triangle):
    Path("store").mkdir()
    Path("store/latest.rks").symlink_to("first.rks")
    Path("a.rks").symlink_to(Path("store/latest.rks").absolute())
    run("bake", triangle, "-o", "a.rks")
    assert "ok" in run("verify", "store/first.rks").stdout
    assert Path("a.rks").is_symlink()
    assert Path("store/latest.rks").is_symlink()
    Path("lost.rks").symlink_to("gone/a.rks")
    assert "cannot write lost.rks" in refusal("bake", triangle, "-o", "lost.rks")


@pytest.mark.parametrize("form", ["none", "cpu"])
def test_verify_refuses_bytes_after_the_scene(triangle, form):
    run("bake", triangle, "-o", "a.rks", "--compress", form)
    scene = Path("a.rks").read_bytes()
    message = refusal("verify", write("b.rks", scene + b"\n"))
    assert f"ends at byte {len(scene):,} of a file of {len(scene) + 1:,} bytes" in message


def test_a_scene_file_of_any_ending_can_be_baked_again(triangle):
    run("bake", triangle, "-o", "level.bin")
    run("bake", triangle, triangle, "-o", "level.bin")
    assert "2 instances" in run("verify", "level.bin").stdout


def test_a_failed_bake_leaves_the_old_output(triangle):
    write("a.rks", "old")
    assert "gone.obj: No such file" in refusal("bake", triangle, "gone.obj", "-o", "a.rks")
    assert Path("a.rks").read_text() == "old"


def test_an_output_that_cannot_be_written_is_refused_before_the_work():
    assert "cannot write gone/a.rks" in refusal("bake", "gone.obj", "-o", "gone/a.rks")


@pytest.mark.parametrize(("handler", "status"), [(signal.SIG_IGN, 1), (signal.SIG_DFL, -signal.SIGXFSZ)])
@pytest.mark.parametrize(
    "command",
    [
        "bake -o out.rks",
        "trace --rays rays.csv -o out.csv",
        "render --size 64 -o out.png",
        "decode -o out.glb",
    ],
)
def test_a_write_that_fails_or_is_killed_leaves_the_old_output_and_no_litter(command, handler, status):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, handler)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    output = write(command.split()[-1], "old")
    inputs = [
        write_obj("a.obj", random_triangles(1, 100)),
        write("rays.csv", DOWN * 1000),
    ]
    message = refusal(*command.split(), "a.obj", status=status, preexec_fn=limit_file_size)
    assert ("File too large" in message) == (status == 1)
    assert Path(output).read_text() == "old"
    assert sorted(map(str, Path().iterdir())) == sorted([output, *inputs])


def test_a_full_standard_output_is_an_error(triangle):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [PROGRAM, "info", triangle],
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
            check=False,
        )
    assert done.returncode == 1
    assert "No space left" in done.stderr


def test_an_unknown_kind_of_file_is_refused_with_a_hint():
    assert "nor named as a mesh file" in refusal("info", write("a.step", "ISO-10303-21;" * 20))


def test_long_work_shows_progress_on_a_terminal_and_stops_cleanly(triangle):
    screen, terminal = os.openpty()
    endless = [
        "render",
        triangle,
        "-o",
        "a.png",
        "--size",
        "8192",
        "--samples",
        "64",
        "--threads",
        "1",
    ]
    with subprocess.Popen([PROGRAM, *endless], stderr=terminal) as process:
        os.close(terminal)
        shown = os.read(screen, 1000)
        process.terminate()
    os.close(screen)
    assert b"% drawing" in shown
    assert process.returncode == -signal.SIGTERM
    assert not Path("a.png").exists()
