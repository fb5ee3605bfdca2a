# Textbook rigid bodies, without Unity's habits.
defaults:
  - unity
  - _self_

bounce_speed: 0.2
max_spin: 1000.0
patch_friction: 1.0
grip_speed: 0.01
ball_drag: 0.0
touch_distance: 0.001
friction_passes: 12
friction_tolerance: 0.002
