"""Cloth scenes from YAML files, with their tables."""

from pathlib import Path
from typing import Any

import pandas as pd

from woven_jax.cloth.scene import Scene, Series, Wind
from woven_jax.errors import InputError
from woven_jax.files.tables import read_table
from woven_jax.settings.conf import choices
from woven_jax.settings.validation import suggestion, validated
from woven_jax.settings.yaml_files import read_yaml
from woven_jax.store.versions import check_version

PAPER_SCENES = ("ramp", "drape", "rotate", "wind")
# Fields whose value may be the path of a CSV file, and the names that its first column may have.
_TABLE_FIELDS = ("table", "translation", "rotation")
CLOCKS = ("time", "frame")


def load_scene(scene: Scene | Path | str, wind_table: Path | str | None = None) -> Scene:
    """One of the paper's scenes by name, or a scene file. A wind table replaces its wind."""
    if not isinstance(scene, Scene):
        path = _scene_path(scene)
        data = {"name": path.stem, **read_yaml(path)}
        check_version(data, path, "format")
        without_tables = {
            name: data[name] for name in data if name not in ("wind", "pins", "props")
        }
        frame_rate = validated(Scene, without_tables, path).frame_rate
        scene = validated(Scene, _with_tables(data, path.parent, frame_rate), path)
    if wind_table is None:
        return scene
    stated = scene.wind if scene.wind and not scene.wind.unknown else None
    kept = stated.model_dump(exclude={"gusts", "table"}) if stated else {}
    wind = Wind(table=read_series(wind_table, scene.frame_rate, mid_frame=True), **kept)
    return scene.model_copy(update={"wind": wind})


def read_series(path: Path | str, frame_rate: float, mid_frame: bool = False) -> Series:
    """A table of x, y and z against `time` in seconds, or against `frame`.

    With `mid_frame`, a frame's row holds during that frame, as a velocity does.
    """
    table = read_table(path, numbers=["x", "y", "z"], optional_numbers=CLOCKS)
    clock = clock_of(table, path)
    table = table.sort_values(clock, kind="stable")
    time = table[clock]
    if time.duplicated().any():
        raise InputError(
            f"{path}, line {time.index[time.duplicated()][0]} repeats a {clock}. "
            "Keep one row for it."
        )
    if clock == "frame":
        time = (time + 0.5 * mid_frame) / frame_rate
    return validated(
        Series, {"time": list(time), "value": table[["x", "y", "z"]].values.tolist()}, path
    )


def clock_of(table: pd.DataFrame, path: Path | str) -> str:
    if not (clocks := [name for name in CLOCKS if name in table]):
        raise InputError(f"{path} needs a column named time (in seconds) or frame.")
    return clocks[0]


def _scene_path(scene: Path | str) -> Path:
    if str(scene).lower() in PAPER_SCENES:
        return choices("scenes")[str(scene).lower()]
    if not Path(scene).is_file():
        raise InputError(
            f"There is no scene {str(scene)!r}.{suggestion(str(scene), PAPER_SCENES)} "
            f"Name one of {', '.join(PAPER_SCENES)}, or a scene file."
        )
    return Path(scene)


def _with_tables(data: Any, folder: Path, frame_rate: float) -> Any:
    if isinstance(data, list):
        return [_with_tables(item, folder, frame_rate) for item in data]
    if not isinstance(data, dict):
        return data
    return {
        name: read_series(folder / value.replace("\\", "/"), frame_rate, mid_frame=name == "table")
        if name in _TABLE_FIELDS and isinstance(value, str)
        else _with_tables(value, folder, frame_rate)
        for name, value in data.items()
    }
