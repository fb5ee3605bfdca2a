"""A cloth scene as plain data, in SI units with y up. Angles are in degrees."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from woven_jax.errors import InputError
from woven_jax.geometry.camera import Camera
from woven_jax.records import Record

MAX_FRAMES = 20_000
MAX_PROPS = 16
MAX_PINS = 256

Length = Annotated[float, Field(ge=-1e3, le=1e3)]
Extent = Annotated[float, Field(gt=0, le=1e3)]
Vector = tuple[Length, Length, Length]
Fraction = Annotated[float, Field(ge=0, le=1)]
Factor = Annotated[float, Field(ge=0, le=100)]
ZERO = (0.0, 0.0, 0.0)
# The moduli that may differ between warp and weft, and their names in each direction.
DIRECTED = {name: (f"{name}_across", f"{name}_down") for name in ("stretch", "bend")}


def _says(value: Any, word: str) -> bool:
    return isinstance(value, str) and value.lower() == word


def _quantity(value: Any) -> Any:
    if _says(value, "unknown"):
        return "unknown"
    try:
        numbers = np.array(value, float)
    except TypeError, ValueError:
        numbers = np.zeros(0)
    if numbers.shape == () and 0 <= numbers <= 1e9:
        return float(numbers)
    if numbers.shape == (2,) and 0 < numbers[0] < numbers[1] <= 1e9:
        return tuple(numbers)
    raise ValueError("should be a number, unknown, or [low, high] with 0 < low < high")


# A known value, or the range of a log-uniform prior; "unknown" takes the usual range.
Quantity = Annotated[float | tuple[float, float] | Literal["unknown"], BeforeValidator(_quantity)]


class Series(Record):
    """A vector over time: linear between its rows, constant before and after them."""

    time: tuple[float, ...] = Field(min_length=1, max_length=1_000_000)
    value: tuple[tuple[float, float, float], ...]

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if len(self.time) != len(self.value):
            raise ValueError("time and value must have the same length")
        if np.any(np.diff(self.time) <= 0):
            raise ValueError("time must increase from row to row")
        return self

    def at(self, times: np.ndarray) -> np.ndarray:
        return np.stack([np.interp(times, self.time, axis) for axis in np.array(self.value).T], -1)


class Swing(Record):
    """amplitude x (1 - cos(rate x (time - start))), after `start`."""

    amplitude: Vector
    rate: float = Field(gt=0)  # rad/s
    start: float = Field(0.0, ge=0)

    def at(self, times: np.ndarray) -> np.ndarray:
        phase = self.rate * np.maximum(times - self.start, 0)
        return (1 - np.cos(phase))[..., None] * self.amplitude


class Gusts(Record):
    """A rectified sine along x and 1-D Perlin noise along z, both weak between gusts."""

    peak: float = Field(ge=0, le=100)  # m/s along x
    period: float = Field(gt=0)  # s
    phase: float = 0.0
    gust_above: float = Field(ge=-1, le=1)  # the value of the sine at which a gust starts
    lull: Fraction  # the share of the wind that is left between gusts
    noise_mean: float = Field(ge=-100, le=100)  # m/s along z
    noise_amplitude: float = Field(ge=0, le=100)
    noise_rate: float = Field(gt=0, le=1000)  # lattice points per second
    seed: int = Field(0, ge=0)

    def at(self, times: np.ndarray) -> np.ndarray:
        sine = np.sin(2 * np.pi * times / self.period + np.radians(self.phase))
        noise = self.noise_mean + self.noise_amplitude * _perlin(times * self.noise_rate, self.seed)
        gate = np.where(sine > self.gust_above, 1.0, self.lull)
        return gate[..., None] * np.stack([self.peak * np.abs(sine), 0 * sine, noise], -1)


class Wind(Record):
    """The air's velocity when the wind's strength equals `nominal_strength`; it scales with it."""

    gusts: Gusts | None = None
    table: Series | None = None
    unknown: bool = False  # to be inferred; a simulation has still air
    nominal_strength: float = Field(3.0, gt=0)
    strength: Quantity = "unknown"
    feather: Vector | None = None  # where a feather hangs, in videos only

    @model_validator(mode="before")
    @classmethod
    def _from_word(cls, data: Any) -> Any:
        if _says(data, "unknown"):
            return {"unknown": True, "nominal_strength": 1.0, "strength": 1.0}
        if isinstance(data, str):
            raise ValueError("should be unknown, or give either gusts or table")
        return data

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.gusts is not None) + (self.table is not None) + self.unknown != 1:
            raise ValueError("give either gusts or table, or write wind: unknown")
        return self

    def at(self, times: np.ndarray) -> np.ndarray:
        """Velocity per unit of strength."""
        source = self.table or self.gusts
        return source.at(times) / self.nominal_strength if source else np.zeros((*times.shape, 3))


class Motion(Record):
    """Displacement, and a rotation vector about `pivot` (by default, the moving thing's centre)."""

    translation: Series | None = None
    rotation: Series | None = None
    swing: Swing | None = None  # added to the rotation
    pivot: Vector | None = None


class Tether(Record):
    """Points within `reach` of a pin stay within `slack` times their flat distance from it."""

    reach: Extent
    slack: float = Field(ge=1)


class Pin(Record):
    """Holds the point `at`, or the rectangle from `at` to `to`, as fractions (across, down)."""

    at: tuple[Fraction, Fraction]
    to: tuple[Fraction, Fraction] | None = None
    tether: Tether | None = None
    motion: Motion = Motion()

    @model_validator(mode="after")
    def _tether_from_a_point(self) -> Self:
        if self.tether and self.to:
            raise ValueError("only a pin at one point can have a tether")
        return self


_SHAPE_FIELDS = {
    "plane": [],
    "box": ["size"],
    "sphere": ["radius"],
    "capsule": ["radius", "length"],
}


class Prop(Record):
    """A solid that the cloth cannot move. A plane faces its own +y; a capsule lies along it."""

    shape: Annotated[
        Literal["plane", "box", "sphere", "capsule"],
        BeforeValidator(lambda name: str(name).lower()),
    ]
    position: Vector
    rotation: Vector = ZERO
    size: tuple[Extent, Extent, Extent] | None = None
    radius: Extent | None = None
    length: Extent | None = None
    motion: Motion = Motion()

    @model_validator(mode="after")
    def _sized(self) -> Self:
        given = [name for name in ("size", "radius", "length") if getattr(self, name) is not None]
        if given != _SHAPE_FIELDS[self.shape]:
            needs = " and ".join(_SHAPE_FIELDS[self.shape]) or "no size"
            raise ValueError(f"a {self.shape} takes {needs}")
        return self

    @property
    def extent(self) -> np.ndarray:
        """Its thickness along each of its own axes."""
        if self.shape == "plane":
            return np.full(3, np.inf)
        return np.add(self.size or (0, self.length or 0, 0), 2 * (self.radius or 0))


class FreeBox(Record):
    """A rigid box that falls, slides on the props and is pushed back by the cloth."""

    size: tuple[Extent, Extent, Extent]
    mass: float = Field(ge=1e-6, le=1e6)
    position: Vector
    rotation: Vector = ZERO
    velocity: Vector = ZERO
    friction: float = Field(0.0, ge=0, le=10)  # against props


class Cloth(Record):
    """A flat rectangle. Columns run along `across` and rows along `down`, from `corner`."""

    corner: Vector
    across: Vector
    down: Vector
    static_friction: float = Field(1.1, ge=0, le=10)
    dynamic_friction: float = Field(0.5, ge=0, le=10)
    damping: float = Field(0.0, ge=0, le=1e3)  # 1/s
    viscosity: float = Field(1e-3, ge=0, le=1)  # m^2/s
    contact_distance: float | None = Field(None, gt=0, le=1)  # m; by default 1% of the size
    # With "vertices", as in the paper's scenes, threads pass through props and layers are slippery.
    contact: Literal["full", "vertices"] = "full"

    @model_validator(mode="after")
    def _rectangle(self) -> Self:
        width, height = self.extent
        if min(width, height) < 1e-3:
            raise ValueError("across and down must each be at least 1 mm long")
        if abs(np.dot(self.across, self.down)) > 1e-3 * width * height:
            raise ValueError("across and down must be at right angles")
        if self.dynamic_friction > self.static_friction:
            raise ValueError("dynamic_friction must not exceed static_friction")
        return self

    @property
    def extent(self) -> tuple[float, float]:
        return float(np.linalg.norm(self.across)), float(np.linalg.norm(self.down))

    @property
    def size(self) -> float:
        return max(self.extent)

    @property
    def centre(self) -> np.ndarray:
        return np.add(self.corner, np.add(self.across, self.down) / 2)


class Fabric(Record):
    """A material in SI units, in place of the paper's stiffness and inverse mass.

    It has either one `bend` or one for each direction, and likewise `stretch`.
    """

    preset: str = "any"  # gives the usual ranges
    stretch: Quantity | None = "unknown"  # N/m
    stretch_across: Quantity | None = None
    stretch_down: Quantity | None = None
    shear: Quantity = "unknown"  # N/m
    bend: Quantity | None = "unknown"  # N m
    bend_across: Quantity | None = None  # resists the curving of threads that run across
    bend_down: Quantity | None = None
    density: Quantity = "unknown"  # kg/m^2
    friction: Quantity | None = None  # None leaves the cloth's own
    damping: Quantity | None = None  # 1/s

    @model_validator(mode="before")
    @classmethod
    def _one_form(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        for plain, pair in DIRECTED.items():
            given = {name: data[name] for name in pair if data.get(name) is not None}
            stated = data.get(plain) is not None
            if stated and len(given) == 2:
                raise ValueError(f"{' and '.join(pair)} leave {plain} nothing to set; remove it")
            usual = data[plain] if stated else "unknown"
            data = data | (
                dict.fromkeys(pair, usual) | given | {plain: None} if given else {plain: usual}
            )
        return data

    @model_validator(mode="after")
    def _substantial(self) -> Self:
        if 0 in (self.stretch, self.density):
            raise ValueError("stretch and density must be above 0")
        for pair in DIRECTED.values():
            if 0 in (getattr(self, name) for name in pair):
                raise ValueError(f"{' and '.join(pair)} must be above 0")
        return self


class Air(Record):
    """Real air. The three factors multiply the terms of a flat, airtight plate."""

    density: float = Field(1.2, ge=0, le=2000)  # kg/m^3
    normal_force: Factor = 1.0
    added_mass: Factor = 1.0
    linear_drag: Factor = 1.0

    @property
    def is_vacuum(self) -> bool:
        return not self.density or not (self.normal_force or self.added_mass or self.linear_drag)


class FittedAir(Record):
    """The law that fits the paper's engine. It has no added mass.

    Force per area, for flow u and normal n: -drag |u.n| u - (pressure |u.n| + viscous) u.n n
    """

    drag: float = Field(0.15, ge=0, le=100)  # kg/m^3
    pressure: float = Field(0.45, ge=0, le=100)  # kg/m^3
    viscous: float = Field(0.0, ge=0, le=100)  # kg/(m^2 s)

    @property
    def is_vacuum(self) -> bool:
        return not (self.drag or self.pressure or self.viscous)


def _either_air(data: Any) -> Air | FittedAir:
    if isinstance(data, Air | FittedAir):
        return data
    names = data.keys() if isinstance(data, dict) else set()
    fitted, real = (sorted(names & kind.model_fields.keys()) for kind in (FittedAir, Air))
    if fitted and real:
        raise ValueError(
            f"{real[0]} describes real air and {fitted[0]} the paper's fitted law; keep one kind"
        )
    return (FittedAir if fitted else Air).model_validate(data)


class Uncertainty(Record):
    """How far the real set-up may be from the scene, as prior standard deviations; 0 is exact."""

    camera_position: float = Field(0.025, ge=0)  # m
    camera_angle: float = Field(2.5, ge=0)  # degrees
    clock: float = Field(0.5, ge=0)  # s, a half-range
    size: float = Field(0.01, ge=0)  # m
    start: float = Field(0.02, ge=0)  # of the starting shape, as a share of the cloth's size
    path: float = Field(0.005, ge=0)  # m, of moving pins
    air: float = Field(0.2, ge=0)  # of the logs of its terms
    wind: float = Field(1.5, ge=0)  # m/s, where the wind is unknown

    @model_validator(mode="before")
    @classmethod
    def _from_word(cls, data: Any) -> Any:
        if _says(data, "none"):
            return {name: 0.0 for name in cls.model_fields if name != "wind"}
        if isinstance(data, str):
            raise ValueError(f"should be none, or give some of {', '.join(cls.model_fields)}")
        return data


class Scene(Record):
    """All that an observer may know, and the ranges of what it does not."""

    format: Literal[1] = 1
    name: Annotated[str, BeforeValidator(str), Field(max_length=200)]
    frames: int = Field(200, ge=1, le=MAX_FRAMES)
    frame_rate: float = Field(ge=1, le=10_000)
    gravity: Vector = (0.0, -9.8, 0.0)
    cloth: Cloth
    fabric: Fabric | None = None
    air: Annotated[Air | FittedAir, BeforeValidator(_either_air)] = Air()
    wind: Wind | None = None
    pins: tuple[Pin, ...] = Field((), max_length=MAX_PINS)
    props: tuple[Prop, ...] = Field((), max_length=MAX_PROPS)
    free_box: FreeBox | None = None
    camera: Camera | None = None  # markers need none
    uncertainty: Uncertainty = Uncertainty()

    def pinhole(self) -> Camera:
        if self.camera is None:
            raise InputError(f"The scene {self.name} has no camera. Add one, for depth or video.")
        return self.camera


def _perlin(position: np.ndarray, seed: int) -> np.ndarray:
    """Gradient noise in [-1, 1], zero at whole numbers."""
    cell = np.floor(position).astype(int)
    slopes = np.random.default_rng(seed).uniform(-2, 2, cell.max() + 2)
    t = position - cell
    fade = t**3 * (10 + t * (6 * t - 15))
    return (1 - fade) * slopes[cell] * t + fade * slopes[cell + 1] * (t - 1)
