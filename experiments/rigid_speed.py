"""Time the 20 noisy rollouts of Physion trials.

Usage: rigid_speed.py PHYSION_FOLDER [TRIALS]. Times are CPU seconds of one worker.
"""

import sys
import time

import numpy as np
import pandas as pd

from woven_jax.files.scenes.rigid import read_scenes
from woven_jax.observers.engine.observer import imagine
from woven_jax.prediction import predict

STUDY_TRIALS = 1050


def seconds(scene, settings):
    start = time.process_time()
    imagine(scene, settings)
    return time.process_time() - start


def main(folder, count=STUDY_TRIALS):
    scenes = read_scenes(folder)
    order = np.random.default_rng(0).permutation(len(scenes))
    table = pd.DataFrame({"scene": scenes, "scenario": [s.scenario for s in scenes]}).iloc[order]
    table = table.groupby("scenario").head(int(count) // 7)
    settings = predict(list(table["scene"][:7]), workers=1).settings  # also compiles the noise
    times = pd.Series([seconds(scene, settings) for scene in table["scene"]], table["scenario"])
    means = times.groupby("scenario").mean()
    print(f"Seconds per trial, from {len(table)} trials:\n{means.round(2).to_string()}")
    print(f"{STUDY_TRIALS} trials: {STUDY_TRIALS * means.mean() / 60:.1f} minutes on one core")


if __name__ == "__main__":
    main(*sys.argv[1:])
