"""MuJoCo's Newton solver for elliptic cones, where every body is free.

`mjx.solve` minimises the same cost, but writes each contact into a square matrix of all rows with
an operation of its own, so it is slow both to compile and to run.
"""

from collections.abc import Iterable
from functools import reduce
from operator import add
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.lax.linalg import cholesky
from jax.scipy.linalg import cho_solve
from jaxtyping import Array, Float

from woven_jax.vectors import stored

_SEARCHES = 50  # the most evaluations along one line
_AT_ONCE = 16  # contacts
_FLAT = 0.01  # MuJoCo's `ls_tolerance`

Rows = Float[Array, "3 contact"]  # along the normal, then along two tangents
Dofs = Float[Array, " dof"]


class Problem(NamedTuple):
    """The cost is that of leaving `free`, plus that of each contact's shortfall from `wanted`."""

    inertia: Dofs
    free: Dofs  # the acceleration without contacts
    jacobian: Float[Array, "3 contact dof"]
    stiffness: Float[Array, " contact"]  # MuJoCo's `efc_D`; zero in rows that pad the list
    friction: Float[Array, " contact"]
    wanted: Rows


class _Cone(NamedTuple):
    force: Rows
    # The force's derivative is the sum of the outer products of these three vectors.
    roots: Float[Array, "3 3 contact"]


def solve(
    problem: Problem, guess: Dofs, iterations: int, tolerance: Array | float
) -> tuple[Dofs, Rows]:
    """The acceleration and the forces, once a step's gain or the gradient is below `tolerance`."""
    inertia, free, jacobian = problem[:3]

    def evaluated(acceleration: Dofs, shortfall: Rows) -> tuple[Array, Dofs]:
        force = stored(_cone(problem, shortfall).force)
        inertial = inertia * (acceleration - free)
        cost = (inertial * (acceleration - free)).sum() + (force * shortfall).sum()
        return cost / 2, inertial - force.ravel() @ jacobian.reshape(-1, len(free))

    def improve(carry: tuple) -> tuple:
        count, _, acceleration, shortfall, cost, gradient = carry
        hessian = _hessian(problem, stored(_cone(problem, shortfall).roots))
        line = -cho_solve((cholesky(hessian, symmetrize_input=False), True), gradient)
        closing = jacobian @ line
        step = _line_search(problem, acceleration, shortfall, line, closing, gradient, tolerance)
        acceleration, shortfall = acceleration + step * line, shortfall - step * closing
        lower, gradient = evaluated(acceleration, shortfall)
        return count + 1, cost - lower, acceleration, shortfall, lower, gradient

    def unfinished(carry: tuple) -> Array:
        count, gain, *_, gradient = carry
        return (count < iterations) & (gain >= tolerance) & (jnp.linalg.norm(gradient) >= tolerance)

    starts = jnp.stack([guess, free])
    shortfalls = problem.wanted - jnp.einsum("acd,sd->sac", jacobian, starts)
    costs, gradients = jax.vmap(evaluated)(starts, shortfalls)
    start = (
        jnp.where(costs[0] < costs[1], *part) for part in (starts, shortfalls, costs, gradients)
    )
    first: tuple = 0, jnp.inf, *start
    acceleration, shortfall = jax.lax.while_loop(unfinished, improve, first)[2:4]
    return acceleration, _cone(problem, shortfall).force


def _summed(terms: Iterable[Array]) -> Array:
    """Unlike a reduction, this fuses with what is around it."""
    return reduce(add, terms)


def _cone(problem: Problem, shortfall: Rows) -> _Cone:
    """A contact's force is its stiffness times the point of its cone nearest to its shortfall."""
    mu, (normal, along, across) = problem.friction, shortfall
    slip = jnp.sqrt(along**2 + across**2)
    grips = slip < mu * normal
    pressed = jnp.maximum(normal + mu * slip, 0) / (1 + mu**2)
    inverse = 1 / jnp.where(slip > 0, slip, 1)
    x, y, zero = along * inverse, across * inverse, jnp.zeros_like(mu)
    edge, round_it = jnp.stack([zero + 1, mu * x, mu * y]), jnp.stack([zero, -y, x])
    sliding = jnp.stack(
        [
            edge * jnp.sqrt((pressed > 0) / (1 + mu**2)),
            round_it * jnp.sqrt(mu * pressed * inverse),
            0 * edge,
        ]
    )
    return _Cone(
        problem.stiffness * jnp.where(grips, shortfall, pressed * edge),
        jnp.sqrt(problem.stiffness) * jnp.where(grips, jnp.eye(3)[..., None], sliding),
    )


def _hessian(problem: Problem, roots: Float[Array, "3 3 contact"]) -> Float[Array, "dof dof"]:
    """Most contacts pad the list or bear no load, so only the others are summed."""
    room = len(problem.stiffness)
    loaded = (roots[0, 0] > 0).cumsum()

    def some_more(turn: Array, hessian: Array) -> Array:
        rows = stored((loaded <= turn * _AT_ONCE + jnp.arange(_AT_ONCE)[:, None]).sum(axis=1))
        kept = roots.take(rows, 2, mode="clip")[..., None] * (rows < room)[:, None]
        kept, jacobian = stored((kept, problem.jacobian.take(rows, 1, mode="clip")))
        half = _summed(kept[:, axis] * jacobian[axis] for axis in range(3))
        half = half.reshape(3 * _AT_ONCE, -1)
        return hessian + half.T @ half

    return jax.lax.fori_loop(0, -(-loaded[-1] // _AT_ONCE), some_more, jnp.diag(problem.inertia))


def _line_search(
    problem: Problem,
    acceleration: Dofs,
    shortfall: Rows,
    line: Dofs,
    closing: Rows,
    gradient: Dofs,
    tolerance: Array | float,
) -> Array:
    """The cost is convex, so Newton's steps, kept in a bracket, find where its slope is zero."""
    momentum = problem.inertia * line
    base, rise = (momentum * (acceleration - problem.free)).sum(), (momentum * line).sum()
    rounding = 8 * jnp.finfo(line.dtype).eps * (abs(base) + abs((gradient * line).sum()))
    flat = jnp.maximum(_FLAT * tolerance * jnp.linalg.norm(line), rounding)

    def narrow(carry: tuple) -> tuple:
        count, _, step, low, high = carry
        force, roots = _cone(problem, shortfall - step * closing)
        slope = base + step * rise - _summed(force * closing).sum()
        curvature = rise + _summed(_summed(root * closing) ** 2 for root in roots).sum()
        low, high = jnp.where(slope < 0, step, low), jnp.where(slope < 0, high, step)
        newton = step - slope / curvature
        onward = jnp.where((low < newton) & (newton < high), newton, (low + high) / 2)
        going = (abs(slope) > flat) & (newton != step) & (low < onward) & (onward < high)
        return count + 1, going, jnp.where(going, onward, step), low, high

    first: tuple = 0, True, 1.0, 0.0, jnp.inf
    return jax.lax.while_loop(lambda carry: carry[1] & (carry[0] < _SEARCHES), narrow, first)[2]
