"""Random scenes of school mechanics against their closed forms, with the default physics.

Usage: rigid_closed_forms.py mujoco|mjx [DRAWS [SEED [LAW ...]]]. The first draws are the corners
of the ranges. An error is given as a part of what its law allows, so anything below 1 passes.
"""

import sys
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

from woven_jax.observers.engine.settings import load_physics
from woven_jax.rigid.building.limits import check_limits
from woven_jax.rigid.building.model import build_model
from woven_jax.rigid.building.padding import padded
from woven_jax.rigid.engines.c_engine import CEngine
from woven_jax.rigid.scene import Scene
from woven_jax.rigid.stepping import dynamics
from woven_jax.runtime import compiled

G, FRAME, FLOOR_FRICTION = 9.81, 0.01, 0.6
SIZES, SPEEDS, RATIOS = (0.01, 10.0), (0.3, 30.0), (1.0, 2000.0)


class Draw(NamedTuple):
    size: float
    speed: float
    ratio: float
    rng: np.random.Generator

    @property
    def mass(self):
        return 1000 * self.size**3

    def frames(self, beats):
        """A beat is the time that things of this size take to fall."""
        return max(round(beats * np.sqrt(self.size / G) / FRAME), 4)


class Case(NamedTuple):
    objects: list[dict]
    velocities: dict[int, tuple]  # by object, at the start
    frames: int
    # From the poses and velocities (frame, body, ...) of its moving objects; frame 0 is at rest.
    error: Callable[[np.ndarray, np.ndarray], float]


def solid(shape, position, scale, mass, friction=0.6, **fields):
    return {
        "shape": shape,
        "position": np.array(position, float),
        "scale": tuple(np.broadcast_to(scale, 3)),
        "mass": mass,
        "static_friction": friction,
        "dynamic_friction": friction,
        "angular_drag": 0,
        **fields,
    }


def tilted(item, angle, lift):
    """Turned about the z axis, so that +x is downhill."""
    turn = Rotation.from_euler("z", -angle)
    rotation = turn * Rotation.from_quat(item.get("rotation", (1, 0, 0, 0)), scalar_first=True)
    position = turn.apply(item["position"]) + np.array([0, lift, 0])
    return {**item, "position": position, "rotation": tuple(rotation.as_quat(scalar_first=True))}


def off(found, exact, allowed):
    return float(np.max(np.abs(np.subtract(found, exact))) / allowed)


def flight(draw):
    """A parabola, to a hundredth of the body's size."""
    angle, time = draw.rng.uniform(-0.5, 1.5), 0.5
    velocity = draw.speed * np.array([np.cos(angle), np.sin(angle), 0])
    exact = velocity * time - (0, G * time**2 / 2, 0)
    body = solid("cube", (0, 10 + draw.size, 0), draw.size, draw.mass)
    return Case(
        [body],
        {0: velocity},
        50,
        lambda x, v: off(x[50, 0, :3] - x[0, 0, :3], exact, draw.size / 100),
    )


def rest(draw):
    """A heavy body stays on a light one, to a hundredth of their size."""
    size = draw.size
    below, above = draw.rng.choice(["cube", "cylinder"], 2)
    objects = [
        solid(below, (0, 0, 0), size, draw.mass),
        solid(above, (size * draw.rng.uniform(0, 0.25), size, 0), size, draw.mass * draw.ratio),
    ]
    return Case(objects, {}, 100, lambda x, v: off(x[..., :3], x[0, :, :3], size / 100))


