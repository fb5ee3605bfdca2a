defaults:
  - common
  - stimulus
  - sensor
  - inference: calibrated
  - _self_

# A file, or a folder of frames; see docs/recordings.md. With none,
# an example is simulated from `cloth` and `wind`.
recording: null
# A name or a scene file. null is the recording's own; `unknown` infers it among the paper's four.
scene: null
