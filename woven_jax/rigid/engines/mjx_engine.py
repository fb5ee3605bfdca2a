"""MJX, for `jit`, `vmap` and accelerators. It steps one copy of a scene; map it for many.

Its room for contacts is fixed. A step that needs more ends in NaN, and so counts as diverged.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx

from woven_jax.rigid.building.model import Model
from woven_jax.rigid.building.padding import extended
from woven_jax.rigid.engines.convex import POINTS
from woven_jax.rigid.engines.engine import Array, Contacts, Solution, State
from woven_jax.rigid.engines.mjx_collider import Collider
from woven_jax.rigid.engines.mjx_solver import Problem, solve
from woven_jax.rigid.engines.vectors import length
from woven_jax.runtime import current_device, to_device
from woven_jax.vectors import stored

_STATIC = "physics", "copies", "refinement"
_NOT_STEPPED = "scene", "mujoco", "bodies", "geom_member"  # None within compiled code
_TRACED = [name for name in Model._fields if name not in _STATIC + _NOT_STEPPED]


class _Work(NamedTuple):
    m: Any
    d: Any
    problem: Problem
    crowded: Array


@jax.tree_util.register_pytree_node_class
class MjxEngine:
    """Passed as an argument to a compiled function, it is data: see `padded`."""

    xp: Any = jnp

    def __init__(self, model: Model) -> None:
        if model.copies != 1:
            raise ValueError("MJX steps a model of one copy. Use jax.vmap for more.")
        arrays = (
            {name: getattr(model, name) for name in _TRACED},
            extended(np.ones(len(model.bodies)), model.per_copy),
            extended(model.mujoco.body_invweight0, model.per_copy + 1),
        )
        fields, self.live, self._lightness = to_device(arrays)
        self.model, self._collider = model._replace(**fields), Collider.of(model)
        self.pairs = self.model.pairs

    def tree_flatten(self) -> tuple[Any, Any]:
        traced, static = ([getattr(self.model, n) for n in names] for names in (_TRACED, _STATIC))
        return (traced, self.live, self._lightness, self._collider), tuple(static)

    @classmethod
    def tree_unflatten(cls, static: Any, children: Any) -> Self:
        engine = cls.__new__(cls)
        traced, engine.live, engine._lightness, engine._collider = children
        fields = dict(zip([*_TRACED, *_STATIC], [*traced, *static], strict=True))
        engine.model = Model._make(map(fields.get, Model._fields))
        engine.pairs = engine.model.pairs
        return engine

    def collide(self, state: State) -> tuple[Any, Contacts]:
        model, collider = self.model, self._collider
        source = _free_bodies(model.per_copy, collider.contacts, model.physics.impedance)
        with jax.ensure_compile_time_eval():
            where = {"impl": "jax", "device": current_device()}
            m, d = mjx.put_model(source, **where), mjx.make_data(source, **where)
        m = m.replace(body_invweight0=self._lightness)
        d = d.replace(qpos=state.pose.ravel(), qvel=state.velocity.ravel())
        d = mjx.com_pos(m, mjx.kinematics(m, d))
        geoms, found, _, crowded = collider(d.xpos, d.xmat)
        blank = d._impl.contact
        contact = blank.replace(
            geom=collider.body[geoms] + m.ngeom - m.nbody,
            dist=found.gap,
            pos=found.point,
            frame=stored(_frames(found.normal)),
            includemargin=blank.includemargin + model.tolerances.reach,
            friction=jnp.ones_like(blank.friction),
            solref=blank.solref + source.geom_solref[0],
            solimp=blank.solimp + source.geom_solimp[0],
        )
        rows = mjx.make_constraint(m, d.tree_replace({"_impl.contact": contact}))._impl
        members, active = collider.member[geoms], found.gap < model.tolerances.reach
        pair = jnp.where(active, self.pairs.column[members[:, 0], members[:, 1]], 0)
        jacobian = stored(rows.efc_J.reshape(-1, 3, m.nv).swapaxes(0, 1))
        # The free acceleration, the friction and the wish are given later.
        later: Any = None
        stiffness = jnp.where(active, rows.efc_D[::3], 0)
        problem = Problem(self.inertia(state).ravel(), later, jacobian, stiffness, later, later)
        work = _Work(m, d, problem, crowded)
        return work, Contacts(pair, found.gap, found.point, self.at_contacts(work, state.velocity))

    def accept(self, work: Any, acceleration: Array) -> Any:
        return work._replace(problem=work.problem._replace(free=jnp.ravel(acceleration)))

    def solve(self, work: Any, friction: Array, change: Array, guess: Array, dt: Array) -> Solution:
        physics, problem = self.model.physics, work.problem
        wanted = jnp.where(problem.stiffness > 0, change.T / dt, 0)
        problem = problem._replace(friction=friction, wanted=wanted)
        # MuJoCo's tolerance is a part of the inertia's trace.
        tolerance = (
            physics.solver_tolerance * self.live @ problem.inertia.reshape(-1, 6).sum(axis=1)
        )
        found, force = solve(stored(problem), guess.ravel(), physics.solver_iterations, tolerance)
        return Solution(found.reshape(-1, 6), dt * self.at_contacts(work, found), dt * force.T)

    def at_contacts(self, work: Any, motion: Array) -> Array:
        return (work.problem.jacobian @ motion.ravel()).T

    def on_bodies(self, work: Any, impulse: Array) -> Array:
        return jnp.tensordot(impulse.T, work.problem.jacobian).reshape(-1, 6)

    def integrate(self, work: Any, state: State, acceleration: Array, dt: Array) -> State:
        m = work.m.tree_replace({"opt.timestep": jnp.asarray(dt, float)})
        d = mjx.euler(m, work.d.replace(qacc=acceleration.ravel()))
        velocity = jnp.where(work.crowded, jnp.nan, d.qvel)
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


@cache
def _free_bodies(bodies: int, contacts: int, impedance: float) -> mujoco.MjModel:
    """All that MJX needs to know of any scene of this size. The last geoms stand for the bodies."""
    spec = mujoco.MjSpec()
    spec.add_numeric(name="max_contact_points", data=[contacts], size=1)
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.jacobian = mujoco.mjtJacobian.mjJAC_DENSE
    # Otherwise MJX integrates its own forces and not the acceleration that it is given.
    spec.option.disableflags = mujoco.mjtDisableBit.mjDSBL_EULERDAMP
    spec.default.geom.solimp[:2] = impedance
    spec.default.geom.type, spec.default.geom.size = mujoco.mjtGeom.mjGEOM_BOX, (1, 1, 1)
    # MJX makes no more room than its own colliders could fill.
    for _ in range(contacts // (POINTS * bodies) + 1):
        spec.worldbody.add_geom()
    for _ in range(bodies):
        body = spec.worldbody.add_body()
        body.add_freejoint()
        body.add_geom()
    return spec.compile()


def _frames(normal: Array) -> Array:
    """With the tangents that the C engine would choose, so that collision noise acts alike."""
    helper = jnp.where(abs(normal[:, 1:2]) < 0.5, jnp.array([0, 1, 0]), jnp.array([0, 0, 1]))
    tangent = helper - normal * (normal * helper).sum(axis=1, keepdims=True)
    tangent /= length(tangent)[:, None]
    return jnp.stack([normal, tangent, jnp.cross(normal, tangent)], axis=1)
