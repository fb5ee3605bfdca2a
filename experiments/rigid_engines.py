"""How often MJX and MuJoCo's C engine agree without noise.

Usage: rigid_engines.py TRIALS_FOLDER [PER_SCENARIO]
"""

import sys

import pandas as pd

from woven_jax.files.scenes.rigid import read_scenes
from woven_jax.prediction import predict


def main(folder, per_scenario=2):
    scenes = read_scenes(folder)
    table = pd.DataFrame({"scene": scenes, "scenario": [scene.scenario for scene in scenes]})
    sample = table.sample(frac=1, random_state=0).groupby("scenario").head(int(per_scenario))
    c, mjx = (
        predict(list(sample["scene"]), "none", engine=engine, rollouts=1, progress=True).table()
        for engine in ("mujoco", "mjx")
    )
    both = c[["trial", "contact_time"]].assign(
        mjx_time=mjx["contact_time"], diverged=mjx["diverged"]
    )
    print(both.to_string(index=False))
    print(f"{(c['p_contact'] == mjx['p_contact']).sum()} of {len(c)} outcomes agree")


if __name__ == "__main__":
    main(*sys.argv[1:])
