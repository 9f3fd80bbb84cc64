"""compress, decompress and bake --compress."""

from pathlib import Path

import pytest
from support import info, random_triangles, refusal, run, write_obj, write_random_rays


@pytest.fixture
def mesh():
    return write_obj("mesh.obj", random_triangles(1, 2000))


@pytest.mark.parametrize("form", ["cpu", "gpu"])
def test_a_compressed_file_traces_alike_and_decompresses_to_the_same_bytes(mesh, form):
    run("bake", mesh, "-o", "plain.rks")
    run("bake", mesh, "-o", "baked.rks", "--compress", form)
    assert "bytes a triangle" in run("compress", "plain.rks", "-o", "a.rks", "--for", form).stdout
    run("decompress", "a.rks", "-o", "back.rks")
    plain, packed = Path("plain.rks").read_bytes(), Path("a.rks").read_bytes()
    assert Path("baked.rks").read_bytes() == packed
    assert Path("back.rks").read_bytes() == plain
    about = info("a.rks")
    assert (about["compression"], about["bytes"], about["unpacked_bytes"]) == (
        form,
        len(packed),
        len(plain),
    )
    assert len(packed) < len(plain)
    write_random_rays("rays.npy", 2, 200)
    hits = [run("trace", name, "--rays", "rays.npy").stdout for name in ("plain.rks", "a.rks")]
    assert hits[0] == hits[1]


def test_damage_is_named_and_nothing_is_written(mesh):
    run("bake", mesh, "-o", "a.rks", "--compress", "cpu")
    data = bytearray(Path("a.rks").read_bytes())
    data[len(data) // 2] ^= 1
    Path("a.rks").write_bytes(data)
    assert "does not match its checksum" in refusal("decompress", "a.rks", "-o", "b.rks")
    assert not Path("b.rks").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--level 20", "up to 19"),
        ("--for gpu --level 3", "no levels"),
        ("--for tpu", "cpu|gpu"),
    ],
)
def test_bad_options_are_refused(options, words):
    assert words in refusal("compress", "a.rks", "-o", "b.rks", *options.split(), status=2)
