"""MuJoCo's C engine. All copies advance in one call, each an island that a thread can solve."""

from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

from woven_jax.rigid.engine import MIN_FRICTION, Array, Carry, Contacts, Solution, State
from woven_jax.rigid.model import Model


class CEngine:
    """Holds one running simulation: a step's state must be the one that the last step returned."""

    xp: Any = np

    def __init__(self, model: Model, threads: int = 1) -> None:
        self.model = model
        self._m = model.mujoco
        if model.physics.sleep_speed > 0:
            self._m.opt.enableflags |= mujoco.mjtEnableBit.mjENBL_SLEEP
        self._d = mujoco.MjData(self._m)
        if threads > 1:
            mujoco.mju_threadpool(self._d, threads)
        self._pose, self._velocity = self._d.qpos.reshape(-1, 7), self._d.qvel.reshape(-1, 6)
        self._warnings = self._d.warning.number
        self._mass_factor: Array = None

    def collide(self, state: State) -> tuple[Any, Contacts]:
        m, d = self._m, self._d
        if state.mass_factor is not self._mass_factor:
            self._set_masses(state.mass_factor)
        self._pose[:], self._velocity[:] = state.pose, state.velocity
        mujoco.mj_fwdPosition(m, d)
        mujoco.mj_fwdVelocity(m, d)
        mujoco.mj_fwdAcceleration(m, d)
        found = d.contact
        solved = slice(None) if d.nefc == 3 * d.ncon else found.efc_address >= 0
        geoms = found.geom[solved].T.astype(int, order="C")
        contacts = Contacts(
            np.ones(d.nefc // 3, bool),
            self.model.geom_body.take(geoms),
            self.model.geom_object.take(geoms),
            found.dist[solved].copy(),
            found.pos[solved],
            found.frame[solved].reshape(-1, 3, 3),
            d.efc_vel.reshape(-1, 3),
        )
        # Friction aims to stop all slip within the step.
        goal = d.efc_aref.reshape(-1, 3)
        goal[:] = contacts.velocity / -self.model.physics.time_step
        return (found, solved, contacts.velocity, goal), contacts

    def solve(self, work: Any, friction: Array, normal_velocity: Array, guess: Array) -> Solution:
        m, d, dt = self._m, self._d, self.model.physics.time_step
        found, solved, velocity, goal = work
        friction = np.maximum(friction, MIN_FRICTION)
        found.mu[solved] = found.friction[solved, 0] = found.friction[solved, 1] = friction
        goal[:, 0] = (normal_velocity - velocity[:, 0]) / dt
        d.qacc_warmstart[:] = guess.ravel()
        mujoco.mj_fwdConstraint(m, d)
        change = np.empty(d.nefc)
        mujoco.mj_mulJacVec(m, d, change, d.qacc)
        return Solution(
            d.qacc.reshape(-1, 6).copy(),
            velocity + dt * change.reshape(-1, 3),
            dt * d.efc_force.reshape(-1, 3),
        )

    def accept(self, work: Any, acceleration: Array) -> Any:
        self._d.qacc_smooth[:] = acceleration.ravel()
        mujoco.mj_mulM(self._m, self._d, self._d.qfrc_smooth, self._d.qacc_smooth)
        return work

    def integrate(self, work: Any, state: State, acceleration: Array) -> State:
        self._d.qacc[:] = acceleration.ravel()
        mujoco.mj_Euler(self._m, self._d)
        if self._warnings.any():
            # MuJoCo ran out of room and dropped contacts, so no copy can be trusted.
            self._velocity[:] = np.nan
        return state._replace(pose=self._pose.copy(), velocity=self._velocity.copy())

    def asleep(self, state: State) -> Array:
        return (self._d.tree_asleep.reshape(self.model.copies, -1) >= 0).all(axis=1)

    def retire(self, state: State, copies: Array) -> State:
        m, bodies = self._m, np.repeat(copies, len(self.model.bodies))
        geoms = np.append(bodies, False)[self.model.geom_body]
        m.geom_contype[geoms] = m.geom_conaffinity[geoms] = 0
        m.body_contype[1:][bodies] = m.body_conaffinity[1:][bodies] = 0
        return state._replace(
            pose=np.where(bodies[:, None], self.model.pose, state.pose),
            velocity=np.where(bodies[:, None], 0, state.velocity),
            acceleration=np.where(bodies[:, None], 0, state.acceleration),
        )

    def sum_by(self, index: Array, values: Array, size: int) -> Array:
        if values.ndim == 1:
            return np.bincount(index, values, size)
        total = np.zeros((size, *values.shape[1:]))
        np.add.at(total, index, values)
        return total

    def put(self, array: Array, index: Array, row: Array) -> Array:
        array[index] = row
        return array

    def when(self, condition: Any, change: Callable[[Carry], Carry], carry: Carry) -> Carry:
        return change(carry) if condition else carry

    def repeat_while(
        self, condition: Callable[[Carry], Any], change: Callable[[Carry], Carry], carry: Carry
    ) -> Carry:
        while condition(carry):
            carry = change(carry)
        return carry

    def narrow(self, mask: Array, *arrays: Array) -> tuple[Array, ...]:
        rows = np.flatnonzero(mask)
        return tuple(array[rows] for array in arrays)

    def _set_masses(self, factor: Array) -> None:
        self._mass_factor = factor
        self._m.body_mass[1:] = self.model.mass * factor
        self._m.body_inertia[1:] = self.model.inertia[:, 3:] * factor[:, None]
        mujoco.mj_setConst(self._m, self._d)
