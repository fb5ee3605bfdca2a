"""MJX, for `jit`, `vmap` and accelerators. It steps one copy of a scene; map it for many.

Its room for contacts is fixed. A step that needs more ends in NaN, and so counts as diverged.
"""

import copy
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx

from woven_jax.rigid.building.model import Model
from woven_jax.rigid.engines.engine import Array, Contacts, Solution, State
from woven_jax.rigid.engines.mjx_collider import Collider
from woven_jax.rigid.engines.vectors import length


class MjxEngine:
    xp: Any = jnp

    def __init__(self, model: Model) -> None:
        if model.copies != 1:
            raise ValueError("MJX steps a model of one copy. Use jax.vmap for more.")
        self.model, self.pairs = model, jax.tree.map(jnp.asarray, model.pairs)
        self._collider, self.live = Collider(model), np.ones(len(model.mass))
        source = copy.copy(model.mujoco)
        source.opt.jacobian = mujoco.mjtJacobian.mjJAC_DENSE
        # MJX only counts the geoms, and has room for four points where two boxes meet.
        solid = source.geom_type != mujoco.mjtGeom.mjGEOM_PLANE
        source.geom_type[solid], source.geom_dataid[:] = mujoco.mjtGeom.mjGEOM_BOX, -1
        self._m = mjx.put_model(source, impl="jax")
        d = mjx.make_data(source, impl="jax")
        blank = d._impl.contact
        self._d = d.tree_replace(
            {
                "_impl.contact.includemargin": blank.includemargin + model.tolerances.reach,
                "_impl.contact.friction": jnp.ones_like(blank.friction),
                "_impl.contact.solref": blank.solref + source.geom_solref[0],
                "_impl.contact.solimp": blank.solimp + source.geom_solimp[0],
            }
        )

    def collide(self, state: State) -> tuple[Any, Contacts]:
        m = self._with_masses(state.mass_factor)
        d = self._d.replace(qpos=state.pose.ravel(), qvel=state.velocity.ravel())
        for stage in (mjx.kinematics, mjx.com_pos, mjx.crb, mjx.factor_m):
            d = stage(m, d)
        geoms, found, overflow = self._collider.deepest(d.geom_xpos, d.geom_xmat, d._impl.ncon)
        contact = d._impl.contact.replace(
            geom=geoms, dist=found.gap, pos=found.point, frame=_frames(found.normal)
        )
        d = mjx.make_constraint(m, d.tree_replace({"_impl.contact": contact}))
        members = jnp.take(self.model.geom_member, geoms)
        active = found.gap < self.model.tolerances.reach
        pair = jnp.where(active, self.pairs.column[members[:, 0], members[:, 1]], 0)
        velocity = (d._impl.efc_J @ d.qvel).reshape(-1, 3)
        return (m, d, pair, overflow), Contacts(pair, found.gap, found.point, velocity)

    def accept(self, work: Any, acceleration: Array) -> Any:
        m, d, *rest = work
        free = jnp.ravel(acceleration)
        return m, d.replace(qacc_smooth=free, qfrc_smooth=mjx.mul_m(m, d, free)), *rest

    def solve(self, work: Any, friction: Array, change: Array, guess: Array, dt: Array) -> Solution:
        m, d, pair, _ = work
        d = d.tree_replace(
            {
                "qacc_warmstart": guess.ravel(),
                "_impl.efc_aref": jnp.where(pair[:, None] > 0, change / dt, 0).ravel(),
                "_impl.contact.friction": d._impl.contact.friction.at[:, :2].set(friction[:, None]),
            }
        )
        d = mjx.solve(m, d)
        return Solution(
            d.qacc.reshape(-1, 6),
            dt * (d._impl.efc_J @ d.qacc).reshape(-1, 3),
            dt * d._impl.efc_force.reshape(-1, 3),
        )

    def at_contacts(self, work: Any, motion: Array) -> Array:
        return (work[1]._impl.efc_J @ motion.ravel()).reshape(-1, 3)

    def on_bodies(self, work: Any, impulse: Array) -> Array:
        return (impulse.ravel() @ work[1]._impl.efc_J).reshape(-1, 6)

    def integrate(self, work: Any, state: State, acceleration: Array, dt: Array) -> State:
        m, d, _, overflow = work
        m = m.tree_replace({"opt.timestep": jnp.asarray(dt, float)})
        d = mjx.euler(m, d.replace(qacc=acceleration.ravel()))
        velocity = jnp.where(overflow, jnp.nan, d.qvel)
        return state._replace(pose=d.qpos.reshape(-1, 7), velocity=velocity.reshape(-1, 6))

    def inertia(self, state: State) -> Array:
        return state.mass_factor[:, None] * self.model.inertia

    def retire(self, state: State, copies: Array) -> State:
        return state

    def put(self, array: Array, index: Array, row: Array) -> Array:
        return array.at[index].set(row)

    def occurrences(self, pair: Array) -> Array:
        return (pair[:, None] == pair).sum(axis=1)

    def sum_by(self, index: Array, values: Array, size: int) -> Array:
        return jax.ops.segment_sum(values, index, size)

    def any(self, mask: Array) -> Array:
        return jnp.any(mask)

    def when[Carry](self, condition: Any, change: Callable[[Carry], Carry], carry: Carry) -> Carry:
        return jax.lax.cond(condition, change, lambda same: same, carry)

    def repeat_while[Carry](
        self, condition: Callable[[Carry], Any], change: Callable[[Carry], Carry], carry: Carry
    ) -> Carry:
        return jax.lax.while_loop(condition, change, carry)

    def rows(self, mask: Array) -> Array:
        return jnp.arange(len(mask))

    def _with_masses(self, factor: Array) -> Any:
        m, scale = self._m, jnp.concatenate([jnp.ones(1), factor])
        return m.replace(
            body_mass=m.body_mass * scale,
            body_subtreemass=m.body_subtreemass * scale,
            body_inertia=m.body_inertia * scale[:, None],
        )


def _frames(normal: Array) -> Array:
    """With the tangents that the C engine would choose, so that collision noise acts alike."""
    helper = jnp.where(abs(normal[:, 1:2]) < 0.5, jnp.array([0, 1, 0]), jnp.array([0, 0, 1]))
    tangent = helper - normal * (normal * helper).sum(axis=1, keepdims=True)
    tangent /= length(tangent)[:, None]
    return jnp.stack([normal, tangent, jnp.cross(normal, tangent)], axis=1)
