"""Simulate a cloth scene, and record it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import jax
import numpy as np
from jaxtyping import Array
from pydantic import Field

from woven_jax.cloth.collisions.free_box import BoxState
from woven_jax.cloth.scene import DIRECTED, MAX_FRAMES, Cloth, Scene
from woven_jax.cloth.sheet import MAX_SPREAD, Material, peak_strain
from woven_jax.cloth.stage import GridSize, Solver, Stage, build_stage, grid_for
from woven_jax.cloth.step import rollout
from woven_jax.errors import InputError, SimulationError
from woven_jax.files.recordings.depth.recording import Clip
from woven_jax.files.recordings.netcdf import write_recording
from woven_jax.files.scenes.cloth import load_scene
from woven_jax.files.scenes.fabrics import fabric_ranges, geometric_middle
from woven_jax.geometry.camera import Side
from woven_jax.parallel import with_progress
from woven_jax.records import Record
from woven_jax.reports.video import video_html, write_video
from woven_jax.runtime import compiled
from woven_jax.sensors.depth import Vertices, depth_frames
from woven_jax.settings.conf import settings
from woven_jax.settings.validation import validated
from woven_jax.worlds.cloth_material import material_of
from woven_jax.worlds.filming.cloth import colour_frames

MAX_VERTEX_FRAMES = 3 * 10**8
_FRAMES_PER_CALL = 10
_NOTEBOOK_SIZE = 270
# A rare crease outruns the step. With twice the substeps, no shape of cloth can.
_RINGING, _SAFER = 4, 2
_rollout = compiled(rollout)


class ClothSettings(Record):
    stiffness: float = Field(ge=1e-4, le=100)
    inverse_mass: float = Field(ge=1e-3, le=100)
    fabric: dict[str, Annotated[float, Field(gt=0)]]
    grid: GridSize
    self_collision: bool
    tick_rate: float = Field(ge=1, le=10_000)


class _Clip(Record):
    wind: Annotated[float, Field(ge=0, le=100)] | None
    frames: Annotated[int, Field(ge=1, le=MAX_FRAMES)] | None
    resolution: Side | None


@dataclass(frozen=True)
class Simulation:
    """A simulated clip. It is a `Recording` whose depth is rendered when asked for."""

    scene: Scene
    vertices: Vertices
    box: BoxState
    truth: dict[str, float]

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.vertices), *self.scene.pinhole().shape

    def sampled(self, stride: int = 1) -> Clip:
        return np.stack(list(depth_frames(self.vertices, self.scene.pinhole().strided(stride))))

    def colour(self, size: int = 540) -> Iterator[np.ndarray]:
        """Shaded RGB frames, with the props."""
        wind, camera = self.truth.get("wind", 0.0), self.scene.pinhole().fitted(size)
        return colour_frames(self.scene, self.vertices, self.box, wind, camera)

    def _repr_html_(self) -> str:
        return video_html(self.colour(_NOTEBOOK_SIZE), self.scene.frame_rate)

    def save(self, path: Path | str, overwrite: bool = False) -> None:
        depth = depth_frames(self.vertices, self.scene.pinhole())
        write_recording(path, self.scene, depth, self.vertices, self.truth, overwrite)

    def save_video(
        self, path: Path | str, size: int = 540, frame_rate: float = 30, overwrite: bool = False
    ) -> None:
        write_video(path, self.colour(size), frame_rate, overwrite)


def simulate(
    scene: Scene | Path | str = "wind",
    *,
    wind: float | None = None,
    wind_table: Path | str | None = None,
    frames: int | None = None,
    resolution: int | None = None,
    progress: bool = False,
    **cloth: Any,
) -> Simulation:
    """Simulate a scene. `cloth` overrides that section of `conf/stimulus.yaml`."""
    chosen = settings(ClothSettings, "stimulus", cloth, "cloth")
    clip = validated(_Clip, {"wind": wind, "frames": frames, "resolution": resolution}, "simulate")
    scene = load_scene(scene, wind_table)
    blowing = scene.wind if scene.wind and not scene.wind.unknown else None
    if clip.wind and not blowing:
        raise InputError(
            f"The scene {scene.name} has no wind to scale. "
            "Give it a wind table, or set no strength."
        )
    frames = clip.frames or scene.frames
    if frames * grid_for(scene, chosen.grid).size > MAX_VERTEX_FRAMES:
        raise InputError(
            f"Frames x vertices exceeds the limit of {MAX_VERTEX_FRAMES:,}. "
            "Lower frames or the grid."
        )
    camera = scene.pinhole().fitted(clip.resolution) if clip.resolution else scene.pinhole()
    scene = scene.model_copy(update={"frames": frames, "camera": camera})
    truth = _material(scene, chosen)
    if blowing:
        strength = blowing.strength
        usual = blowing.nominal_strength if strength == "unknown" else geometric_middle(strength)
        truth["wind"] = usual if clip.wind is None else clip.wind
    return Simulation(scene, *_run(scene, chosen, truth, progress), truth)


def _material(scene: Scene, cloth: ClothSettings) -> dict[str, float]:
    paper = {"stiffness", "inverse_mass"}
    given = cloth.model_dump(include=paper)
    if not scene.fabric:
        if cloth.fabric:
            raise InputError(f"cloth.fabric needs a scene with a fabric; {scene.name} has none.")
        return given
    values = {
        name: geometric_middle(bounds) for name, bounds in fabric_ranges(scene.fabric).items()
    }
    wanted = dict(cloth.fabric)
    for plain, pair in DIRECTED.items():
        if plain in values and wanted.keys().isdisjoint(pair):
            continue
        if plain in values:
            values |= dict.fromkeys(pair, values.pop(plain))
        if plain in wanted:
            if wanted.keys() >= set(pair):
                raise InputError(f"{' and '.join(pair)} leave {plain} nothing to set. Remove it.")
            values |= dict.fromkeys(pair, wanted.pop(plain))
    usual = settings(ClothSettings, "stimulus", {}, "cloth").model_dump(include=paper)
    if given != usual or set(wanted) - set(values):
        raise InputError(
            f"The scene {scene.name} has a fabric, whose quantities are {', '.join(values)}. "
            "Set them as in +cloth.fabric.bend=1e-4."
        )
    return values | wanted


def _check_viscosity(viscosity: float, stage: Stage) -> None:
    """The default only calms the grid's own ripples, so a fine grid may make do with less."""
    spacing = min(stage.sheet.across.spacing, stage.sheet.down.spacing)
    most = max(float(MAX_SPREAD * spacing**2 / stage.dt), Cloth.model_fields["viscosity"].default)
    if viscosity > most:
        raise InputError(
            f"The scene's viscosity, {viscosity:g}, is above the {most:.2g} that this grid can "
            "carry. Lower it or cloth.grid, or raise cloth.tick_rate."
        )


