"""Small-step position-based dynamics: one Jacobi projection of every constraint per substep.

A constraint of stiffness k is projected by the fraction k h^2 / m of its violation, so that
stiffness does not depend on the substep h. Corrections are summed as velocities: recovering
velocity as (new - old) / h would lose gravity to float32 rounding at small h.
"""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.ad_checkpoint import checkpoint_name
from jaxtyping import Array, Float, Int

from woven_jax.cloth.air import RealLaw, air_change, turning_change, with_added_mass
from woven_jax.cloth.collisions import free_box
from woven_jax.cloth.collisions.contact import (
    Planes,
    Tether,
    contact_response,
    frictionless_response,
    nearest_planes,
)
from woven_jax.cloth.collisions.self_collision import separate_layers
from woven_jax.cloth.collisions.spans import Response, Spans, after_contact, blunted, nearest_spans
from woven_jax.cloth.elasticity import Elasticity, elastic_forces, elasticity
from woven_jax.cloth.sheet import (
    Material,
    by_direction,
    fastest_modes,
    normals,
    peak_strain,
    viscous_change,
)
from woven_jax.cloth.springs import Points, Positions
from woven_jax.cloth.stage import ClothState, Drive, Stage
from woven_jax.geometry.solids import Solid, appended
from woven_jax.vectors import Scalar, Scalars, Vectors, norm, stored, with_gradient_to

# Positions lead by this share of each velocity change, which damps vibration at the grid's scale.
LEAD = 0.1
# Radians that the fastest vibration may advance per substep; the limit is 2 / sqrt(1 + 2 LEAD).
MAX_PHASE = 1.8
MIN_SUBSTEP_RATE = 480.0
# A gradient recomputes each tick, keeping only this and the state for each of its substeps.
_KEPT = "velocity before contact"


class Dynamics(NamedTuple):
    """A material on a stage, in the form that substeps read."""

    material: Material
    elasticity: Elasticity
    substeps: Int[Array, ""]
    h: Float[Array, ""]
    mobility: Scalars  # velocity gained in a substep per unit of force over density
    fall: Vectors  # ... and from gravity


class _Moving(NamedTuple):
    positions: Positions
    routed: Vectors  # never read: it carries the positions' gradient, which needs no halo
    velocities: Vectors
    pushed: Vectors


def stable_substeps(stage: Stage, material: Material) -> Int[Array, ""]:
    """The fewest substeps per tick at which `material` is stable."""
    in_plane, bending = _modes(stage, _resolvable(stage, material))
    rate = stage.margin * jnp.maximum(jnp.sqrt(in_plane + bending) / MAX_PHASE, MIN_SUBSTEP_RATE)
    return jnp.minimum(jnp.ceil(rate * stage.dt - 1e-4), stage.solver.max_substeps).astype(
        jnp.int32
    )


def differentiable(stage: Stage, stiffest: Material) -> Stage:
    """A stage for `jax.grad`: its step count is fixed, at what `stiffest` needs."""
    substeps = int(stable_substeps(stage, stiffest))
    return stage._replace(solver=replace(stage.solver, substeps=substeps))


def prepare(stage: Stage, material: Material) -> Dynamics:
    substeps = jnp.asarray(stage.solver.substeps or stable_substeps(stage, material))
    h = stage.dt / substeps
    springs = _stable_elasticity(stage, _resolvable(stage, material), h)
    mobility = h * stage.mobile / jnp.where(stage.mobile > 0, stage.sheet.area, 1)
    fall = h * stage.gravity[:, None] * stage.mobile
    return stored(Dynamics(material, springs, substeps, h, mobility, fall))


