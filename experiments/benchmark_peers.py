"""The peers' cloth, merely hanging from two corners: no contact, air or rendering.

Each returns the seconds that `frames` frames took, and the mean absolute strain of the threads.
"""

import time

import numpy as np

SIDE, MASS, FRAME = 2.08, 1.73, 1 / 60


def mean_strain(vertices):
    spacing = SIDE / (len(vertices) - 1)
    lengths = [np.linalg.norm(np.diff(vertices, axis=axis), axis=-1).ravel() for axis in (0, 1)]
    return float(np.abs(np.concatenate(lengths) / spacing - 1).mean())


def _timed(advance, vertices, frames, worst_strain):
    seconds, strain = 0.0, 0.0
    for frame in range(1, frames + 1):
        start = time.perf_counter()
        advance()
        seconds += time.perf_counter() - start
        strain += mean_strain(vertices()) / frames
        if not strain <= worst_strain:
            # Already too stretchy, whatever the remaining frames bring.
            return seconds * frames / frame, np.inf
    return seconds, strain


def mujoco_flex(grid, substeps, iterations, impedance, frames, worst_strain=np.inf):
    import mujoco

    spacing = SIDE / (grid - 1)
    model = mujoco.MjModel.from_xml_string(f"""
    <mujoco>
      <size memory="1G"/>
      <option timestep="{FRAME / substeps}" solver="CG" iterations="{iterations}" tolerance="1e-4"
              jacobian="sparse"><flag contact="disable"/></option>
      <worldbody>
        <flexcomp name="cloth" type="grid" dim="2" count="{grid} {grid} 1" mass="{MASS}"
                  spacing="{spacing} {spacing} {spacing}" radius="0.001">
          <edge equality="true" solref="{2 * FRAME / substeps} 1"
                solimp="{impedance} {(1 + impedance) / 2} 0.001"/>
          <contact selfcollide="none" contype="0" conaffinity="0"/>
          <pin id="0 {grid - 1}"/>
        </flexcomp>
      </worldbody>
    </mujoco>""")
    data = mujoco.MjData(model)
    return _timed(
        lambda: mujoco.mj_step(model, data, substeps),
        lambda: data.flexvert_xpos.reshape(grid, grid, 3),
        frames,
        worst_strain,
    )


def newton_vbd(grid, substeps, iterations, frames, worst_strain=np.inf):
    import newton
    import warp as wp

    wp.set_device("cpu")
    spacing = SIDE / (grid - 1)
    builder = newton.ModelBuilder()
    builder.add_cloth_grid(
        pos=wp.vec3(), rot=wp.quat_identity(), vel=wp.vec3(), dim_x=grid - 1, dim_y=grid - 1,
        cell_x=spacing, cell_y=spacing, mass=MASS / grid**2,
        tri_ke=1600, tri_ka=1600, edge_ke=0.003,
    )  # fmt: skip
    for corner in (0, grid - 1):
        builder.particle_mass[corner] = 0.0
    builder.color()
    model = builder.finalize()
    solver = newton.solvers.SolverVBD(model, iterations=iterations)
    states, control = [model.state(), model.state()], model.control()

    def advance():
        for _ in range(substeps):
            states[0].clear_forces()
            solver.step(states[0], states[1], control, None, FRAME / substeps)
            states.reverse()

    advance()  # compiles
    return _timed(
        advance, lambda: states[0].particle_q.numpy().reshape(grid, grid, 3), frames, worst_strain
    )
