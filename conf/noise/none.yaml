# The scene exactly as it is.
position_x: 0.0
position_z: 0.0
rotation_concentration: null
mass: 0.0
impulse_size: 0.0
impulse_concentration: null
onset: first_frame
