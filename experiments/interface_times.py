"""Time each public function and each quick command on a small and a large input.

Usage: interface_times.py FOLDER. Commands run first, and so do any compiling.
Times are CPU seconds. The studies' commands are timed on their own pages.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd

import woven_jax as woven
from woven_jax.store.runs import write_record

SIZES = {
    "small": {"grid": 14, "frames": 48, "resolution": 64, "trials": 2, "jobs": 10},
    "large": {"grid": 53, "frames": 480, "resolution": 640, "trials": 20, "jobs": 1000},
}


def cpu_seconds(function):
    before = sum(os.times()[:4])
    function()
    return sum(os.times()[:4]) - before


def functions(folder, grid, frames, resolution, trials, jobs):
    def simulate():
        return woven.simulate("drape", grid=grid, frames=frames, resolution=resolution)

    path, clip = folder / "recording.nc", simulate()
    posterior = woven.infer(clip, inference="woven", chains=2)
    write_record(folder / "sweep.yaml", {"jobs": jobs})
    large = shutil.ignore_patterns("*.html", "*.nc")
    for job in range(jobs):
        shutil.copytree(folder / "infer", folder / str(job), ignore=large, dirs_exist_ok=True)
    return {
        "simulate": simulate,
        "Simulation.save": lambda: clip.save(path, overwrite=True),
        "Simulation.save_video": lambda: clip.save_video(folder / "a.mp4", resolution, 30, True),
        "load_scene": lambda: woven.load_scene("wind"),
        "load_recording": lambda: woven.load_recording(path).sampled(1),
        "watch": lambda: woven.watch(path),
        "fitting": lambda: woven.fitting(path),
        "infer, 2 Woven chains": lambda: woven.infer(path, inference="woven", chains=2),
        "save_report": lambda: posterior.save_report(folder / "a.html", overwrite=True),
        "match, 4 chains": lambda: woven.match("mass", path, [path, path], chains=4),
        "predict": lambda: woven.predict(per_scenario=trials),
        "gather": lambda: woven.gather(folder),
    }


def commands(folder, grid, frames, resolution, trials, jobs):
    path = folder / "simulate" / "recording.nc"
    lines = {
        "simulate": f"scene=drape cloth.grid={grid} frames={frames} resolution={resolution}",
        "infer": f"recording={path}",
        "match": f"target={path} tests=[{path},{path}] inference.chains=4",
        "predict": f"per_scenario={trials}",
    }
    return {
        f"woven {name}": lambda name=name, line=line: subprocess.run(
            ["woven", name, *line.split(), f"out={folder / name}", "overwrite=true"],
            check=True,
            capture_output=True,
        )
        for name, line in lines.items()
    }


def main(folder):
    rows = {}
    for size, settings in SIZES.items():
        for name, run in commands(Path(folder) / size, **settings).items():
            rows.setdefault(name, {})[size] = cpu_seconds(run)
        for name, run in functions(Path(folder) / size, **settings).items():
            rows.setdefault(name, {})[size] = cpu_seconds(run)
    print(pd.DataFrame(rows).T.to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    main(*sys.argv[1:])
