"""`recording.nc`: depth frames with their scene, and the truth if they were simulated."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

import h5netcdf
import numpy as np
import xarray as xr
from jaxtyping import Float

from woven_jax.cloth.scene import Scene
from woven_jax.errors import InputError
from woven_jax.files.recordings.depth.recording import check_depth
from woven_jax.files.recordings.depth.stacks import Stack, array_stack, readable
from woven_jax.settings.validation import validated
from woven_jax.store.output import buffered
from woven_jax.store.versions import FORMAT_VERSION, check_version


def write_recording(
    path: Path | str,
    scene: Scene,
    depth: Iterable[Float[np.ndarray, "y x"]],
    vertices: Float[np.ndarray, "frame row col 3"],
    truth: Mapping[str, float],
    overwrite: bool = False,
) -> None:
    with buffered(path, overwrite) as content, h5netcdf.File(content, "w") as file:
        file.attrs.update(format_version=FORMAT_VERSION, scene=scene.model_dump_json())
        file.attrs.update({f"true_{name}": value for name, value in truth.items()})
        mesh = ("frame", "row", "col", "xyz")
        file.dimensions = dict(
            zip((*mesh, "y", "x"), (*vertices.shape, *scene.pinhole().shape), strict=True)
        )
        file.create_variable("vertices", mesh, data=vertices).attrs["units"] = "m"
        frames = file.create_variable(
            "depth",
            ("frame", "y", "x"),
            "f4",
            chunks=(1, *scene.pinhole().shape),
            compression="gzip",
            compression_opts=1,
        )
        frames.attrs["units"] = "m"
        for number, frame in enumerate(depth):
            frames[number] = frame


def read_recording(path: Path) -> tuple[Stack, Scene | None]:
    with readable(path):
        dataset = xr.open_dataset(path, cache=False)
    check_version(dataset.attrs, path)
    if "depth" not in dataset:
        raise InputError(
            f"{path} has no variable named depth. A recording needs depth(frame, y, x)."
        )
    depth = dataset["depth"]
    if set(depth.dims) == {"frame", "y", "x"}:
        depth = depth.transpose("frame", "y", "x")
    stored = dataset.attrs.get("scene")
    scene = validated(Scene, json.loads(stored), f"the scene in {path}") if stored else None
    return array_stack(depth, str(path), check_depth), scene
