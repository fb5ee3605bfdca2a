# Rigid physics as Unity ran Physion. SI units. docs/rigid-physics.md says how these were set.
time_step: 0.01  # one frame
adaptive: false  # whether a frame is split into steps that follow the scene's sizes and speeds
gravity: 9.81
floor_static_friction: 0.7  # the walls have the floor's material
floor_dynamic_friction: 0.7
floor_bounciness: 0.0
bounce_speed: 1.6  # slower collisions do not bounce
max_spin: 7.0  # rad/s
gyroscopic: false  # whether a spinning body precesses
faceted_cylinders: true  # 16 flat sides, so that they stop rolling
patch_friction: 2.0  # multiplies friction on balls, and where bodies meet at several points
grip_speed: 0.8  # the slip over which static friction fades into dynamic
ball_drag: 2.0  # 1/s, added to a ball's angular drag; stands for its facets
contact_margin: 0.02  # contacts are found this far ahead
touch_distance: 0.02  # target and zone touch when this close
allowed_overlap: 0.001
recovery_rate: 0.8  # the part of a deep overlap undone in one step
max_recovery_speed: 0.1  # the most speed that undoing an overlap may leave
deep_overlap: 0.006  # beyond this, a second solve moves bodies apart without giving them speed
impedance: 0.995  # MuJoCo's; 1 would be perfectly hard
solver_iterations: 20
solver_tolerance: 1.0e-3
friction_passes: 4  # the most solves in one step
friction_tolerance: 0.15  # m/s; a larger error in a contact's lift calls for another solve
collision_speed: 0.2  # collision noise acts on contacts that close faster than this
drift_step: 0.02  # the furthest that position noise moves a body in one step
max_speed: 500.0  # m/s, at any point of a body; anything faster means that the rollout diverged
mjx_pairs_per_body: 12  # the nearest pairs of hulls that MJX tests; it tests more round pairs
mjx_contacts_per_body: 16  # a rollout that outgrows either is run again with more
