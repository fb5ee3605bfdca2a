"""Compare the cloth with the original engine's meshes: python validate_cloth.py DATA_FOLDER"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from woven_jax import infer, simulate, watch
from woven_jax.sensors.depth import depth_frames
from woven_jax.studies.cloth.design import LEVELS

data = Path(sys.argv[1]) / "bi2025"
table = pd.read_csv(data / "flex_mesh_frame80.csv").sort_values(["row", "col"])
for name, rows in table.groupby("scene"):
    mesh = rows[["x", "y", "z"]].to_numpy().reshape(105, 105, 3)
    wind = data / "wind.csv" if name == "wind" else None
    ours = simulate(name, wind_table=wind, frames=81, stiffness=2**-7, inverse_mass=2)
    error = np.linalg.norm(ours.vertices[80] - mesh, axis=-1).mean()

    depth = np.full(ours.shape, np.nan, np.float32)
    (depth[80],) = depth_frames(mesh[None], ours.scene.camera)
    watching = watch(depth, name, wind)
    scores = np.array([watching.log_likelihood(level, 2) for level in LEVELS["stiffness"]])
    print(
        f"{name}: {100 * error:.1f} cm; log likelihood by level {(scores - scores.max()).round()}"
    )
    result = infer(depth, name, wind_table=wind)
    low, high = result.tree["posterior"]["stiffness"].quantile([0.05, 0.95]).values
    print(f"  calibrated stiffness {low:.3g} to {high:.3g}", *result.faults, flush=True)
