# From `woven calibrate study=rigid`, on 20% of Physion's trials. See docs/rigid-study.md.
position_x: 0.12
position_z: 0.08
rotation_concentration: 15.0
mass: 0.7
impulse_size: 0.2
impulse_concentration: 60.0
onset: halfway
