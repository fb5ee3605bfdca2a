"""The 80 stimuli, the difficulty cells and balanced trial lists."""

from functools import cache
from itertools import permutations, product

import numpy as np
import pandas as pd

from woven_jax.files.scenes.cloth import PAPER_SCENES

LEVELS = {"stiffness": (0.0078125, 0.03125, 0.125, 0.5, 2.0), "inverse_mass": (0.25, 0.5, 1.0, 2.0)}
# For each task, the queried property and the other one.
TASKS = {"stiffness": ("stiffness", "inverse_mass"), "mass": ("inverse_mass", "stiffness")}
ROLES = ["target", "match", "distractor"]
CELL = ["reldiff", "ireldiff"]


def stimulus_name(scene: str, inverse_mass: float, stiffness: float) -> str:
    return f"{scene}_{float(inverse_mass)}_{float(stiffness)}"


STIMULI = pd.DataFrame(
    product(PAPER_SCENES, LEVELS["inverse_mass"], LEVELS["stiffness"]),
    columns=["scene", "inverse_mass", "stiffness"],
)
STIMULI.index = pd.Index([stimulus_name(*row) for row in STIMULI.values], name="stimulus")


def with_cells(trials: pd.DataFrame) -> pd.DataFrame:
    """Add each trial's difficulty cell, its parameter triad and the scene that it lacks."""
    shown = {role: STIMULI.loc[trials[role]] for role in ROLES}
    stiffness_task = (trials["task"] == "stiffness").to_numpy()
    queried, other = {}, {}
    for role, rows in shown.items():
        stiffness, mass = (np.log2(rows[name].to_numpy()) / 2 for name in LEVELS)
        queried[role], other[role] = np.where(stiffness_task, [stiffness, mass], [mass, stiffness])
    indices = np.stack([STIMULI.index.get_indexer(trials[role]) for role in ROLES])
    scenes, materials = np.divmod(indices, len(STIMULI) // len(PAPER_SCENES))
    absent = np.argmin([(scenes == scene).any(0) for scene in range(len(PAPER_SCENES))], axis=0)
    return trials.assign(
        reldiff=queried["match"] - queried["distractor"],
        ireldiff=np.abs(other["match"] - other["target"])
        - np.abs(other["distractor"] - other["target"]),
        triad=np.ravel_multi_index(tuple(materials), (len(STIMULI),) * 3),
        excluded_scene=np.array(PAPER_SCENES)[absent],
    )


def trial_lists(participants: int, seed: int) -> pd.DataFrame:
    """One trial per cell for each participant, in random order, with three different scenes.

    The missing scene rotates, so it is balanced within each participant and within each cell.
    """
    random = np.random.default_rng(seed)
    rows = []
    for task in TASKS:
        cells = [cell[ROLES].to_numpy() for _, cell in _parameter_triads(task).groupby(CELL)]
        turns = random.permutation(len(cells))
        for participant in range(participants):
            for trial, cell in enumerate(random.permutation(len(cells))):
                absent = (participant + turns[cell]) % len(PAPER_SCENES)
                scenes = random.permutation(np.delete(PAPER_SCENES, absent))
                triad = random.choice(cells[cell])
                names = [
                    scene + name[name.index("_") :]
                    for scene, name in zip(scenes, triad, strict=True)
                ]
                rows.append((task, participant, trial, *names))
    return pd.DataFrame(rows, columns=["task", "participant", "trial", *ROLES])


@cache
def cell_count(task: str) -> int:
    return _parameter_triads(task).groupby(CELL).ngroups


def _parameter_triads(task: str) -> pd.DataFrame:
    queried, other = TASKS[task]
    rows = [
        [
            stimulus_name(PAPER_SCENES[0], **{queried: q, other: o})
            for q, o in zip((same, same, different), others, strict=True)
        ]
        for same, different in permutations(LEVELS[queried], 2)
        for others in product(LEVELS[other], repeat=3)
    ]
    return with_cells(pd.DataFrame(rows, columns=ROLES).assign(task=task))
