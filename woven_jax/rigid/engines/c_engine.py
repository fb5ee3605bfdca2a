"""MuJoCo's C engine. All copies advance in one call, each an island that a thread can solve."""

from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

from woven_jax.rigid.building.model import Model
from woven_jax.rigid.engines.engine import Array, Contacts, Solution, State

_MOST_POINTS = 4  # that MuJoCo keeps where two flat faces meet
_MANY_SIDED = int(mujoco.mjtGeom.mjGEOM_CYLINDER), int(mujoco.mjtGeom.mjGEOM_MESH)


class CEngine:
    """Holds one running simulation: a step's state must be the one that the last step returned."""

    xp: Any = np

    def __init__(self, model: Model, threads: int = 1) -> None:
        self.model, self.pairs = model, model.pairs
        self._m, self._option = model.mujoco, model.mujoco.opt
        self._d = d = mujoco.MjData(self._m)
        if threads > 1:
            mujoco.mju_threadpool(d, threads)
        self._pose = d.qpos.reshape(-1, 7)
        self._velocity, self._acceleration, self._guess, self._free, self._free_force = (
            array.reshape(-1, 6)
            for array in (d.qvel, d.qacc, d.qacc_warmstart, d.qacc_smooth, d.qfrc_smooth)
        )
        self._geom_row = model.geom_member * len(model.pairs.column)
        self._warnings = d.warning.number
        self.live = np.ones(len(model.mass))
        self._mass_factor: Array = None
        self._many_sided = np.isin(self._m.geom_type, _MANY_SIDED) & model.physics.adaptive

    def collide(self, state: State) -> tuple[Any, Contacts]:
        m, d = self._m, self._d
        self.inertia(state)
        self._pose[:], self._velocity[:] = state.pose, state.velocity
        mujoco.mj_fwdPosition(m, d)
        if self.any(self._many_sided):
            self._add_deepest_points()
        found = d.contact
        solved = slice(None) if d.nefc == 3 * d.ncon else found.efc_address >= 0
        first, second = self._geom_row.take(found.geom1), self.model.geom_member.take(found.geom2)
        contacts = Contacts(
            self.pairs.column.take((first + second)[solved]),
            found.dist[solved].copy(),
            found.pos[solved],
            self.at_contacts(None, state.velocity),
        )
        return (found, solved), contacts

    def accept(self, work: Any, acceleration: Array) -> Any:
        self._free[:] = acceleration
        np.multiply(self._inertia, acceleration, self._free_force)
        return work

    def solve(self, work: Any, friction: Array, change: Array, guess: Array, dt: Array) -> Solution:
        found, solved = work
        cone = found.friction
        found.mu[solved] = cone[solved, 0] = cone[solved, 1] = friction
        np.divide(change.ravel(), dt, self._d.efc_aref)
        self._guess[:] = guess
        mujoco.mj_fwdConstraint(self._m, self._d)
        return Solution(
            self._acceleration.copy(),
            self.at_contacts(work, dt * self._acceleration),
            dt * self._d.efc_force.reshape(-1, 3),
        )

    def on_bodies(self, work: Any, impulse: Array) -> Array:
        result = np.empty(self._velocity.size)
        mujoco.mj_mulJacTVec(self._m, self._d, result, impulse.ravel())
        return result.reshape(-1, 6)

    def integrate(self, work: Any, state: State, acceleration: Array, dt: Array) -> State:
        self._acceleration[:], self._option.timestep = acceleration, dt
        mujoco.mj_Euler(self._m, self._d)
        if any(self._warnings.tolist()):
            # MuJoCo ran out of room and dropped contacts, so no copy can be trusted.
            self._velocity[:] = np.nan
        return State(self._pose.copy(), self._velocity.copy(), *state[2:])

    def inertia(self, state: State) -> Array:
        if state.mass_factor is not self._mass_factor:
            self.set_masses(state.mass_factor)
        return self._inertia

    def retire(self, state: State, copies: Array) -> State:
        m, bodies = self._m, np.repeat(copies, self.model.per_copy)
        geoms = np.append(False, bodies)[m.geom_bodyid]
        m.geom_contype[geoms] = m.geom_conaffinity[geoms] = 0
        m.body_contype[1:][bodies] = m.body_conaffinity[1:][bodies] = 0
        self.live[bodies] = 0
        return state._replace(
            drift=np.where(bodies[:, None], 0, state.drift),
            pose=np.where(bodies[:, None], self.model.pose, state.pose),
            velocity=np.where(bodies[:, None], 0, state.velocity),
            acceleration=np.where(bodies[:, None], 0, state.acceleration),
        )

    def occurrences(self, pair: Array) -> Array:
        return np.bincount(pair).take(pair)

    def sum_by(self, index: Array, values: Array, size: int) -> Array:
        total = np.zeros((size, *values.shape[1:]))
        np.add.at(total, index, values)
        return total

    def put(self, array: Array, index: Array, row: Array) -> Array:
        array[index] = row
        return array

    def any(self, mask: Array) -> bool:
        # Several times faster than NumPy's own on short arrays.
        return 1 in mask.tobytes()

    def when[Carry](self, condition: Any, change: Callable[[Carry], Carry], carry: Carry) -> Carry:
        return change(carry) if condition else carry

    def repeat_while[Carry](
        self, condition: Callable[[Carry], Any], change: Callable[[Carry], Carry], carry: Carry
    ) -> Carry:
        while condition(carry):
            carry = change(carry)
        return carry

    def rows(self, mask: Array) -> Array:
        return mask.nonzero()[0]

    def at_contacts(self, work: Any, motion: Array) -> Array:
        result = np.empty(self._d.nefc)
        mujoco.mj_mulJacVec(self._m, self._d, result, motion.ravel())
        return result.reshape(-1, 3)

    def set_masses(self, factor: Array) -> None:
        m, inertia = self._m, factor[:, None] * self.model.inertia
        self._mass_factor, self._inertia = factor, inertia
        # `mj_setConst` takes long, and would undo the model's choice of how hard contacts are.
        m.body_mass[1:] = m.body_subtreemass[1:] = inertia[:, 0]
        m.body_inertia[1:], m.dof_M0[:] = inertia[:, 3:], inertia.ravel()

    def _add_deepest_points(self) -> None:
        """MuJoCo's four points make a round face a square, over whose sides a body would tip."""
        m, d, ends = self._m, self._d, np.empty((2, 3))
        geoms, count = d.contact.geom, d.ncon
        first, last = geoms[: 1 - _MOST_POINTS], geoms[_MOST_POINTS - 1 :]
        full = (first == last).all(axis=1) & self._many_sided[first].any(axis=1)
        for row in full.nonzero()[0].tolist():
            least = d.contact.dist[row : row + _MOST_POINTS].min()
            gap = mujoco.mj_geomDistance(m, d, *geoms[row].tolist(), max(least, 0.0), ends.ravel())
            if gap < least and not mujoco.mj_addContact(m, d, d.contact[row]):
                d.contact.dist[-1], d.contact.pos[-1] = gap, ends.mean(axis=0)
        if d.ncon > count:
            mujoco.mj_makeConstraint(m, d)
            mujoco.mj_island(m, d)
