"""Calibrated estimates of cloth that MuJoCo's flex simulated: python other_simulators.py"""

import mujoco
import numpy as np

from woven_jax import infer, load_scene
from woven_jax.cloth.scene import Air, Motion
from woven_jax.cloth.stage import SurfaceProperties
from woven_jax.sensors.depth import depth_frames
from woven_jax.worlds.cloth_material import paper_material

GRID, FRAMES, STIFFNESSES = 21, 90, (0.01, 0.1, 1.0)


def scenes():
    """The paper's wind and rotate scenes, in a vacuum and with the table still."""
    wind, rotate = load_scene("wind"), load_scene("rotate")
    vacuum = {"air": Air(density=0)}
    table = rotate.props[0].model_copy(update={"motion": Motion()})
    pins = tuple(pin.model_copy(update={"tether": None}) for pin in wind.pins)
    yield wind.model_copy(update={"name": "hanging", "wind": None, "pins": pins, **vacuum})
    yield rotate.model_copy(update={"name": "draped", "props": (table,), **vacuum})


def flex_vertices(scene, stiffness):
    """A shell with the stretch and bend of that stiffness. It shears far less than ours."""
    material = paper_material(stiffness, 1.0, SurfaceProperties(0, 0, 0, 0))
    thickness, spacing = (
        np.sqrt(12 * material.bend / material.stretch),
        scene.cloth.size / (GRID - 1),
    )
    substeps = int(np.sqrt(material.stretch / material.density) / spacing / 12) + 10
    text = " ".join
    props = [
        f'<geom type="box" pos="{text(map(str, prop.position))}" '
        f'size="{text(str(side / 2) for side in prop.size)}"/>'
        for prop in scene.props
    ]
    model = mujoco.MjModel.from_xml_string(f"""
    <mujoco>
      <size memory="200M"/>
      <option timestep="{1 / scene.frame_rate / substeps}" gravity="0 -9.8 0" solver="CG"
              tolerance="1e-5" jacobian="sparse"/>
      <worldbody>
        {text(props)}
        <flexcomp name="cloth" type="grid" dim="2" count="{GRID} {GRID} 1" euler="90 0 0"
                  pos="{text(map(str, scene.cloth.centre))}" spacing="{spacing} {spacing} {spacing}"
                  mass="{material.density * scene.cloth.size**2}" radius="0.02">
          <elasticity young="{material.stretch / thickness}" thickness="{thickness}" poisson="0"
                      elastic2d="both" damping="{0.2 / scene.frame_rate / substeps}"/>
          <contact selfcollide="none"/>
          {f'<pin id="0 {GRID * (GRID - 1)}"/>' if scene.pins else ""}
        </flexcomp>
      </worldbody>
    </mujoco>""")
    data, frames = mujoco.MjData(model), []
    for _ in range(FRAMES):
        mujoco.mj_forward(model, data)
        frames.append(data.flexvert_xpos.reshape(GRID, GRID, 3).copy())
        mujoco.mj_step(model, data, substeps)
    if data.warning.number.any():
        raise RuntimeError("MuJoCo's cloth was unstable")
    return np.array(frames)


for scene in scenes():
    for stiffness in STIFFNESSES:
        camera = scene.camera.fitted(135)
        result = infer(np.stack(list(depth_frames(flex_vertices(scene, stiffness), camera))), scene)
        draws = result.tree["posterior"]["stiffness"]
        low, median, high = draws.quantile([0.05, 0.5, 0.95]).values
        print(
            f"{scene.name} at {stiffness}: {median:.3g} ({low:.3g} to {high:.3g}), "
            f"matching {result.matched:.0%}",
            *result.faults,
            flush=True,
        )