def step(
    stage: Stage, dynamics: Dynamics, wind: Scalar, state: ClothState, drive: Drive
) -> ClothState:
    """Advance one frame."""

    @jax.checkpoint
    def tick(state: ClothState, drive: Drive) -> tuple[ClothState, None]:
        # A kernel that indexes the loop's inputs itself is not vectorised.
        drive = stored(drive._replace(wind=wind * drive.wind))
        return _tick(stage, dynamics, state, drive), None

    # Far from the origin, float32 rounding shakes a stiff cloth hard enough to loosen its grip.
    grid = stage.sheet.grid
    middle = jax.lax.stop_gradient(
        grid.vertices(state.positions)[:, grid.rows // 2, grid.cols // 2]
    )
    nearby = drive._replace(
        pin_targets=drive.pin_targets - middle[:, None],
        props=drive.props._replace(centre=drive.props.centre - middle),
    )
    return _shifted(jax.lax.scan(tick, _shifted(state, -middle), nearby)[0], middle)


def rollout(
    stage: Stage,
    drive: Drive,
    material: Material,
    wind: Scalar = 0.0,
    state: ClothState | None = None,
) -> tuple[ClothState, tuple[Float[Array, "frame 3 row col"], free_box.BoxState]]:
    """The final state, and the vertices and free box at the start of each frame of `drive`."""
    dynamics = prepare(stage, material)

    def frame(
        state: ClothState, drive: Drive
    ) -> tuple[ClothState, tuple[Array, free_box.BoxState]]:
        seen = stage.sheet.grid.vertices(state.positions), state.box
        return step(stage, dynamics, wind, state, drive), seen

    return jax.lax.scan(frame, stage.initial if state is None else state, drive)


def _shifted(state: ClothState, shift: Float[Array, "3"]) -> ClothState:
    box = state.box._replace(centre=state.box.centre + shift)
    return stored(state._replace(positions=state.positions + shift[:, None], box=box))


def _tick(stage: Stage, dynamics: Dynamics, state: ClothState, drive: Drive) -> ClothState:
    positions, v, box = state
    sheet, dt = stage.sheet, stage.dt
    x = sheet.grid.window(positions)
    normal = normals(sheet, positions)
    smoothing = viscous_change(sheet, v, dynamics.material.viscosity * dt)
    smoothing = with_added_mass(stage.air, dynamics.material.density, smoothing, normal)
    v = stored(v + stage.mobile * smoothing)
    wind = _wind(stage, drive)
    v = _through_air(stage, dynamics.material, v, normal, wind)
    if stage.solver.self_collision:
        v = _layers_apart(stage, dynamics.material, x, v, normal)
    pin_velocities = (drive.pin_targets - x[:, stage.pinned]) / dt
    if len(stage.pinned):
        kept = stage.mobile[stage.pinned] > 0
        v = v.at[:, stage.pinned].set(jnp.where(kept, v[:, stage.pinned], pin_velocities))
        v = _tied(stage, v, pin_velocities)

    solids = props = blunted(stage.spanned, drive.props, sheet.spacing, stage.contact_distance)
    if stage.box:
        box = box._replace(velocity=box.velocity + dt * stage.gravity)
        if len(solids.radius):
            box = free_box.rest_on_props(stage.box, box, drive.props, dt)
        solids = appended(solids, free_box.as_solid(stage.box, box))
    planes = _contact_planes(stage, solids, x, v)
    spans = nearest_spans(
        stage.spanned, props, sheet, stage.mobile, x, v, dt, stage.contact_distance
    )
    positions, v, pushed = _substeps(
        stage, dynamics, planes, spans, normal, pin_velocities, positions, v
    )
    if isinstance(stage.air, RealLaw):
        flow, turned = v - wind, normals(sheet, positions)
        change = turning_change(stage.air, dynamics.material.density, flow, normal, turned)
        v = stored(v + stage.mobile * change)
    if stage.box and planes:
        masses = dynamics.material.density * sheet.area
        pushed *= planes.source == len(drive.props.radius)
        box = free_box.drift(stage.box, box, dt)
        box, v = free_box.recoil(stage.box, box, sheet.grid.window(positions), v, masses, pushed)
    return ClothState(positions, v, box)


def _tied(stage: Stage, v: Vectors, pin_velocities: Vectors) -> Vectors:
    """The nearest velocities at which the pins between vertices move as they should."""
    if not stage.ties:
        return v
    error = pin_velocities - v[:, stage.pinned]
    change = jnp.matmul(error, stage.ties.projection, precision="highest")
    return stored(v.at[:, stage.pinned].add(change))


def _wind(stage: Stage, drive: Drive) -> Float[Array, "3 #vertex"]:
    if stage.eddies is None or drive.eddies is None:
        return drive.wind[:, None]
    eddies = sum(speed * mode for speed, mode in zip(drive.eddies, stage.eddies, strict=True))
    return stored(drive.wind[:, None] + eddies)


@jax.named_scope("air")
def _through_air(
    stage: Stage, material: Material, v: Vectors, normal: Vectors, wind: Array
) -> Vectors:
    v += stage.mobile * air_change(stage.air, material.density, v, normal, wind, stage.dt)
    return stored(v * jnp.exp(-material.damping * stage.dt))


@jax.named_scope("self_collision")
def _layers_apart(
    stage: Stage, material: Material, x: Vectors, v: Vectors, normal: Vectors
) -> Vectors:
    friction = stage.layer_friction
    if friction is not None:
        # A layer that is stopped must stop the air that it carries too.
        carried = stage.air.added_mass if isinstance(stage.air, RealLaw) else 0.0
        friction = friction * material.dynamic_friction * (1 + carried / material.density)
    gap = stage.contact_distance
    return separate_layers(stage.sheet, x, v, normal, stage.mobile, gap, stage.dt, friction)


@jax.named_scope("contact_planes")
def _contact_planes(stage: Stage, solids: Solid, x: Vectors, v: Vectors) -> Planes | None:
    tethers = [
        Tether(x[:, anchor], v[:, anchor], length)
        for anchor, length in zip(stage.anchors, stage.tether_lengths, strict=True)
    ]
    if not len(solids.radius) and not tethers:
        return None
    lip = jnp.maximum(stage.sheet.spacing - stage.contact_distance, 0) * stage.solver.raised_edges
    # Threads that meet a prop cannot cut its corners.
    lips = lip * ~np.isin(np.arange(len(solids.radius)), stage.spanned.by_threads)
    planes = nearest_planes(solids, stored(tethers), x, v, stage.dt, stage.contact_distance, lips)
    return stored(planes._replace(offset=jnp.where(stage.mobile > 0, planes.offset, -1e6)))


@jax.named_scope("substeps")
def _substeps(
    stage: Stage,
    dynamics: Dynamics,
    planes: Planes | None,
    spans: list[Spans],
    normal: Vectors,
    pin_velocities: Vectors,
    positions: Array,
    v: Vectors,
) -> tuple[Array, Vectors, Vectors]:
    """Positions and velocities a tick later, and the part of the change that contact caused."""
    grid, h, material = stage.sheet.grid, dynamics.h, dynamics.material
    static, dynamic = material.static_friction, material.dynamic_friction

    def touch(
        respond: Response, x: Vectors, v: Vectors, pushed: Vectors
    ) -> tuple[Vectors, Vectors]:
        if not planes:
            return v, pushed
        after = stored(v + respond(planes, x, v))
        if stage.box:
            pushed += after - v
        return after, pushed

    def substep(index: Array, carry: _Moving) -> _Moving:
        positions, routed, before, pushed = carry
        positions, before = stored((positions, before))
        x = with_gradient_to(grid.window(positions), routed)
        force = elastic_forces(dynamics.elasticity, Points(positions, x))
        free = stored(before + dynamics.fall + dynamics.mobility * force)
        v = stored(checkpoint_name(free, _KEPT))
        now: dict[str, Any] = {"time": index * h, "h": h, "escape": stage.escape_speed}
        gripping = partial(contact_response, static=static, dynamic=dynamic, **now)
        v, pushed = touch(gripping, x, v, pushed)
        v = after_contact(grid, spans, gripping, x, v)
        if isinstance(stage.air, RealLaw):
            # Pins and contact meet the true forces, so rest and friction do not feel added mass.
            change = _tied(stage, v, pin_velocities) - before
            v = stored(before + with_added_mass(stage.air, material.density, change, normal))
            # The carried air stops against the solid itself, and so adds no friction.
            v, pushed = touch(partial(frictionless_response, **now), x, v, pushed)
        v = _tied(stage, v, pin_velocities)
        x += h * (v + LEAD * (v - before))
        return _Moving(jax.lax.stop_gradient(grid.replace(positions, x)), x, v, pushed)

    keep = jax.checkpoint_policies.save_only_these_names(_KEPT)
    body = jax.checkpoint(substep, prevent_cse=False, policy=keep)
    start = _Moving(jax.lax.stop_gradient(positions), grid.window(positions), v, jnp.zeros_like(v))
    end = jax.lax.fori_loop(0, stage.solver.substeps or dynamics.substeps, body, start)
    x = with_gradient_to(grid.window(end.positions), end.routed)
    return grid.replace(end.positions, x), end.velocities, end.pushed


def _resolvable(stage: Stage, material: Material) -> Material:
    """Folds tighter than a cell collapse into creases, so gravity may bend no tighter than one."""
    weight = material.density * norm(stage.gravity)
    floor = stage.least_bend * weight * stage.sheet.spacing**3
    across, down = (
        jnp.hypot(bend, floor + 1e-15) for bend in by_direction(material.bend, material.bend_ratio)
    )
    return material._replace(bend=down * jnp.sqrt(across / down), bend_ratio=across / down)


def _stable_elasticity(stage: Stage, material: Material, h: Array) -> Elasticity:
    """Per density, the nearest material that is stable at substep `h`. Bending yields last."""
    budget = (MAX_PHASE / h) ** 2 * 1.001
    in_plane, bending = _modes(stage, material)
    share = jnp.minimum(1, jnp.maximum(budget - in_plane, 0.5 * budget) / (bending + 1e-9))
    material = material._replace(bend=share * material.bend)
    budget -= share * bending
    # A softer cloth strains further, so this takes a few rounds to settle.
    for _ in range(4):
        share = jnp.minimum(1, budget / _modes(stage, material)[0])
        material = material._replace(stretch=share * material.stretch, shear=share * material.shear)
    # However hard it is jolted, a cloth that gives way like this cannot gain energy without bound.
    overstretch = jnp.minimum(1, budget / fastest_modes(stage.sheet, material, 1.0)[0])
    limit = peak_strain(material, stage.snatch_speed)
    moduli = {
        name: getattr(material, name) / material.density for name in ("stretch", "shear", "bend")
    }
    return elasticity(stage.sheet, material._replace(**moduli), limit, overstretch)


def _modes(stage: Stage, material: Material) -> tuple[Array, Array]:
    return fastest_modes(stage.sheet, material, peak_strain(material, stage.snatch_speed))
