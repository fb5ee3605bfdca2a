"""Disturb a study, and check that it still ends with an undisturbed run's results.

Usage: faults.py cloth|rigid FOLDER [SMALL_DISK]. SMALL_DISK is an empty folder on a disk of
about 64 MB, such as a tmpfs, which this fills. Without it that fault is left out.
"""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

KILLS = 3


class Study:
    def __init__(self, name, folder):
        self.name, self.folder = name, folder / name
        self.cache = self.folder / "cache"

    def log(self, out):
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / f"{out}.log"

    def start(self, out, cache=None):
        # Compiled code is shared, or nearly all of the time would go to compiling.
        compiled = {
            "JAX_COMPILATION_CACHE_DIR": str(self.folder.parent / "compiled"),
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        }
        return subprocess.Popen(
            [
                "woven",
                "replicate",
                f"study={self.name}",
                "profile=smoke",
                *["study.generated=true"] * (self.name == "rigid"),
                f"out={self.folder / out}",
            ],
            env=os.environ | compiled | {"WOVEN_CACHE": str(cache or self.cache)},
            stdout=subprocess.DEVNULL,
            stderr=self.log(out).open("w"),
            start_new_session=True,
        )

    def results(self, out, process=None, cache=None):
        process = process or self.start(out, cache)
        assert process.wait() == 0, self.log(out).read_text()
        return {path.name: path.read_bytes() for path in (self.folder / out).glob("*.csv")}


def parts(cache):
    """Each finished part, and when it was written."""
    return {path: path.stat().st_mtime_ns for path in cache.glob("*/[!.]*.npz")}


def kill_then_race(study, expected):
    kept, total = {}, len(parts(study.folder / "undisturbed-cache"))
    for count in sorted(random.sample(range(1, total - 1), KILLS)):
        process = study.start("resumed")
        while len(parts(study.cache)) < count and process.poll() is None:
            time.sleep(random.uniform(0, 0.05))
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        assert kept.items() <= parts(study.cache).items()
        kept = parts(study.cache)
        print(f"  killed with {len(kept)} of {total} parts finished")
    racing = {out: study.start(out) for out in ("resumed", "beside")}
    assert all(study.results(*run) == expected for run in racing.items())
    assert kept.items() <= parts(study.cache).items()
    print("  resumed by two runs at once: the same results, and no finished part made again")


def truncate(study, expected):
    kinds = [*study.cache.iterdir(), study.folder.parent / "compiled"]
    for path in (random.choice(sorted(kind.glob("[!.]*"))) for kind in kinds):
        os.truncate(path, random.randrange(path.stat().st_size))
    assert study.results("truncated") == expected
    print(f"  a file truncated in each of {len(kinds)} kinds: the same results")


def fill(study, expected, disk):
    cache = disk / study.name
    shutil.copytree(study.cache, cache)
    for path in random.sample(sorted(parts(cache)), 5):
        path.unlink()
    kept = parts(cache)
    (disk / "ballast").write_bytes(bytes(shutil.disk_usage(disk).free))
    assert study.start("full", cache).wait() == 2
    assert "no room left" in study.log("full").read_text()
    (disk / "ballast").unlink()
    assert study.results("full", cache=cache) == expected
    assert kept.items() <= parts(cache).items()
    shutil.rmtree(cache)
    print("  a full disk: a clear error, and then the same results")


def main(name, folder, disk=None):
    random.seed(0)
    study, began = Study(name, Path(folder)), time.perf_counter()
    expected = study.results("undisturbed", cache=study.folder / "undisturbed-cache")
    print(f"{name}: {len(expected)} tables in {time.perf_counter() - began:.0f} s")
    kill_then_race(study, expected)
    truncate(study, expected)
    if disk:
        fill(study, expected, Path(disk))


if __name__ == "__main__":
    main(*sys.argv[1:])
