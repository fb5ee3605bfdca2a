"""Time 20 noisy rollouts of Physion trials against bare MuJoCo stepping of the same scenes.

Usage: rigid_speed.py PHYSION_FOLDER [TRIALS]. Times are CPU seconds of one worker.
"""

import sys
import time
from operator import itemgetter

import jax
import mujoco
import numpy as np
import pandas as pd

from woven_jax.files.rigid_scenes import read_scenes
from woven_jax.observers.physics_engine import draw_noise, imagine, trial_key
from woven_jax.prediction import predict
from woven_jax.rigid import dynamics
from woven_jax.rigid.c_engine import CEngine
from woven_jax.rigid.misperception import apply_drift, perturbed
from woven_jax.rigid.model import build_model

STUDY_TRIALS = 1050


def timed(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def bare_rollout(model, how, perturbation=None):
    """The seconds in `mj_step`, from the first frame to the last. Nothing else is timed."""
    engine, m, frames = CEngine(model), model.mujoco, how.physics.frames
    onset, last = frames(how.noise.start(model.scene.observed)), frames(model.scene.observed)
    end = last + frames(how.duration)
    factor = np.ones(len(model.mass)) if perturbation is None else perturbation.mass_factor
    d, state, seconds, frame = mujoco.MjData(m), dynamics.initial_state(engine), 0.0, 0
    engine.set_masses(state.mass_factor)
    while frame < end:
        state = state._replace(pose=d.qpos.reshape(-1, 7), velocity=d.qvel.reshape(-1, 6))
        if frame == onset and perturbation is not None:
            state = perturbed(engine, state, perturbation)
            engine.set_masses(factor)
        drifting = state.drift.any()
        state = apply_drift(engine, state) if drifting else state
        state = dynamics.apply_pushes(engine, state, frame)
        d.qpos[:], d.qvel[:] = state.pose.ravel(), state.velocity.ravel()
        events = (frame + 1,) if drifting else (*model.push_frames, onset, end)
        stop = min(event for event in events if event > frame)
        seconds += timed(mujoco.mj_step, m, d, stop - frame)
        frame = stop
    return seconds


def bare_seconds(scene, how):
    model = build_model(scene, how.physics)
    # Bare MuJoCo takes a margin for solid, so that bodies would float 2 cm apart.
    model.mujoco.geom_gap[:], model.mujoco.geom_margin[:] = model.mujoco.geom_margin, 0
    frames = how.physics.frames(scene.observed + how.duration)
    draws = draw_noise(trial_key(0, scene), 0, how.noise, how.rollouts, frames, len(model.mass))[0]
    each = [jax.tree.map(itemgetter(rollout), draws) for rollout in range(how.rollouts)]
    return {
        "bare": sum(bare_rollout(model, how, perturbation) for perturbation in each),
        # Without noise all rollouts are the same, so one is timed.
        "bare_no_noise": how.rollouts * bare_rollout(model, how),
    }


def main(folder, count=STUDY_TRIALS):
    mujoco.set_mju_user_warning(lambda message: None)
    scenes = read_scenes(folder)
    order = np.random.default_rng(0).permutation(len(scenes))
    table = pd.DataFrame({"scene": scenes, "scenario": [s.scenario for s in scenes]}).iloc[order]
    table = table.groupby("scenario").head(int(count) // 7)
    how = predict(list(table["scene"][:14]), workers=1).how  # also compiles the noise
    rows = [{"noisy": timed(imagine, s, how), **bare_seconds(s, how)} for s in table["scene"]]
    times = pd.DataFrame(rows, table["scenario"])
    means = times.groupby("scenario").mean()
    print(f"Seconds per trial, from {len(table)} trials:\n{means.round(3)}")
    noisy, bare, no_noise = means.mean()
    print(f"{STUDY_TRIALS} trials: {STUDY_TRIALS * noisy / 60:.1f} minutes on one core")
    print(
        f"{noisy / bare:.2f} times bare stepping; {noisy / no_noise:.2f} times that without noise"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
