# From `woven calibrate study=rigid profile=laptop`, on 20% of Physion. See docs/rigid-study.md.
position_x: 0.122
position_z: 0.107
rotation_concentration: 8.11
mass: 0.326
impulse_size: 0.17
impulse_concentration: 21.0
onset: halfway
