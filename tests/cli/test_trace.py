import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import (
    DOWN,
    level,
    load_csv,
    random_triangles,
    run,
    trace,
    write_obj,
    write_random_rays,
)

BAD_RAY = "1,1,5,nan,0,-1\n"


def brute_force(triangles, rays):
    """The t of each ray on each triangle, or infinity."""
    edge1, edge2 = triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]
    start, direction = rays[:, None, :3] - triangles[:, 0], rays[:, None, 3:]
    p, q = np.cross(direction, edge2), np.cross(start, edge1)
    t, u, v = (np.sum(a * b, -1) / np.sum(p * edge1, -1) for a, b in [(q, edge2), (p, start), (q, direction)])
    return np.where((u >= 0) & (v >= 0) & (u + v <= 1) & (t > 0), t, np.inf)


def test_each_query_agrees_with_brute_force():
    triangles = random_triangles(1, 300)
    run("bake", write_obj("a.obj", triangles), "-o", "a.rks")
    expected = brute_force(triangles, write_random_rays("rays.npy", 2, 300))
    results = {
        query: load_csv(run("trace", "a.rks", "--rays", "rays.npy", "--query", query).stdout)
        for query in ["closest", "occluded", "all"]
    }
    hits = np.isfinite(expected).any(1)
    assert_allclose(results["closest"][:, 1], expected.min(1), atol=1e-4)
    assert_array_equal(results["closest"][:, 6], np.where(hits, expected.argmin(1), -1))
    assert_array_equal(results["occluded"], np.c_[np.arange(300), hits])
    crossings = [(ray, hit) for ray, ts in enumerate(expected) for hit in np.argsort(ts) if ts[hit] < np.inf]
    assert_array_equal(results["all"][:, [0, 6]], crossings)


@pytest.mark.parametrize("query", ["closest", "occluded", "all"])
def test_csv_reads_back_as_the_npy_records_on_any_thread_count(query):
    path = write_obj("a.obj", random_triangles(3, 50))
    write_random_rays("rays.npy", 4, 70000)
    text = run("trace", path, "--rays", "rays.npy", "--query", query, "--threads", 3).stdout
    run(
        "trace",
        path,
        "--rays",
        "rays.npy",
        "--query",
        query,
        "--threads",
        1,
        "-o",
        "out.npy",
    )
    records = np.load("out.npy")
    assert ",".join(records.dtype.names) == text.split()[0]
    assert records["ray"][-1] > 69900
    for name, column in zip(records.dtype.names, load_csv(text).T, strict=True):
        assert_array_equal(column.astype(records.dtype[name]), records[name])


@pytest.mark.parametrize("threads", [1, 3])
def test_all_gives_every_hit_however_many(threads):
    path = write_obj("a.obj", [level(-depth) for depth in range(3000)])
    lengths = [3000, 0, 8, 9, *[12] * 800, *[3000] * 100, *[1] * 3000, 2]
    rays = "".join(f"1,1,1,0,0,-1,0,{length + 0.5}\n" for length in lengths)
    rows = trace(path, rays, "--query", "all", "--threads", threads)
    assert rows == [
        f"{ray},{i + 1},0.25,0.25,0,0,{i}" for ray, length in enumerate(lengths) for i in range(length)
    ]


@pytest.mark.parametrize(
    ("query", "good", "bad"),
    [("closest", "5", "nan"), ("all", "5", "nan"), ("occluded", "1", "255")],
)
def test_a_bad_ray_is_reported_and_the_others_are_traced(triangle, query, good, bad):
    done = run(
        "trace",
        triangle,
        "--rays",
        "-",
        "--query",
        query,
        input=DOWN + BAD_RAY + DOWN,
        status=1,
    )
    assert [row.split(",")[1] for row in done.stdout.split()[1:]] == [good, bad, good]
    assert "ray 1 is bad (1 in all)" in done.stderr


def test_bad_rays_are_counted_across_threads(triangle):
    rays = DOWN * 20000 + (BAD_RAY + DOWN * 9000) * 3
    done = run("trace", triangle, "--rays", "-", "--threads", 3, input=rays, status=1)
    assert "ray 20000 is bad (3 in all)" in done.stderr
