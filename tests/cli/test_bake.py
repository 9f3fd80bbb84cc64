"""bake, and what info, verify and decode make of its files."""

import json
from pathlib import Path

import numpy as np
import pytest
from gltf_writer import Gltf
from support import (
    T0,
    decoded,
    info,
    level,
    random_triangles,
    refusal,
    run,
    trace,
    write,
    write_obj,
    write_random_rays,
)


def bake(*arguments):
    return json.loads(run("bake", *arguments, "--json").stdout)


def test_the_summaries_match_the_file(triangle):
    summary = bake(triangle, write_obj("b.obj", [level(1), level(2)]), "-o", "a.rks")
    about = info("a.rks")
    for facts in (summary, about):
        assert (facts["triangles"], facts["instances"], facts["bytes"]) == (
            3,
            2,
            Path("a.rks").stat().st_size,
        )
    assert summary["build_seconds"] > 0
    assert about["bounds"] == {"min": [0, 0, 0], "max": [4, 4, 2]}
    assert min(about["bytes_by_part"].values()) >= 0
    assert "b.obj" in run("info", "a.rks", "--meshes").stdout
    assert run("verify", "a.rks").stdout.startswith("a.rks: ok")
    assert trace("a.rks") == ["0,3,0.25,0.25,1,0,1"]


def test_build_options_reach_the_file():
    path = write_obj("a.obj", random_triangles(1, 200))
    for quality in ["fast", "default", "best"]:
        bake(path, "-o", "a.rks", "--quality", quality)
        assert info("a.rks", "--meshes")["mesh_list"][0]["quality"] == quality
    bake(path, "-o", "b.rks", "--minimize-memory", "--updatable")
    assert info("b.rks", "--meshes")["mesh_list"][0]["updatable"]
    assert info("a.rks")["bytes_by_part"]["sub_boxes"] > info("b.rks")["bytes_by_part"]["sub_boxes"] == 0


@pytest.mark.parametrize(
    ("name", "shown"),
    [('a "b",\\é.obj', 'a "b",\\é.obj'), ("caf\udce9.obj", "caf?.obj")],
)
def test_names_stay_text_in_json(name, shown):
    assert info(write_obj(name, [T0]), "--meshes")["mesh_list"][0]["name"] == shown


def test_reuse_copies_what_is_unchanged_and_gives_the_bytes_of_a_clean_bake():
    names = [write_obj(f"parts/part {i}.obj", random_triangles(i, 20)) for i in range(30)]
    write(
        "parts/list.txt",
        "\ufeff# parts\r\n\r\n" + "".join(f"{Path(name).name}\r\n" for name in names),
    )
    again = ["--list", "parts/list.txt", "-o", "a.rks", "--reuse", "a.rks"]
    assert "nothing is reused" in run("bake", *again).stderr
    write_obj(names[7], random_triangles(99, 25))
    assert bake(*again)["reused_meshes"] == 29
    bake(*names, "-o", "clean.rks", "--threads", 1)
    assert Path("a.rks").read_bytes() == Path("clean.rks").read_bytes()


def test_a_damaged_mesh_is_never_reused():
    path = write_obj("a.obj", random_triangles(1, 200))
    bake(path, "-o", "clean.rks")
    data = bytearray(Path("clean.rks").read_bytes())
    data[len(data) // 2] ^= 1
    assert bake(path, "-o", "a.rks", "--reuse", write("damaged.rks", data))["reused_meshes"] == 0
    assert Path("a.rks").read_bytes() == Path("clean.rks").read_bytes()


@pytest.mark.parametrize(
    "command",
    [["verify"], ["info"], ["render", "-o", "a.png"], ["decode", "-o", "a.glb"]],
)
def test_a_damaged_scene_file_is_refused(command):
    bake(write_obj("a.obj", random_triangles(1, 200)), "-o", "a.rks")
    data = bytearray(Path("a.rks").read_bytes())
    write("cut.rks", data[:-100])
    data[len(data) // 2] ^= 1
    assert "checksum" in refusal(*command, write("changed.rks", data))
    assert "cut.rks" in refusal(*command, "cut.rks")
    assert "gone.rks: No such file" in refusal(*command, "gone.rks")


@pytest.mark.parametrize("centre", [(0, 0, 0), (500000, 5400000, 100)])
@pytest.mark.parametrize("options", [[], ["--boxes", "1"]])
def test_a_decoded_scene_bakes_to_the_same_hits_and_ids(centre, options):
    random = np.random.default_rng(5)
    model = Gltf()
    soups = [random_triangles(seed, 40).reshape(-1, 3) for seed in (1, 2)]
    soups[0][9, 0] = np.nan
    mesh = model.mesh(model.primitive(soups[0]), {"attributes": {}}, model.primitive(soups[1]))
    for mask in [255, 256, 255, 255]:
        rotation, scale = (
            random.normal(size=4).tolist(),
            random.uniform(-2, 2, 3).tolist(),
        )
        model.add(
            "nodes",
            mesh=mesh,
            rotation=rotation,
            scale=scale,
            translation=centre,
            extras={"raykiln": {"mask": mask}},
        )
    bake(
        model.save(),
        write_obj("b.obj", random_triangles(3, 40) + centre),
        "-o",
        "a.rks",
    )
    run("decode", "a.rks", "-o", "again.glb", *options)
    write_random_rays("rays.npy", 6, 1000, centre)
    first, second = (
        run("trace", path, "--rays", "rays.npy", "--query", "all").stdout for path in ["a.rks", "again.glb"]
    )
    assert {row.split(",")[4] for row in first.split()[1:]} == {"0", "2", "3", "4"}
    assert first.splitlines() == second.splitlines()


@pytest.mark.parametrize("distance", [100, 300, 1500, 5000])
@pytest.mark.parametrize("files", [1, 2])
def test_a_recentred_scene_decodes_to_the_same_hits(distance, files):
    centre = (distance, -distance, 0)
    bake(*(write_obj(f"{i}.obj", random_triangles(i, 40) + centre) for i in range(files)), "-o", "a.rks")
    run("decode", "a.rks", "-o", "again.glb")
    write_random_rays("rays.npy", 6, 300, centre)
    first, second = (run("trace", path, "--rays", "rays.npy").stdout for path in ["a.rks", "again.glb"])
    assert first.count("inf") < 290
    assert first.splitlines() == second.splitlines()


def test_boxes_at_depth_0_are_the_edges_of_the_bounds():
    root, values = decoded(write_obj("a.obj", [T0, level(4)]), "--boxes", 0)
    lines = root["meshes"][0]["primitives"][1]
    ends = values(lines["attributes"]["POSITION"]).reshape(-1, 3)[values(lines["indices"])].reshape(-1, 2, 3)
    assert lines["mode"] == 1
    assert len(np.unique(ends, axis=0)) == 12
    assert set(ends.ravel()) == {0, 4}
    assert (np.abs(ends[:, 1] - ends[:, 0]).sum(1) == 4).all()