def toppling(draw):
    """A post leant just past its tipping angle falls as a pendulum does; just short, it stands."""
    width, height = draw.size, draw.size * draw.rng.uniform(3, 5)
    tips, diagonal = np.arctan(width / height), np.hypot(width, height)
    post = solid("cube", (-width / 2, 0, 0), (width, height, width), draw.mass, friction=2.0)
    past, short = (tilted(post, share * tips, 0) for share in (1.1, 0.9))
    short["position"] = short["position"] - (2 * height, 0, 0)

    def leaning(_, lean):
        return lean[1], 1.5 * G / diagonal * np.sin(lean[0])

    def fallen(_, lean):
        return lean[0] - 0.4

    time = solve_ivp(leaning, (0, 30), (0.1 * tips, 0), events=fallen, rtol=1e-8).t_events[0][0]
    frames = int(1.2 * time / FRAME) + 2

    def error(x, v):
        turned = [
            (
                Rotation.from_quat(q, scalar_first=True)
                * Rotation.from_quat(q[0], scalar_first=True).inv()
            ).as_rotvec()[:, 2]
            for q in x[: frames + 1, :, 3:].swapaxes(0, 1)
        ]
        lean = np.maximum.accumulate(0.1 * tips - turned[0])
        found = FRAME * np.interp(0.4, lean, np.arange(len(lean)))
        return max(off(found, time, 0.03 * time), off(min(turned[1].min(), 0), 0, 0.1 * tips))

    return Case([past, short], {}, frames, error)


def overhang(draw):
    """A slab stays on a round post with its centre just within the rim, and tips just beyond."""
    size, heading, frames = draw.size, draw.rng.uniform(0, 2 * np.pi), draw.frames(2)
    rim = size / 2 * np.array([np.cos(heading), 0, np.sin(heading)])
    slab = (2 * size, size / 2, 2 * size), draw.mass * draw.ratio
    objects = [
        part
        for x, share in ((0, 0.9), (6 * size, 1.1))
        for part in (
            solid("cube", share * rim + (x, size, 0), *slab),
            solid("cylinder", (x, 0, 0), size, draw.mass),
        )
    ]

    def error(x, v):
        first, last = Rotation.from_quat(x[[0, frames], 2, 3:], scalar_first=True)
        tipped = (last * first.inv()).magnitude()
        return max(off(x[:, 0, :3], x[0, 0, :3], size / 100), 0.05 / tipped)

    return Case(objects, {}, frames, error)


def collision(draw):
    """Two smooth balls meet off centre as they fall: Newton's restitution, to 3% of the speed."""
    size, bounce, miss = draw.size, draw.rng.uniform(0, 1), draw.rng.uniform(0, 0.6)
    masses = draw.mass * draw.rng.permutation([1, draw.ratio])
    normal = np.array([np.sqrt(1 - miss**2), 0, miss])
    gap = draw.speed * draw.rng.uniform(0.02, 0.1)
    start = np.array([0, 5.0, 0])
    balls = [
        solid("sphere", place, size, mass, 0, bounciness=bounce)
        for place, mass in zip((start, start + size * normal + (gap, 0, 0)), masses, strict=True)
    ]
    velocity = np.array([draw.speed, 0, 0])
    impulse = (1 + bounce) * (velocity @ normal) * normal / (1 / masses).sum()
    exact = np.array([velocity - impulse / masses[0], impulse / masses[1]]) - (0, G * 0.2, 0)
    return Case(balls, {0: velocity}, 20, lambda x, v: off(v[20, :, :3], exact, 0.03 * draw.speed))


def wall(draw):
    """A body thrown at a sheet 1 mm thick comes back at its bounciness, to 3% of the speed."""
    size, bounce = draw.size, draw.rng.uniform(0, 1)
    shape, gap = draw.rng.choice(["sphere", "cube"]), draw.speed * draw.rng.uniform(0.02, 0.1)
    objects = [
        solid(shape, (0, 1, 0), size, draw.mass, 0, bounciness=bounce),
        solid(
            "cube",
            (size / 2 + gap, 0, 0),
            (0.001, 2 + 2 * size, 2 * size),
            1,
            0,
            bounciness=bounce,
            kinematic=True,
        ),
    ]
    exact = -bounce * draw.speed
    return Case(
        objects,
        {0: (draw.speed, 0, 0)},
        20,
        lambda x, v: off(v[20, 0, 0], exact, 0.03 * draw.speed),
    )


