"""What the shared step asks of an engine, and the records that pass between them."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from jaxtyping import Bool, Float, Int

from woven_jax.rigid.building.model import Model
from woven_jax.rigid.building.pairs import Pairs

Array = Any  # NumPy's with the C engine, JAX's with MJX


class State(NamedTuple):
    pose: Float[Array, "body 7"]  # centre of mass, then a quaternion (w, x, y, z)
    velocity: Float[Array, "body 6"]  # of the centre of mass, then spin about the body's axes
    acceleration: Float[Array, "body 6"]  # starts the next solve
    mass_factor: Float[Array, " body"]  # multiplies the scene's mass and inertia
    drift: Float[Array, "body 3"]  # misperception still to be applied: x, z and a turn


class Contacts(NamedTuple):
    """Vectors are along the normal, from side 0 to side 1, and then along two tangents."""

    pair: Int[Array, " contact"]  # a column of `Pairs`; 0 in the rows that pad MJX's list
    gap: Float[Array, " contact"]  # negative where they overlap
    point: Float[Array, "contact 3"]
    velocity: Float[Array, "contact 3"]  # of side 1 relative to side 0


class Solution(NamedTuple):
    acceleration: Float[Array, "body 6"]
    change: Float[Array, "contact 3"]  # of each contact's velocity, over the step
    impulse: Float[Array, "contact 3"]  # on side 1


class Engine(Protocol):
    """MuJoCo's step in stages. `work` is the engine's own data between them."""

    model: Model
    xp: Any  # numpy or jax.numpy
    pairs: Pairs  # the model's, as arrays of `xp`
    live: Float[Array, " body"]  # 1, or 0 in a copy that has been retired

    def collide(self, state: State) -> tuple[Any, Contacts]: ...

    def accept(self, work: Any, acceleration: Float[Array, "body 6"]) -> Any:
        """Make later solves add their forces to this acceleration."""

    def solve(self, work: Any, friction: Array, change: Array, guess: Array, dt: Array) -> Solution:
        """Find the bodies' acceleration, given the change of velocity that each contact wants.

        A contact may separate faster, and slips if its friction is too weak.
        """

    def at_contacts(self, work: Any, motion: Float[Array, "body 6"]) -> Float[Array, "contact 3"]:
        """How each contact moves if the bodies move so."""

    def on_bodies(self, work: Any, impulse: Float[Array, "contact 3"]) -> Float[Array, "body 6"]:
        """What each body gets from these impulses on side 1 and their opposites on side 0."""

    def integrate(self, work: Any, state: State, acceleration: Array, dt: Array) -> State: ...

    def inertia(self, state: State) -> Float[Array, "body 6"]:
        """The model's, with the state's masses."""

    def retire(self, state: State, copies: Bool[Array, " copy"]) -> State:
        """Spend no more time on these copies; their state is of no further use."""

    def put(self, array: Array, index: Array, row: Array) -> Array: ...

    def occurrences(self, pair: Int[Array, " contact"]) -> Int[Array, " contact"]:
        """For each contact, how many have the same pair."""

    def sum_by(self, index: Array, values: Array, size: int) -> Array: ...

    def any(self, mask: Bool[Array, "..."]) -> Any: ...

    def when[Carry](self, condition: Any, change: Callable[[Carry], Carry], carry: Carry) -> Carry:
        """Apply `change` if `condition` is true."""

    def repeat_while[Carry](
        self, condition: Callable[[Carry], Any], change: Callable[[Carry], Carry], carry: Carry
    ) -> Carry: ...

    def rows(self, mask: Array) -> Array:
        """The numbers of the rows in `mask`, or of all rows where shapes must be static."""
