"""MJX, for `jit`, `vmap` and accelerators. It steps one copy of a scene; map it for many."""

import copy
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx

from woven_jax.rigid.engine import MIN_FRICTION, Array, Carry, Contacts, Solution, State
from woven_jax.rigid.model import Model


class MjxEngine:
    xp: Any = jnp

    def __init__(self, model: Model) -> None:
        if model.copies != 1:
            raise ValueError("MJX steps a model of one copy. Use jax.vmap for more.")
        self.model = model
        source = copy.copy(model.mujoco)
        source.opt.enableflags = 0
        source.opt.jacobian = mujoco.mjtJacobian.mjJAC_DENSE
        # MJX refuses margins if there is a mesh, yet honours them for every pair that can.
        source.geom_margin[:] = 0
        margin = jnp.asarray(model.mujoco.geom_margin)
        self._m = mjx.put_model(source, impl="jax").replace(geom_margin=margin)
        self._d = mjx.make_data(source, impl="jax")

    def collide(self, state: State) -> tuple[Any, Contacts]:
        m = self._with_masses(state.mass_factor)
        d = self._d.replace(qpos=state.pose.ravel(), qvel=state.velocity.ravel())
        for stage in (mjx.fwd_position, mjx.fwd_velocity, mjx.fwd_actuation, mjx.fwd_acceleration):
            d = stage(m, d)
        found = d._impl.contact
        velocity = (d._impl.efc_J @ d.qvel).reshape(-1, 3)
        active = found.dist < found.includemargin
        # Padding may hold anything, and NaN would survive being masked by multiplication.
        gap, point, frame = (
            jnp.nan_to_num(part) for part in (jnp.minimum(found.dist, 1), found.pos, found.frame)
        )
        bodies, objects = jnp.array([self.model.geom_body, self.model.geom_object])[:, found.geom.T]
        contacts = Contacts(active, bodies, objects, gap, point, frame, velocity)
        return (m, d, contacts), contacts

    def solve(self, work: Any, friction: Array, normal_velocity: Array, guess: Array) -> Solution:
        m, d, contacts = work
        dt = self.model.physics.time_step
        goal = (-contacts.velocity).at[:, 0].add(normal_velocity) / dt
        cone = d._impl.contact.friction.at[:, :2].set(jnp.maximum(friction, MIN_FRICTION)[:, None])
        d = d.tree_replace(
            {
                "qacc_warmstart": guess.ravel(),
                "_impl.efc_aref": jnp.where(contacts.active[:, None], goal, 0).ravel(),
                "_impl.contact.friction": cone,
            }
        )
        d = mjx.solve(m, d)
        return Solution(
            d.qacc.reshape(-1, 6),
            contacts.velocity + dt * (d._impl.efc_J @ d.qacc).reshape(-1, 3),
            dt * d._impl.efc_force.reshape(-1, 3),
        )

    def accept(self, work: Any, acceleration: Array) -> Any:
        m, d, contacts = work
        smooth = acceleration.ravel()
        return m, d.replace(qacc_smooth=smooth, qfrc_smooth=mjx.mul_m(m, d, smooth)), contacts

    def integrate(self, work: Any, state: State, acceleration: Array) -> State:
        m, d, contacts = work
        d = mjx.euler(m, d.replace(qacc=acceleration.ravel()))
        pose, velocity = d.qpos.reshape(-1, 7), d.qvel.reshape(-1, 6)
        calm = self._count_calm(state.calm, velocity, contacts)
        asleep = (calm >= mujoco.mjMINAWAKE)[:, None]
        return state._replace(
            pose=jnp.where(asleep, state.pose, pose),
            velocity=jnp.where(asleep, 0, velocity),
            calm=calm,
        )

    def asleep(self, state: State) -> Array:
        return (state.calm >= mujoco.mjMINAWAKE).all(keepdims=True)

    def retire(self, state: State, copies: Array) -> State:
        return state

    def put(self, array: Array, index: Array, row: Array) -> Array:
        return array.at[index].set(row)

    def sum_by(self, index: Array, values: Array, size: int) -> Array:
        return jax.ops.segment_sum(values, index, size)

    def when(self, condition: Any, change: Callable[[Carry], Carry], carry: Carry) -> Carry:
        return jax.lax.cond(condition, change, lambda same: same, carry)

    def repeat_while(
        self, condition: Callable[[Carry], Any], change: Callable[[Carry], Carry], carry: Carry
    ) -> Carry:
        return jax.lax.while_loop(condition, change, carry)

    def narrow(self, mask: Array, *arrays: Array) -> tuple[Array, ...]:
        return arrays

    def _with_masses(self, factor: Array) -> Any:
        m, scale = self._m, jnp.concatenate([jnp.ones(1), factor])
        return m.replace(
            body_mass=m.body_mass * scale,
            body_subtreemass=m.body_subtreemass * scale,
            body_inertia=m.body_inertia * scale[:, None],
            body_invweight0=m.body_invweight0 / scale[:, None],
        )

    def _count_calm(self, calm: Array, velocity: Array, contacts: Contacts) -> Array:
        """The C engine's rule for sleep, which MJX lacks: touching bodies sleep only together."""
        speed = jnp.abs(velocity * self.model.mujoco.dof_length.reshape(-1, 6)).max(axis=1)
        calm = jnp.where(speed < self.model.physics.sleep_speed, calm + 1, 0)
        bodies = contacts.bodies.T
        linked = contacts.active & (bodies.min(axis=1) >= 0)
        least = jnp.where(linked, calm[bodies].min(axis=1), np.iinfo(np.int32).max)
        return calm.at[bodies].min(least[:, None])