def bouncing(draw):
    """A dropped ball rises again to the square of its bounciness, to 3% of the drop."""
    size, bounce, drop = draw.size, draw.rng.uniform(0.3, 1), draw.size * draw.rng.uniform(2, 6)
    objects = [
        solid("sphere", (0, size + drop, 0), size, draw.mass, bounciness=bounce),
        solid("cube", (0, 0, 0), size, 1, bounciness=bounce, kinematic=True),
    ]
    frames = int(np.sqrt(2 * drop / G) * (1 + bounce) / FRAME)

    def error(x, v):
        height = x[frames, 0, 1] - 1.5 * size + v[frames, 0, 1] ** 2 / (2 * G)
        return off(height, bounce**2 * drop, 0.03 * drop)

    return Case(objects, {}, frames, error)


def sliding(draw):
    """A block slows at friction times gravity: its travel, to 2% and a hundredth of its size."""
    size, friction = draw.size, draw.rng.uniform(0, 0.8)
    slowing = G * (friction + FLOOR_FRICTION) / 2
    time = min(draw.speed / slowing, 1)
    exact = draw.speed * time - slowing * time**2 / 2
    block = solid("cube", (0, 0, 0), (2 * size, size, 2 * size), draw.mass, friction)

    def error(x, v):
        return off(x[100, 0, :3] - x[0, 0, :3], (exact, 0, 0), 0.02 * exact + size / 100)

    return Case([block], {0: (draw.speed, 0, 0)}, 100, error)


def slope(draw):
    """A block holds 1 degree below the angle of static friction, and slides 1 degree above."""
    size, static = draw.size, draw.rng.uniform(0.2, 1)
    dynamic, frames = static * draw.rng.uniform(0.5, 0.9), draw.frames(5)
    material = {"static_friction": static, "dynamic_friction": dynamic}
    angles = np.arctan(static) + np.radians([-1, 1])
    objects = [
        tilted(part, angle, 20 * size)
        for angle, z in zip(angles, (-2 * size, 2 * size), strict=True)
        for part in (
            solid("cube", (0, size, z), (2 * size, size, 2 * size), draw.mass, **material),
            solid("cube", (0, 0, z), (30 * size, size, 3 * size), 1, kinematic=True, **material),
        )
    ]
    exact = G * (np.sin(angles[1]) - dynamic * np.cos(angles[1]))

    def error(x, v):
        found = np.linalg.norm(v[frames, 1, :3] - v[frames - 2, 1, :3]) / (2 * FRAME)
        return max(off(x[frames, 0, :3], x[0, 0, :3], size / 100), off(found, exact, 0.03 * exact))

    return Case(objects, {}, frames, error)


def rolling(draw):
    """A ball that is sent sliding rolls on at 5/7 of its speed, to 2%."""
    frames = int(2 * draw.speed / (7 * FLOOR_FRICTION * G) / FRAME) + 10
    ball, exact = solid("sphere", (0, 0, 0), draw.size, draw.mass), 5 / 7 * draw.speed
    return Case(
        [ball],
        {0: (draw.speed, 0, 0)},
        frames,
        lambda x, v: off(v[frames, 0, :3], (exact, 0, 0), 0.02 * exact),
    )


def cylinder(draw):
    """A cylinder rolls down a gentle slope at 2/3 of a sliding block's rate, to 3%."""
    size, angle, frames = draw.size, np.radians(draw.rng.uniform(2, 15)), draw.frames(8)
    lying = tuple(Rotation.from_euler("x", np.pi / 2).as_quat(scalar_first=True))
    parts = [
        solid(
            "cylinder", (0, 1.5 * size, -size), (size, 2 * size, size), draw.mass, rotation=lying
        ),
        solid("cube", (0, 0, 0), (30 * size, size, 3 * size), 1, kinematic=True),
    ]
    exact = 2 / 3 * G * np.sin(angle) * frames * FRAME

    def error(x, v):
        return off(np.linalg.norm(v[frames, 0, :3]), exact, 0.03 * exact)

    return Case([tilted(part, angle, 5 * size) for part in parts], {}, frames, error)


