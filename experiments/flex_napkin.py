"""A clamped napkin in MuJoCo's flex, with the fastest settings that we found to be accurate.

`python experiments/flex_napkin.py` checks its bend against a cantilever's closed form.
Positions are (across, up, outward), from a corner in the clamp.
"""

from functools import partial
from typing import NamedTuple

import mujoco
import numpy as np
from sloppy.plate import AIR_DENSITY, square_plate_coefficient

LINEAR_DRAG = 0.012  # kg/m²/s
DAMPING = 0.001  # s; more needs shorter steps, and with none a fine grid rings
THICKNESS = 1e-3  # any will do: with no Poisson effect, bend = young x thickness³ / 12
STEPS_PER_ROW = 12  # a second, at least
IMPLICIT_COST = 10  # of an implicit step, in explicit ones

# A search tries cloth that blows up, and MuJoCo would log each in the working folder.
mujoco.set_mju_user_warning(lambda _: None)


class Napkin(NamedTuple):
    density: float
    clamped: float  # share of the length
    bend: float
    drag: float  # in multiples of a square plate's
    added_mass: float  # kg/m²
    length: float
    width: float


def _options(napkin, rows, down, across):
    """The time step and the solver: explicit at the limit of stability, unless that costs more."""
    highest = 16 * napkin.bend / (napkin.density + napkin.added_mass) * (down**-2 + across**-2) ** 2
    stable, longest = np.sqrt(DAMPING**2 + 3.8 / highest) - DAMPING, 1 / (STEPS_PER_ROW * rows)
    if stable * IMPLICIT_COST > longest:
        return min(stable, longest), 'integrator="Euler" solver="CG" iterations="15"'
    return longest, 'integrator="discrete" solver="Newton" iterations="1"'


def _build(napkin, rows, columns):
    """The model, and its vertices at rest."""
    # The clamp's edge lies midway between the two pinned rows, which makes it second-order.
    down = (1 - napkin.clamped) * napkin.length / (rows - 1.5)
    across = napkin.width / (columns - 1)
    step, solver = _options(napkin, rows, down, across)
    model = mujoco.MjModel.from_xml_string(f"""
    <mujoco>
      <size memory="200M"/>
      <option timestep="{step}" {solver} tolerance="1e-6" jacobian="sparse">
        <flag contact="disable" eulerdamp="disable" autoreset="disable" island="disable"/>
      </option>
      <worldbody>
        <flexcomp name="cloth" type="grid" dim="2" count="{rows} {columns} 1" radius="0.0001"
                  spacing="{down} {across} 1">
          <edge equality="true" solref="{2 * step} 1" solimp="0.97 0.97 0.001"/>
          <elasticity elastic2d="bend" young="{12 * napkin.bend / THICKNESS**3}" poisson="0"
                      thickness="{THICKNESS}" damping="{DAMPING}"/>
          <contact selfcollide="none" contype="0" conaffinity="0"/>
          <pin range="0 {2 * columns - 1}"/>
        </flexcomp>
      </worldbody>
    </mujoco>""")
    areas = np.full((rows - 2, columns), down * across)
    areas[-1] /= 2
    areas[:, [0, -1]] /= 2
    areas = areas.ravel()
    model.body_mass[1:] = napkin.density * areas
    # MuJoCo's air drags on the box that has a body's inertia: here a cube with the vertex's area.
    model.body_inertia[1:] = (napkin.density * areas**2 / 6)[:, None]
    # Armature is inertia without weight, as the air that moves with a cloth is.
    model.dof_armature[:] = napkin.added_mass * areas.repeat(3)
    model.dof_damping[:] = LINEAR_DRAG * areas.repeat(3)
    rest = np.zeros((rows, columns, 3))
    rest[..., 0] = across * np.arange(columns)
    rest[1:, :, 2] = napkin.clamped * napkin.length + down * (np.arange(rows - 1)[:, None] + 0.5)
    return model, rest


def _in_own_air(model, data, napkin, *_):
    """MuJoCo's air resists a vertex alike along every axis, whichever way the cloth faces."""
    model.opt.density = AIR_DENSITY * napkin.drag * square_plate_coefficient(1)
    return partial(mujoco.mj_step, model, data)


def _in_plate_air(model, data, napkin, rows, columns):
    """The law that made the take, as applied forces: drag and inertia along the normal only."""
    areas, vertices = model.body_mass[1:, None] / napkin.density, data.flexvert_xpos
    velocity, force = data.qvel.reshape(-1, 3), data.qfrc_applied.reshape(-1, 3)
    index = np.pad(np.arange(rows * columns).reshape(rows, columns), 1, "edge")
    ahead = np.array([index[4:, 1:-1].ravel(), index[3:-1, 2:].ravel()])
    behind = np.array([index[2:-2, 1:-1].ravel(), index[3:-1, :-2].ravel()])
    last_through, last_velocity = np.zeros(len(areas)), np.zeros_like(velocity)
    one, two = np.array([[1, 2, 0], [2, 0, 1]])
    drag, inertia = napkin.drag * AIR_DENSITY / 2, napkin.added_mass / model.opt.timestep

    def advance(steps):
        for _ in range(steps):
            down, across = vertices[ahead] - vertices[behind]
            normal = down[:, one] * across[:, two] - down[:, two] * across[:, one]
            normal /= np.sqrt(np.vecdot(normal, normal))[:, None]
            through, squared = np.vecdot(normal, velocity), np.vecdot(velocity, velocity) + 1e-12
            pressure = drag * squared * square_plate_coefficient(through / np.sqrt(squared))
            pressure += inertia * (through - last_through)
            # The armature keeps the step stable, so what it did in the last one is taken back.
            force[:] = areas * (inertia * (velocity - last_velocity) - pressure[:, None] * normal)
            last_through[:], last_velocity[:] = through, velocity
            mujoco.mj_step(model, data)

    return advance


AIRS = {"plate": _in_plate_air, "mujoco": _in_own_air}


@np.errstate(all="ignore")
def release(napkin, times, rows, columns, air="plate"):
    """Vertices (time, row, column, 3) of a napkin let go at time 0; NaN once it blows up."""
    model, rest = _build(napkin, rows, columns)
    data = mujoco.MjData(model)
    mujoco.mj_setConst(model, data)
    mujoco.mj_forward(model, data)
    advance, step = AIRS[air](model, data, napkin, rows, columns), model.opt.timestep
    meshes, done = np.full((len(times), *rest.shape), np.nan), 0
    for mesh, steps in zip(meshes, np.maximum(times, 0) / step, strict=True):
        advance(int(np.ceil(steps)) - done)
        done = int(np.ceil(steps))
        moved = data.qpos - data.qvel * (done - steps) * step
        if not np.abs(moved).max() < 3 * napkin.length:
            break
        mesh[:] = rest
        mesh[2:] += moved.reshape(-1, columns, 3)[..., [1, 2, 0]]
    return meshes


def apparent_bend(rows, columns):
    """The bend that a short cantilever's sag implies, over the one that it was given."""
    napkin = Napkin(0.1, clamped=0, bend=1e-2, drag=0, added_mass=0, length=0.1, width=0.1)
    sag = -release(napkin, np.array([1.0]), rows, columns)[0, -1, :, 1].mean()
    return napkin.density * 9.81 * napkin.length**4 / (8 * sag) / napkin.bend


if __name__ == "__main__":
    for grid in ((10, 2), (20, 2), (38, 2), (10, 10), (20, 20)):
        print(grid, f"{apparent_bend(*grid):.3f}")
