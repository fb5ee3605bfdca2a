"""A scene turned into the arrays that the step reads."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Annotated, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from pydantic import BeforeValidator
from scipy.spatial.transform import Rotation

from woven_jax.cloth.air import AirLaw, air_law
from woven_jax.cloth.collisions.contact import MAX_ESCAPE_SPEED
from woven_jax.cloth.collisions.free_box import Box, BoxState
from woven_jax.cloth.collisions.spans import SpannedProps, spanned_props
from woven_jax.cloth.grid import Grid
from woven_jax.cloth.pins import edge_hinges, hold_of, tie_projection
from woven_jax.cloth.scene import ZERO, FreeBox, Motion, Prop, Scene
from woven_jax.cloth.sheet import HARDENING, Sheet, build_sheet
from woven_jax.cloth.springs import Positions
from woven_jax.geometry.solids import Solid
from woven_jax.runtime import to_device
from woven_jax.vectors import Scalar

MAX_GRID = 512
_PLANE_HALF_SIZE = np.array([1000.0, 2.0, 1000.0])
_UNTETHERED = 1e3
# The first makes the paper's cloth drape on a grid of 27 as it does on 105. A fabric's hinges
# harden instead, and more would pass for its own bend.
_PAPERS_LEAST_BEND, SLIGHT_LEAST_BEND = 0.8, 0.1
# A creased thread vibrates faster than a straight one, and real fabrics hardly stretch.
_FABRICS_MARGIN = 1.12


def _grid_size(grid: object) -> object:
    sides = grid if isinstance(grid, list | tuple) and len(grid) == 2 else [grid]
    if not all(isinstance(side, Integral) and 2 <= int(side) <= MAX_GRID for side in sides):
        raise ValueError(f"should be a whole number from 2 to {MAX_GRID}, or [rows, cols]")
    return grid


GridSize = Annotated[int | tuple[int, int], BeforeValidator(_grid_size)]


@jax.tree_util.register_static
@dataclass(frozen=True)
class Solver:
    """How finely time is cut. Air, contact planes and the free box are updated once a tick.

    With `substeps=None` the step takes as few per tick as the material allows, up to
    `max_substeps`. Reverse-mode gradients need a fixed number: see `step.differentiable`.
    A material too stiff for the substeps that it is given is softened until it is stable.
    `raised_edges` keeps vertices from cutting the corners of a box that threads do not meet.
    """

    tick_rate: float = 240.0
    substeps: int | None = None
    max_substeps: int = 100_000
    self_collision: bool = False
    raised_edges: bool = True


class ClothState(NamedTuple):
    positions: Positions
    velocities: Float[Array, "3 vertex"]
    box: BoxState


class SurfaceProperties(NamedTuple):
    """The part of a material that a scene gives."""

    static_friction: Scalar
    dynamic_friction: Scalar
    damping: Scalar
    viscosity: Scalar


class Ties(NamedTuple):
    """Pins between vertices. Those vertices count as pinned, but only their mean is held."""

    mobile: Float[Array, " vertex"]
    projection: Float[Array, "pinned pinned"]


class Stage(NamedTuple):
    """Everything that stays the same from frame to frame."""

    solver: Solver
    sheet: Sheet
    finish: SurfaceProperties
    initial: ClothState
    dt: Scalar  # of a tick
    gravity: Float[Array, "3"]
    air: AirLaw
    contact_distance: Scalar
    escape_speed: Scalar  # at which a point that is nearer than that moves away
    snatch_speed: Scalar  # the jolt that the step count must allow for
    least_bend: Scalar  # over weight x spacing^3; with less, folds would collapse into creases
    free: Float[Array, " vertex"]
    pinned: Int[Array, " pinned"]
    ties: Ties | None
    anchors: Int[Array, " tether"]
    tether_lengths: Float[Array, "tether vertex"]
    box: Box | None
    spanned: SpannedProps
    layer_friction: Scalar | None  # over the friction on props; None if layers have none
    # How the wind may vary over the cloth. The drive gives each mode's speed.
    eddies: Float[Array, "mode 3 vertex"] | None = None
    margin: Scalar = 1.0  # multiplies the substeps that a smooth cloth needs

    @property
    def mobile(self) -> Float[Array, " vertex"]:
        """1 at the vertices that forces move: those that are free, or only tied."""
        return self.ties.mobile if self.ties else self.free


class Drive(NamedTuple):
    """What acts from outside, with leading axes (frame, tick)."""

    wind: Float[Array, "*time 3"]  # per unit of strength
    pin_targets: Float[Array, "*time 3 pinned"]  # at the end of the tick
    props: Solid  # at its start
    eddies: Float[Array, "*time mode"] | None = None


def grid_for(scene: Scene, grid: GridSize) -> Grid:
    """`grid` is (rows, cols), or the number of vertices along the longer side."""
    if isinstance(grid, int):
        width, height = scene.cloth.extent
        rows, cols = (
            max(2, 1 + round((grid - 1) * side / max(width, height))) for side in (height, width)
        )
    else:
        rows, cols = grid
    return Grid(rows, cols)


def build_stage(scene: Scene, grid: GridSize, solver: Solver) -> tuple[Stage, Drive]:
    layout = grid_for(scene, grid)
    down, across = np.meshgrid(
        np.linspace(0, 1, layout.rows), np.linspace(0, 1, layout.cols), indexing="ij"
    )
    cloth = scene.cloth
    rest = np.add(cloth.corner, across[..., None] * cloth.across + down[..., None] * cloth.down)
    holds = [hold_of(pin, layout) for pin in scene.pins]
    nothing = np.zeros(rest.shape[:2], bool)
    pinned = np.any([nothing, *(hold.mask for hold in holds)], axis=0)
    fixed = np.any([nothing, *(hold.mask for hold in holds if not hold.is_tie)], axis=0)
    sheet = build_sheet(layout, *cloth.extent, fixed, edge_hinges(holds, layout))
    area = np.asarray(sheet.area)[: fixed.size].reshape(fixed.shape)
    ties = tie_projection(holds, pinned, ~fixed / area)
    tethers = [
        (pin.tether, hold.nearest)
        for pin, hold in zip(scene.pins, holds, strict=True)
        if pin.tether
    ]
    lengths = np.zeros((len(tethers), *pinned.shape))
    for length, (tether, anchor) in zip(lengths, tethers, strict=True):
        flat = np.linalg.norm(rest - rest[anchor], axis=-1)
        length[:] = np.where((flat <= tether.reach) & ~pinned, tether.slack * flat, _UNTETHERED)

    ticks = math.ceil(solver.tick_rate / scene.frame_rate - 1e-6)
    dt = 1 / (scene.frame_rate * ticks)
    times = dt * np.arange(scene.frames * ticks).reshape(scene.frames, ticks)
    targets = np.zeros((*times.shape, pinned.sum(), 3))
    for pin, hold in zip(scene.pins, holds, strict=True):
        middle, mask = np.mean([pin.at, pin.to or pin.at], axis=0), hold.mask
        centre = cloth.corner + middle @ np.array([cloth.across, cloth.down])
        moved, turn = _moved(pin.motion, centre, times + dt)
        arms = np.einsum("...ij,pj->...pi", turn, rest[mask] - centre)
        targets[:, :, mask[pinned]] = moved[..., None, :] + arms

    clearance = cloth.contact_distance or 0.01 * cloth.size
    weight = max(math.hypot(*scene.gravity), 1.0)
    # A cloth that is laid right on a table then hops by a twentieth of the contact distance.
    gently = math.sqrt(0.1 * weight * clearance)
    spannable = scene.props if cloth.contact == "full" else ()
    box, box_state = _free_box(scene)
    positions = layout.flat(np.moveaxis(rest, -1, 0), halo=True)
    stage = Stage(
        solver=solver,
        sheet=sheet,
        finish=SurfaceProperties(*(getattr(cloth, name) for name in SurfaceProperties._fields)),
        initial=ClothState(positions, jnp.asarray(np.zeros((3, layout.size))), box_state),
        dt=dt,
        gravity=jnp.asarray(scene.gravity),
        air=air_law(scene.air, *cloth.extent),
        contact_distance=clearance,
        escape_speed=gently if cloth.contact == "full" else MAX_ESCAPE_SPEED,
        # A fall through one and a half times the cloth's length.
        snatch_speed=np.sqrt(3 * weight * cloth.size),
        least_bend=_PAPERS_LEAST_BEND,
        free=layout.flat(1.0 * ~pinned),
        pinned=jnp.asarray(np.flatnonzero(pinned)),
        ties=None if ties is None else Ties(layout.flat(1.0 * ~fixed), jnp.asarray(ties)),
        anchors=jnp.asarray([row * layout.cols + col for _, (row, col) in tethers], int),
        tether_lengths=layout.flat(lengths, fill=_UNTETHERED),
        box=box,
        spanned=spanned_props(spannable, float(sheet.spacing), clearance),
        layer_friction=1.0 if cloth.contact == "full" else None,
    )
    if scene.fabric:
        sheet = sheet._replace(hardening=HARDENING, most_skew=1.0)
        stage = stage._replace(sheet=sheet, least_bend=SLIGHT_LEAST_BEND, margin=_FABRICS_MARGIN)
    wind = scene.wind.at(times + dt / 2) if scene.wind else np.zeros((*times.shape, 3))
    drive = Drive(
        jnp.asarray(wind),
        jnp.asarray(targets.swapaxes(-1, -2)),
        prop_solids(scene.props, times, dt),
    )
    return to_device((stage, drive))


def prop_solids(props: tuple[Prop, ...], times: np.ndarray, dt: float) -> Solid:
    """The props at `times`, with the velocities that take them to where they are `dt` later."""
    shapes = [(3,), (), (3,), (3, 3), (3,), (3, 3)]
    fields = [np.zeros((*times.shape, len(props), *shape)) for shape in shapes]
    for index, prop in enumerate(props):
        half_size = np.array(prop.size or (0, prop.length or 0, 0)) / 2
        sunk = np.zeros(3)
        if prop.shape == "plane":
            half_size, sunk = _PLANE_HALF_SIZE, np.array([0, _PLANE_HALF_SIZE[1], 0])
        poses = []
        for when in (times, times + dt):
            moved, turn = _moved(prop.motion, np.array(prop.position), when)
            rotation = turn @ _rotation(np.array(prop.rotation))
            poses.append((moved - rotation @ sunk, rotation))
        (centre, rotation), (next_centre, next_rotation) = poses
        spin = (next_rotation @ rotation.swapaxes(-1, -2) - np.eye(3)) / dt
        values = half_size, prop.radius or 0, centre, rotation, (next_centre - centre) / dt, spin
        for field, value in zip(fields, values, strict=True):
            np.moveaxis(field, times.ndim, 0)[index] = value
    return Solid(*map(jnp.asarray, fields))


def _moved(motion: Motion, centre: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where `centre` is at `times`, and how the thing has turned."""
    shift, angles, swing = (
        part.at(times) if part else np.zeros((*times.shape, 3))
        for part in (motion.translation, motion.rotation, motion.swing)
    )
    turn = _rotation(angles + swing)
    pivot = centre if motion.pivot is None else np.array(motion.pivot)
    return pivot + shift + turn @ (centre - pivot), turn


def _rotation(degrees: np.ndarray) -> np.ndarray:
    matrices = Rotation.from_rotvec(degrees.reshape(-1, 3), degrees=True).as_matrix()
    return matrices.reshape(*degrees.shape, 3)


def _free_box(scene: Scene) -> tuple[Box | None, BoxState]:
    # Scenes without a box carry an idle state, so that all scenes share one state type.
    box = scene.free_box or FreeBox(size=(1, 1, 1), mass=1, position=ZERO)
    pose = box.position, _rotation(np.array(box.rotation)), box.velocity, ZERO
    shape = Box(jnp.asarray(np.array(box.size) / 2), box.mass, box.friction)
    return shape if scene.free_box else None, BoxState(*map(jnp.asarray, pose))
