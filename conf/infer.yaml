defaults:
  - common
  - stimulus
  - inference: woven
  - _self_

# A recording.nc or a .npy. With none, an example is simulated from `cloth` and `wind`.
recording: null
# A name or a scene file. null is the recording's own; `unknown` infers it among the paper's four.
scene: null
