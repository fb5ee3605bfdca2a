"""Random scenes of the seven scenarios, at the sizes and speeds of Physion's."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

Fields = dict[str, Any]
_SLAB = 0.01  # the zone's thickness
_BALL_PUSH_TIME = 0.15


def dominoes(rng: Generator) -> Fields:
    count = rng.integers(3, 7)
    places = np.linspace(-1, 1, count) * 0.19 * (count - 1)
    names = ["probe", *(f"middle{index}" for index in range(1, count - 1)), "target"]
    row = [_object(names[0], "cube", (places[0], 0, 0), (0.1, 0.5, 0.25), 2.0, friction=0.1)]
    for name, x in zip(names[1:], places[1:], strict=True):
        across, yaw = (0, 0) if name == "target" else (rng.normal(0, 0.07), rng.uniform(-25, 25))
        place = (x + rng.uniform(-0.04, 0.04), 0, across)
        row.append(_object(name, "cube", place, (0.1, 0.5, 0.25), 2.0, yaw))
    if count > 3 and rng.random() < 0.4:
        del row[rng.integers(1, count - 1)]
    push = _push("probe", (rng.uniform(1.5, 3), 0, 0), point=(places[0], 0.4, 0))
    return _scene(row, _zone(places[-1] + 0.6, 0, 0.5, 2), [push], aim=0.3)


def support(rng: Generator) -> Fields:
    tower, top = [], _SLAB
    for level in range(rng.integers(2, 5)):
        size = rng.uniform(0.3, 0.55, 3)
        x, z = rng.normal(0, 0.04, 2)
        yaw, material = rng.uniform(-45, 45), _random_material(rng)
        block = _object(f"block{level}", "cube", (x, top, z), size, 16 * size.prod(), yaw)
        tower.append({**block, **material})
        top += size[1]
    shape = _pick(rng, ["cone", "cube", "cylinder", "pyramid", "sphere"])
    tower.append(_object("target", shape, (0, top, 0), rng.uniform(0.25, 0.4), 0.6))
    ball, push = _ball(rng, 3.0, (1, 9))
    return _scene([ball, *tower], _zone(0, 0, 5, 5), [push], aim=top / 2)


def collide(rng: Generator) -> Fields:
    shape = _pick(rng, ["cone", "cube", "cylinder", "pentagon", "pipe", "pyramid"])
    target = _object("target", shape, (1, 0, 0), (0.25, rng.uniform(0.5, 0.8), 0.25), 2.0)
    mass, speed, heading = rng.uniform(1, 4), rng.uniform(4, 9), rng.normal(0, 0.06)
    size = rng.uniform(0.2, 0.35)
    ball = _object("probe", "sphere", (-1, rng.uniform(0, 0.2), 0), size, mass, friction=0.4)
    push = _push("probe", mass * speed * np.array([np.cos(heading), 0, np.sin(heading)]))
    return _scene([ball, target], _zone(2, rng.uniform(-0.4, 0.4), 1, 1), [push], aim=0.3)


def contain(rng: Generator) -> Fields:
    height, width = rng.uniform(0.25, 0.9), rng.uniform(0.25, 0.5)
    base = _object(
        "base", _pick(rng, ["cube", "cylinder"]), (0, _SLAB, 0), (width, height, width), 2.0
    )
    shape, size = _pick(rng, ["bowl", "open_box"]), rng.uniform(0.6, 0.8)
    container = _object("container", shape, (0, _SLAB + height, 0), size, 1.0)
    contents, level, count = [], height + 0.1, rng.integers(1, 3)
    chosen = rng.integers(count)
    for index in range(count):
        size, (x, z) = rng.uniform(0.15, 0.25), rng.uniform(-0.04, 0.04, 2)
        name = "target" if index == chosen else f"content{index}"
        item = _object(name, _pick(rng, ["cube", "sphere"]), (x, level, z), size, 8 * size**3)
        contents.append({**item, **_random_material(rng)})
        level += size + 0.02
    ball, push = _ball(rng, 3.0, (2, 8))
    return _scene([ball, base, container, *contents], _zone(0, 0, 3, 3), [push], aim=height / 2)


def drop(rng: Generator) -> Fields:
    below = _pick(rng, ["bowl", "cone", "cube", "cylinder", "pyramid", "triangular_prism"])
    shapes = [
        "cone",
        "cube",
        "dumbbell",
        "icosahedron",
        "octahedron",
        "pentagon",
        "sphere",
        "torus",
    ]
    size = rng.uniform(0.8, 1.2) if below == "bowl" else rng.uniform(0.4, 0.8)
    middle = _object("middle", below, (0, _SLAB, 0), size, 10.0, rng.uniform(0, 90), 0.4)
    x, z = rng.uniform(-0.25, 0.25, 2)
    place = (x, rng.uniform(1.3, 1.7), z)
    target = _object("target", _pick(rng, shapes), place, rng.uniform(0.2, 0.35), 3.0, friction=0.4)
    target["rotation"] = _random_rotation(rng)
    return _scene([middle, target], _zone(0, 0, 2, 2), [], aim=0.7)


def link(rng: Generator) -> Fields:
    height, post = rng.uniform(0.25, 0.6), rng.uniform(0.5, 1.1)
    stand = [
        _object("base", _pick(rng, ["cube", "cylinder"]), (0, 0, 0), (0.45, height, 0.45), 1.5),
        {
            **_object("post", "cylinder", (0, height, 0), (0.12, post, 0.12), 0.5),
            "welded_to": "base",
        },
    ]
    if rng.random() < 0.3:
        cap = _object("cap", "cylinder", (0, height + post, 0), (0.4, 0.15, 0.4), 0.6)
        stand.append({**cap, "welded_to": "post"})
    size, count = rng.uniform(0.35, 0.45), rng.integers(1, 5)
    chosen = rng.integers(count)
    for index in range(count):
        name, place = "target" if index == chosen else f"ring{index}", height + index * size / 3.9
        ring = _object(name, "torus", (0, place, 0), size, 4 * size**3, rng.uniform(0, 45))
        stand.append({**ring, **_random_material(rng)})
    ball, push = _ball(rng, 12.0, (1, 6))
    return _scene([ball, *stand], _zone(1.6, 0, 2.2, 3), [push], aim=0.5)


def roll(rng: Generator) -> Fields:
    """Down a ramp, or along the floor and over a ledge."""
    shape = _pick(rng, ["cube", "cylinder", "pentagon", "pipe", "sphere"])
    zone = _zone(rng.uniform(1.2, 1.7), 0, 2, 2)
    if rng.random() < 0.5:
        ramp = _object("ramp", "ramp", (-0.7, 0, 0), (0.35, 1, 0.5), 500.0, 180, 0.01)
        target = _object("target", shape, (-1, 1.2, 0), 0.25, 2.0)
        target["rotation"] = _random_rotation(rng)
        return _scene([{**ramp, "kinematic": True}, target], zone, [], aim=0.4)
    ledge = _object("ledge", "sphere", (0, -0.025, 0), (0.05, 0.05, 7.0), 500.0)
    target = _object("target", shape, (-0.85, 0, 0), 0.25, 2.0, rng.uniform(0, 90))
    push = _push("target", (rng.uniform(7, 13), 0, 0))
    return _scene([{**ledge, "kinematic": True}, target], zone, [push], aim=0.2)


SCENARIOS: dict[str, Callable[[Generator], Fields]] = {
    sample.__name__: sample for sample in (dominoes, support, collide, contain, drop, link, roll)
}


def _object(
    name: str,
    shape: str,
    position: Any,
    scale: Any,
    mass: float,
    yaw: float = 0,
    friction: float = 0.5,
) -> Fields:
    half = np.radians(yaw) / 2
    return {
        "name": name,
        "shape": shape,
        "position": _rounded(position),
        "rotation": _rounded([np.cos(half), 0, np.sin(half), 0]),
        "scale": _rounded(np.broadcast_to(scale, 3)),
        "mass": _rounded(mass),
        "static_friction": friction,
        "dynamic_friction": friction,
        "angular_drag": 0.05,
    }


def _zone(x: float, z: float, width: float, depth: float) -> Fields:
    slab = _object("zone", "cube", (x, 0, z), (width, _SLAB, depth), 500.0)
    return {**slab, "static_friction": 1.0, "dynamic_friction": 0.1, "kinematic": True}


def _push(name: str, impulse: Any, time: float = 0.0, point: Any = None) -> Fields:
    point = None if point is None else _rounded(point)
    return {"object": name, "time": time, "impulse": _rounded(impulse), "point": point}


def _ball(rng: Generator, mass: float, speeds: tuple[float, float]) -> tuple[Fields, Fields]:
    """A slippery ball, and the push that sends it at whatever stands at the origin."""
    ball = _object("probe", "sphere", (-1, _SLAB, 0), 0.3, mass, friction=0.01)
    impulse = mass * rng.uniform(*speeds) * np.array([1, 0, rng.normal(0, 0.04)])
    return ball, _push("probe", impulse, _BALL_PUSH_TIME)


def _scene(objects: list[Fields], zone: Fields, pushes: list[Fields], aim: float) -> Fields:
    centre = _rounded(zone["position"][0] / 3)
    return {
        "objects": [zone, *objects],
        "pushes": pushes,
        "target": "target",
        "zone": "zone",
        "camera": {"position": (centre + 0.7, 2.0, -3.6), "aim": (centre, _rounded(aim), 0)},
    }


def _random_material(rng: Generator) -> Fields:
    names = ("static_friction", "dynamic_friction", "bounciness")
    return dict(zip(names, _rounded(rng.uniform((0.2, 0.2, 0), (0.9, 0.9, 0.6))), strict=True))


def _random_rotation(rng: Generator) -> list[float]:
    return _rounded(Rotation.random(rng=rng).as_quat(scalar_first=True))


def _pick(rng: Generator, options: Sequence[str]) -> str:
    return options[int(rng.integers(len(options)))]


def _rounded(value: Any) -> Any:
    """Short numbers keep the scene files readable."""
    return np.round(np.asarray(value, float), 4).tolist()