def _is_ringing(stage: Stage, material: Material, meshes: Array) -> bool:
    """Whether a thread is stretched further than any jolt explains."""
    strains = [
        np.linalg.norm(np.diff(np.asarray(meshes), axis=axis), axis=1).max() / threads.spacing - 1
        for axis, threads in ((3, stage.sheet.across), (2, stage.sheet.down))
    ]
    return not max(strains) < _RINGING * peak_strain(material, stage.snatch_speed)


def _run(
    scene: Scene, cloth: ClothSettings, truth: dict[str, float], progress: bool
) -> tuple[Vertices, BoxState]:
    # Calls of one fixed length compile once, whatever the length of the clip.
    starts = range(0, scene.frames, _FRAMES_PER_CALL)
    padded = scene.model_copy(update={"frames": len(starts) * _FRAMES_PER_CALL})
    solver = Solver(cloth.tick_rate, self_collision=cloth.self_collision)
    stage, drive = build_stage(padded, cloth.grid, solver)
    _check_viscosity(scene.cloth.viscosity, stage)
    material, wind = material_of(truth, stage.finish), truth.get("wind", 0.0)
    state, drive, parts = stage.initial, jax.device_get(drive), []
    for start in with_progress(starts, "Simulating" if progress else None):
        window = jax.tree.map(
            lambda leaf, start=start: leaf[start : start + _FRAMES_PER_CALL], drive
        )
        after, seen = _rollout(stage, window, material, wind, state)
        if scene.fabric and _is_ringing(stage, material, seen[0]):
            safer = stage._replace(margin=_SAFER * stage.margin)
            after, seen = _rollout(safer, window, material, wind, state)
        state = after
        parts.append(jax.device_get(seen))
        if not np.isfinite(parts[-1][0]).all():
            raise SimulationError(
                f"The cloth diverged near frame {start}. "
                "Raise cloth.tick_rate, or slow the pins, props and wind."
            )
    vertices, box = jax.tree.map(lambda *leaves: np.concatenate(leaves)[: scene.frames], *parts)
    return np.moveaxis(vertices, 1, -1), box
