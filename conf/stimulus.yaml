# The simulated clip.
cloth:
  stiffness: 0.125  # the paper's five levels run from 0.0078125 to 2
  inverse_mass: 1.0  # its four run from 0.25 to 2; larger is lighter
  fabric: {}  # in a scene with a fabric, SI values in place of those two: +cloth.fabric.bend=1e-4
  grid: 105  # vertices along the longer side, or [rows, cols]
  self_collision: true
  tick_rate: 240  # updates of air and contact per second
wind:
  strength: null  # null is the scene's nominal strength (3)
  table: null  # a CSV of frame or time, x, y, z in m/s, in place of the scene's wind
frames: null  # null is the scene's own length
resolution: null  # pixels along the longer side; null is the camera's own
