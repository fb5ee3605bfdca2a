"""A rigid scene as plain data: SI units, y up, the floor at y = 0, axes as in Unity."""

import unicodedata
from functools import lru_cache
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator

from woven_jax.geometry.camera import Camera, looking_at
from woven_jax.records import Record
from woven_jax.rigid.shapes import SHAPES

MAX_OBJECTS = 64
MAX_MOVING_OBJECTS = 32

Coordinate = Annotated[float, Field(ge=-1e3, le=1e3)]
Vector = tuple[Coordinate, Coordinate, Coordinate]
Length = Annotated[float, Field(ge=1e-4, le=1e3)]
Friction = Annotated[float, Field(ge=0, le=100)]
Seconds = Annotated[float, Field(ge=0, le=60)]


def _tidy(name: Any) -> Any:
    """One spelling for a name. JSON writes an emoji as two halves, which YAML leaves apart."""
    if not isinstance(name, str):
        return name
    joined = name.encode("utf-16", "surrogatepass").decode("utf-16")
    return unicodedata.normalize("NFC", joined.strip())


Name = Annotated[str, BeforeValidator(_tidy)]


class Data(Record):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class Object(Data):
    """A point `v` of the unit shape lies at `position + R(rotation) (scale * v)`."""

    name: Name
    shape: str
    position: Vector  # of the centre of the shape's underside
    rotation: tuple[float, float, float, float] = (1.0, 0.0, 0.0, 0.0)  # w, x, y, z
    scale: tuple[Length, Length, Length] = (1.0, 1.0, 1.0)
    mass: float = Field(default=1.0, gt=0, le=1e12)
    static_friction: Friction = 0.6
    dynamic_friction: Friction = 0.6
    bounciness: float = Field(default=0.0, ge=0, le=1)
    angular_drag: float = Field(default=0.0, ge=0, le=100)  # 1/s
    kinematic: bool = False  # immovable, but solid
    welded_to: Name | None = None
    # Solid, but its size does not limit the noise on the zone. The studies' split hashes the repr.
    scenery: bool = Field(default=False, repr=False)

    @field_validator("shape")
    @classmethod
    def _known_shape(cls, shape: str) -> str:
        if (name := shape.strip().lower()) not in SHAPES:
            raise ValueError(f"the shape must be one of {', '.join(SHAPES)}")
        return name

    @field_validator("rotation")
    @classmethod
    def _unit_quaternion(cls, rotation: tuple[float, ...]) -> tuple[float, ...]:
        if abs(sum(part**2 for part in rotation) - 1) > 0.05:
            raise ValueError("it must be a unit quaternion (w, x, y, z)")
        return rotation


class Push(Data):
    object: Name
    time: Seconds = 0.0
    impulse: tuple[float, float, float]  # N s
    point: Vector | None = None  # fixed in the world; None is the centre of mass


class Room(Data):
    """Four walls, given along x and z, and the height of the floor."""

    center: tuple[Coordinate, Coordinate] = (0.0, 0.0)
    size: tuple[Length, Length]
    floor: Coordinate = 0.0


class Viewpoint(Data):
    position: Vector = (0.8, 2.0, -3.6)
    aim: Vector = (0.0, 0.5, 0.0)
    field_of_view: float = Field(default=55.0, gt=0, lt=180)  # degrees; the image is square

    @model_validator(mode="after")
    def _has_a_horizon(self) -> Self:
        if self.position[::2] == self.aim[::2]:
            raise ValueError("position and aim must differ in x or z")
        return self

    @lru_cache(maxsize=4096)  # noqa: B019
    def pinhole(self, size: int = 1) -> Camera:
        """With `size` pixels along each side. With one, the image runs from -0.5 to 0.5."""
        right, *others = np.array(looking_at(self.position, self.aim))
        # The world is left-handed, so the pose is a reflection, which a file may not state.
        pose: Any = tuple(tuple(row) for row in (-right, *others))
        focal, centre = size / 2 / np.tan(np.radians(self.field_of_view) / 2), (size - 1) / 2
        return Camera.model_construct(
            width=size, height=size, fx=focal, fy=focal, cx=centre, cy=centre, world_to_camera=pose
        )


class Scene(Data):
    """One trial: will `target` touch `zone`?"""

    format_version: int = Field(default=1, ge=1, le=1)
    name: Name = Field(min_length=1)
    scenario: Name = "custom"
    objects: tuple[Object, ...]
    target: Name
    zone: Name
    pushes: tuple[Push, ...] = Field(default=(), max_length=256)
    room: Room | None = None
    camera: Viewpoint = Viewpoint()
    observed: Seconds = 0.45  # how much of the trial an observer is shown
    physion: bool = False  # Unity ran it, so by default it gets Unity's physics

    @field_validator("objects", mode="before")
    @classmethod
    def _not_too_many(cls, objects: Any) -> Any:
        if isinstance(objects, list | tuple) and len(objects) > MAX_OBJECTS:
            raise ValueError(f"the limit is {MAX_OBJECTS} objects")
        return objects

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [item.name for item in self.objects]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"objects: two are named {repeated[0]!r}; rename one")
        references = [
            ("target", self.target),
            ("zone", self.zone),
            *((f"pushes.{i}.object", push.object) for i, push in enumerate(self.pushes)),
            *((f"objects.{i}.welded_to", item.welded_to) for i, item in enumerate(self.objects)),
        ]
        for field, name in references:
            if name is not None and name not in names:
                raise ValueError(f"{field} is {name!r}, but the objects are {', '.join(names)}")
        bodies = self.moving_bodies()
        moving = {index: body for body in bodies for index in body}
        if len(moving) > MAX_MOVING_OBJECTS:
            raise ValueError(f"objects: the limit is {MAX_MOVING_OBJECTS} that can move")
        for field, name in [references[0], *references[2 : 2 + len(self.pushes)]]:
            if self.index(str(name)) not in moving:
                raise ValueError(f"{field} is {name!r}, which cannot move; make it not kinematic")
        if self.index(self.zone) in moving[self.index(self.target)]:
            raise ValueError("target and zone must be two objects, not welded together")
        return self

    def index(self, name: str) -> int:
        return [item.name for item in self.objects].index(name)

    def moving_bodies(self) -> list[list[int]]:
        """Indices of the objects that move as one. What is welded to a kinematic one is fixed."""
        group = list(range(len(self.objects)))
        for index, item in enumerate(self.objects):
            if item.welded_to is not None:
                old, new = group[index], group[self.index(item.welded_to)]
                group = [new if label == old else label for label in group]
        bodies = [[i for i, g in enumerate(group) if g == label] for label in sorted(set(group))]
        return [body for body in bodies if not any(self.objects[i].kinematic for i in body)]
