# Textbook rigid bodies, without Unity's habits.
defaults:
  - unity
  - _self_

floor_static_friction: 0.6
floor_dynamic_friction: 0.6
bounce_speed: 0.2
max_spin: 1000.0
gyroscopic: true
patch_friction: 1.0
grip_speed: 0.01
ball_drag: 0.0
touch_distance: 0.001
max_recovery_speed: 0.05
solver_tolerance: 1.0e-4
friction_passes: 12
friction_tolerance: 0.002
noisy_friction_passes: 12
noisy_friction_tolerance: 0.002
noisy_deep_overlap: 0.006
noisy_settled_speed: 0.0
sleep_speed: 0.02
