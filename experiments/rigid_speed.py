"""Time 20 noisy rollouts of Physion trials against bare MuJoCo stepping of the same scenes.

Usage: rigid_speed.py PHYSION_FOLDER [TRIALS]. Times are CPU seconds of one worker.
"""

import resource
import sys
import time
from unittest import mock

import mujoco
import numpy as np
import pandas as pd

from woven_jax.files.rigid_scenes import read_scenes
from woven_jax.observers.physics_engine import imagine
from woven_jax.prediction import predict
from woven_jax.rigid import c_engine, dynamics
from woven_jax.rigid.c_engine import CEngine
from woven_jax.rigid.model import build_model

STUDY_TRIALS = 1050


def timed(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


class Stopwatch:
    """Stands in for the `mujoco` module, and adds up the time spent in its stepping functions."""

    seconds = 0.0

    def __getattr__(self, name):
        original = getattr(mujoco, name)

        def watched(*arguments):
            start = time.thread_time()
            original(*arguments)
            self.seconds += time.thread_time() - start

        setattr(self, name, watched if name.startswith("mj_") else original)
        return getattr(self, name)


def noisy_seconds(scene, how):
    """All of a prediction, and the part of it that MuJoCo takes."""
    with mock.patch.object(c_engine, "mujoco", Stopwatch()) as inside:
        return timed(imagine, scene, how), inside.seconds


def bare_seconds(scene, how):
    """`mj_step` alone for the whole duration: no noise, no contact law and no model building."""
    model = build_model(scene, how.physics)
    engine, m = CEngine(model), model.mujoco
    d, seconds, frame = mujoco.MjData(m), 0.0, 0
    stops = {how.physics.frames(push.time) for push in scene.pushes}
    for stop in sorted({*stops, how.physics.frames(how.duration)}):
        seconds += timed(mujoco.mj_step, m, d, stop - frame)
        now = {"pose": d.qpos.reshape(-1, 7), "velocity": d.qvel.reshape(-1, 6)}
        state, frame = dynamics.initial_state(engine)._replace(**now), stop
        d.qvel[:] = dynamics.apply_pushes(engine, state, frame).velocity.ravel()
    # Without noise all rollouts are the same, so one is timed.
    return how.rollouts * seconds


def main(folder, count=STUDY_TRIALS):
    mujoco.set_mju_user_warning(lambda message: None)
    scenes = read_scenes(folder)
    order = np.random.default_rng(0).permutation(len(scenes))
    table = pd.DataFrame({"scene": scenes, "scenario": [s.scenario for s in scenes]}).iloc[order]
    table = table.groupby("scenario").head(int(count) // 7)
    how = predict(list(table["scene"][:14]), workers=1).how  # also compiles the noise
    table[["noisy", "in_mujoco"]] = [noisy_seconds(scene, how) for scene in table["scene"]]
    table["bare"] = [bare_seconds(scene, how) for scene in table["scene"]]
    means = table.drop(columns="scene").groupby("scenario").mean()
    print(f"Seconds per trial, from {len(table)} trials:\n{means.round(3)}")
    noisy, inside, bare = means.mean()
    print(f"{STUDY_TRIALS} trials: {STUDY_TRIALS * noisy / 60:.1f} minutes on one core")
    print(f"{noisy / bare:.2f} times bare stepping; {noisy / inside:.2f} times its MuJoCo calls")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
