"""What the shared step asks of an engine, and the records that pass between them."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeVar

from jaxtyping import Bool, Float, Int

from woven_jax.rigid.model import Model

Array = Any  # NumPy's with the C engine, JAX's with MJX
Carry = TypeVar("Carry")
MIN_FRICTION = 1e-4  # an elliptic cone divides by it


class State(NamedTuple):
    pose: Float[Array, "body 7"]  # centre of mass, then a quaternion (w, x, y, z)
    velocity: Float[Array, "body 6"]  # of the centre of mass, then spin about the body's axes
    acceleration: Float[Array, "body 6"]  # starts the next solve
    mass_factor: Float[Array, " body"]  # multiplies the scene's mass and inertia
    drift: Float[Array, "body 3"]  # misperception still to be applied: x, z and a turn
    calm: Int[Array, " body"]  # frames spent slower than the sleep speed; MJX only


class Contacts(NamedTuple):
    """Vectors are in each contact's `frame`, whose first row points from side 0 to side 1."""

    active: Bool[Array, " contact"]  # MJX pads its list
    bodies: Int[Array, "2 contact"]  # -1 for what cannot move
    objects: Int[Array, "2 contact"]  # indices into the scene's; one more for the room
    gap: Float[Array, " contact"]  # negative where they overlap
    point: Float[Array, "contact 3"]
    frame: Float[Array, "contact 3 3"]
    velocity: Float[Array, "contact 3"]  # of side 1 relative to side 0


class Solution(NamedTuple):
    acceleration: Float[Array, "body 6"]
    contact_velocity: Float[Array, "contact 3"]  # at the end of the step
    impulse: Float[Array, "contact 3"]  # on side 1


class Engine(Protocol):
    """MuJoCo's step in three stages. `work` is the engine's own data between them."""

    model: Model
    xp: Any  # numpy or jax.numpy

    def collide(self, state: State) -> tuple[Any, Contacts]: ...

    def solve(self, work: Any, friction: Array, normal_velocity: Array, guess: Array) -> Solution:
        """Find contact forces so that each contact separates at `normal_velocity` or faster."""

    def accept(self, work: Any, acceleration: Array) -> Any:
        """Make later solves add their forces to this acceleration, not to free motion."""

    def integrate(self, work: Any, state: State, acceleration: Array) -> State: ...

    def asleep(self, state: State) -> Bool[Array, " copy"]:
        """For each copy, whether all its bodies sleep."""

    def retire(self, state: State, copies: Bool[Array, " copy"]) -> State:
        """Spend no more time on these copies; their state is of no further use."""

    def put(self, array: Array, index: Array, row: Array) -> Array: ...

    def sum_by(self, index: Array, values: Array, size: int) -> Array: ...

    def when(self, condition: Any, change: Callable[[Carry], Carry], carry: Carry) -> Carry: ...

    def repeat_while(
        self, condition: Callable[[Carry], Any], change: Callable[[Carry], Carry], carry: Carry
    ) -> Carry: ...

    def narrow(self, mask: Array, *arrays: Array) -> tuple[Array, ...]:
        """Drop the rows outside `mask`, or keep them all where shapes must be static."""
