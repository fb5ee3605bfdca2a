position_x: 0.03
position_z: 0.03
rotation_concentration: 100.0
mass: 0.2
impulse_size: 0.2
impulse_concentration: 30.0
onset: last_seen