LAWS = (
    *(flight, rest, toppling, collision, wall, bouncing),
    *(sliding, slope, rolling, cylinder, overhang),
)


def errors(laws, draw, engine):
    """These laws' cases run side by side in one scene."""
    cases, objects, pushes, bodies = [law(draw) for law in laws], [], [], [0]
    for lane, case in enumerate(cases):
        aside = np.array([0, 0, lane * (8 * draw.size + 1)])
        for index, item in enumerate(case.objects):
            name = f"{lane} {index}"
            objects.append({**item, "name": name, "position": tuple(item["position"] + aside)})
            if index in case.velocities:
                impulse = np.multiply(case.velocities[index], item["mass"])
                pushes.append({"object": name, "impulse": tuple(impulse)})
        bodies.append(sum(not item.get("kinematic") for item in objects))
    objects.append({"name": "zone", "shape": "cube", "position": (0, 0, -99), "kinematic": True})
    scene = Scene(name="laws", objects=objects, pushes=pushes, target="0 0", zone="zone")
    physics, frames = load_physics(), max(case.frames for case in cases)
    check_limits(scene, physics, min(frames * FRAME, 3))
    poses, velocities = RUNS[engine](build_model(scene, physics), frames)
    return {
        law.__name__: case.error(poses[: case.frames + 1, a:b], velocities[: case.frames + 1, a:b])
        for law, case, a, b in zip(laws, cases, bodies, bodies[1:], strict=False)
    }


def trajectory(engine, step, frames):
    states = [dynamics.initial_state(engine)]
    for frame in range(frames):
        state, info = step(states[-1], frame)
        assert not info.diverged.any()
        states.append(state)
    return np.array([s.pose for s in states]), np.array([s.velocity for s in states])


def on_mujoco(model, frames):
    engine = CEngine(model)
    return trajectory(engine, lambda *at: dynamics.step(engine, *at), frames)


MJX_STEP = compiled(dynamics.step)


def on_mjx(model, frames):
    from woven_jax.rigid.engines.mjx_engine import MjxEngine

    with jax.enable_x64(True):
        engine = MjxEngine(padded(model))
        return trajectory(engine, lambda *at: MJX_STEP(engine, *at), frames)


RUNS = {"mujoco": on_mujoco, "mjx": on_mjx}


def draws(count, seed=0):
    """The corners of size and speed at the largest mass ratio, then even draws on a log scale."""
    rng = np.random.default_rng(seed)
    corners = [(size, speed, RATIOS[1]) for speed, size in product(SPEEDS[::-1], SIZES)]
    low, high = np.log([SIZES, SPEEDS, RATIOS]).T
    values = [*corners, *np.exp(rng.uniform(low, high, (count, 3)))][:count]
    return [Draw(*row, np.random.default_rng([seed, i])) for i, row in enumerate(values)]


def main(engine, count=40, seed=0, *names):
    chosen = [law for law in LAWS if not names or law.__name__ in names]
    rows = [
        {"size": draw.size, "speed": draw.speed, "ratio": draw.ratio}
        | {law.__name__: errors([law], draw, engine)[law.__name__] for law in chosen}
        for draw in draws(int(count), int(seed))
    ]
    table = pd.DataFrame(rows).set_index(["size", "speed", "ratio"])
    print(table.round(2).to_string())
    worst = table.max().round(2).to_dict()
    print(f"{(table < 1).sum().sum()} of {table.size} pass. The worst: {worst}")


if __name__ == "__main__":
    main(*sys.argv[1:])
