"""Threads, signals and processes."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import raykiln
from numpy.testing import assert_array_equal
from shapes import ABOVE, DOWN, FACE, TRIANGLE, assert_same_hits, random_rays

MANY_RAYS = np.broadcast_to(np.float32(ABOVE), (100_000, 3))


@pytest.fixture
def timer():
    """Runs a handler as a signal, ten milliseconds on."""

    def start(handler):
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, 0.01)

    yield start
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)


def long_query(scene, out):
    """Takes many seconds, and sets all of `out`. Each ray tests a thousand faces that lie in one place."""
    return scene.occluded(np.broadcast_to(np.float32(ABOVE), (len(out), 3)), DOWN, flags=0x20, out=out)


@pytest.fixture
def stack():
    return raykiln.Scene.from_mesh(TRIANGLE, FACE * 1000)


@pytest.mark.parametrize("threads", [1, 3])
def test_ctrl_c_stops_a_query_part_way_and_the_handler_may_use_and_close_the_scene(stack, timer, threads):
    raykiln.set_threads(threads)
    out = np.ones(10_000_000, bool)

    def interrupt(*_):
        assert stack.trace(ABOVE, DOWN).t == 5
        stack.close()
        raise KeyboardInterrupt

    timer(interrupt)
    with pytest.raises(KeyboardInterrupt):
        long_query(stack, out)
    assert not out[0] and out[-1]


def test_another_thread_runs_during_a_query_and_its_ctrl_c_is_seen(stack):
    out = np.ones(10_000_000, bool)

    def interrupt_once_started():
        while out[0]:
            os.sched_yield()
        os.kill(os.getpid(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    watcher = threading.Thread(target=interrupt_once_started)
    watcher.start()
    with pytest.raises(KeyboardInterrupt):
        long_query(stack, out)
    watcher.join()
    signal.signal(signal.SIGINT, previous)
    assert out[-1]


def test_threads_query_a_scene_that_another_keeps_replacing(scene):
    rays = random_rays((3000,))
    expected = scene.trace(*rays)
    with ThreadPoolExecutor(3) as pool:
        futures = [pool.submit(scene.trace, *rays) for _ in range(30)]
        while not futures[-1].done():
            scene.move(np.eye(4))
    for future in futures:
        assert_same_hits(future.result(), expected)


def test_results_do_not_depend_on_the_thread_count(scene):
    rays = random_rays((40_000,))
    expected = scene.trace(*rays)
    raykiln.set_threads(1)
    assert raykiln.get_threads() == 1
    assert_same_hits(scene.trace(*rays), expected)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_traces_and_builds():
    scene = raykiln.Scene.from_mesh(TRIANGLE, FACE)
    assert (scene.trace(MANY_RAYS, DOWN).t == 5).all()

    def work():
        assert (scene.trace(MANY_RAYS, DOWN).t == 5).all()
        assert raykiln.Scene.from_mesh(TRIANGLE, FACE * 20_000).trace(ABOVE, DOWN).t == 5

    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_scene_and_its_hits_pass_to_and_from_a_new_process(scene):
    rays = random_rays((100,))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert_array_equal(pool.submit(scene.trace, *rays).result().t, scene.trace(*rays).t)


@pytest.mark.skipif(not os.path.exists("/proc/self/maps"), reason="reads Linux's list of mappings")
def test_an_open_file_is_mapped_read_only_until_it_is_closed(scene, tmp_path):
    def mappings():
        return [
            line.split()[1]
            for line in Path("/proc/self/maps").read_text().splitlines()
            if "mapped.rks" in line
        ]

    scene.save(tmp_path / "mapped.rks")
    with raykiln.open(tmp_path / "mapped.rks"), raykiln.open(tmp_path / "mapped.rks", copy=True):
        assert [permissions[:2] for permissions in mappings()] == ["r-"]
    assert mappings() == []
