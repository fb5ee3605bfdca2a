# From `woven calibrate study=rigid`, on 20% of Physion's trials. See docs/rigid-study.md.
position_x: 0.0589
position_z: 0.0415
rotation_concentration: 16.1
mass: 0.667
impulse_size: 0.549
impulse_concentration: 8.12
onset: last_seen
