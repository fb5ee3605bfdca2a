"""Measures for "where will it touch?". Points are (x, z) on the zone."""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from woven_jax.errors import InputError
from woven_jax.files.tables import read_table
from woven_jax.rigid.scene import Scene
from woven_jax.rigid.zone import Points, on_grid, zone_bounds

# Fewer points, or tighter ones, give no spread to divide by.
_FEWEST_POINTS = 3
_LEAST_SPREAD = 0.01  # metres
_NEAR = 0.1  # metres; if no placement is this near its zone, they are in other units
_CHANCE_POINTS = 400
_SPLITS = 50


def read_placements(
    path: Path, scenes: dict[str, Scene], radius: float | None, subset: bool = False
) -> dict[str, Points]:
    """People's answers by trial, without those further off the zone than a given `radius`.

    If `scenes` is only a `subset` of the study's, rows for other trials are passed over.
    """
    table, names = read_table(path, ["trial"], ["x", "z"]), {name.lower(): name for name in scenes}
    trials = table["trial"].str.lower().map(names)
    if not subset and len(unknown := table["trial"][trials.isna()]):
        raise InputError(
            f"{path}, line {unknown.index[0]}: trial is {unknown.iloc[0]!r}, which is not in "
            "this study. Correct the name, or remove the row."
        )
    placements, on_zone = {}, False
    for name, rows in table.groupby(trials):
        (low, high), points = zone_bounds(scenes[name]), rows[["x", "z"]].to_numpy()
        off = np.linalg.norm(points - points.clip(low[::2], high[::2]), axis=1)
        on_zone |= (off <= (_NEAR if radius is None else radius)).any()
        if len(kept := points if radius is None else points[off <= radius]):
            placements[name] = kept
    if not on_zone:
        raise InputError(
            f"{path} has no placement on the zone of one of this study's trials, such as "
            f"{next(iter(scenes))}. Give x and z in the scene's metres."
        )
    return placements


def spread(points: Points) -> float:
    """The root mean square distance from their mean, or NaN if that says too little."""
    if len(points) < _FEWEST_POINTS:
        return np.nan
    value = float(np.sqrt(points.var(axis=0, ddof=1).sum()))
    return value if value >= _LEAST_SPREAD else np.nan


def chance_points(scene: Scene, rng: Generator) -> Points:
    low, high = zone_bounds(scene)
    return rng.uniform(low[::2], high[::2], (_CHANCE_POINTS, 2))


def distances(
    scene: Scene, points: Points, truth: Points, people: Points | None, cells: int, guesses: Points
) -> dict[str, float]:
    """One observer's points in one trial, against the true point and people's mean.

    The unit is the spread of people's placements or, without those, of points all over the zone.
    An observer that foresees no contact must guess, and gets the mean distance of the `guesses`.
    """
    low, high = zone_bounds(scene)
    unit = np.linalg.norm((high - low)[::2]) / np.sqrt(12) if people is None else spread(people)
    centres = points.mean(axis=0, keepdims=True) if len(points) else guesses
    snapped, measures = on_grid(scene, points, cells), {}
    snapped = snapped if len(snapped) else on_grid(scene, guesses, cells)
    for name, reference in (("truth", truth), ("people", people)):
        if reference is None or not len(reference):
            continue
        apart = np.linalg.norm(centres - reference.mean(axis=0), axis=1).mean()
        measures[f"metres_to_{name}"] = apart
        measures[f"distance_to_{name}"] = apart / unit
        if len(snapped) and len(goal := on_grid(scene, reference, cells)):
            weighted = np.linalg.norm(snapped - goal.mean(axis=0), axis=1).mean()
            measures[f"grid_metres_to_{name}"] = weighted
            measures[f"grid_distance_to_{name}"] = weighted / unit
    return measures


def split_half_distance(people: Points, rng: Generator) -> float:
    """How far apart the means of two random halves of the people are, in their spread."""
    if np.isnan(unit := spread(people)):
        return np.nan
    halves = (np.array_split(rng.permutation(people), 2) for _ in range(_SPLITS))
    return np.mean([np.linalg.norm(a.mean(axis=0) - b.mean(axis=0)) for a, b in halves]) / unit
