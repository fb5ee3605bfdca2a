"""Kills, races, a full disk and damaged files. `experiments/faults.py` does so to whole studies."""

import random
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest

from woven_jax.reports.video import write_video
from woven_jax.store.cache import cached, is_cached

KEYS = 40
STUDY = f"""
import numpy as np
from woven_jax.store.cache import cached

print(flush=True)
noise = lambda key: {{"values": np.random.default_rng(key).normal(size=30_000)}}
print(sum(cached("parts", key, lambda: noise(key))["values"].sum() for key in range({KEYS})))
"""
TOTAL = sum(np.random.default_rng(key).normal(size=30_000).sum() for key in range(KEYS))


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WOVEN_CACHE", str(tmp_path / "cache"))


def start():
    process = subprocess.Popen([sys.executable, "-c", STUDY], stdout=subprocess.PIPE, text=True)
    process.stdout.readline()
    return process


def test_kills_lose_no_finished_part_and_two_runs_share_a_cache():
    finished, delays = set(), random.Random(0)
    for _ in range(4):
        with start() as process:
            time.sleep(delays.uniform(0, 0.08))
            process.kill()
        now = {key for key in range(KEYS) if is_cached("parts", key)}
        assert now >= finished
        assert all(len(cached("parts", key, None)["values"]) == 30_000 for key in now)
        finished = now
    for process in [start(), start()]:
        assert float(process.communicate()[0]) == TOTAL


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.99])
def test_a_truncated_part_is_made_again(tmp_path, kept):
    values = {"values": np.random.default_rng(0).normal(size=1000)}
    cached("parts", 0, lambda: values)
    (path,) = (tmp_path / "cache" / "parts").iterdir()
    whole = path.read_bytes()
    path.write_bytes(whole[: int(kept * len(whole))])
    np.testing.assert_equal(cached("parts", 0, lambda: values), values)
    np.testing.assert_equal(cached("parts", 0, None), values)


@contextmanager
def disk_of(size):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_full_disk_is_named_and_the_earlier_run_survives(woven, tmp_path):
    small = ["scene=rotate", "cloth.grid=14", "frames=48", "cloth.self_collision=false"]
    command = ["simulate", *small, "resolution=32", "video.size=null", f"out={tmp_path}/run"]
    assert woven(*command)[0] == 0
    before = {path: path.read_bytes() for path in (tmp_path / "run").iterdir()}
    with disk_of(50_000):
        status, printed = woven(*command, "cloth.stiffness=1", "overwrite=true")
    assert (status, "no room left" in printed) == (2, True)
    assert {path: path.read_bytes() for path in (tmp_path / "run").iterdir()} == before


def test_a_video_that_does_not_fit_is_not_taken_for_whole(tmp_path):
    frames = np.random.default_rng(0).integers(256, size=(4, 32, 32, 3), dtype=np.uint8)
    with disk_of(1000), pytest.raises(OSError, match="disk full"):
        write_video(tmp_path / "video.mp4", frames, 30)
    assert not list(tmp_path.iterdir())
