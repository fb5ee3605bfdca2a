defaults:
  - common
  - inference: woven
  - matching
  - _self_

task: stiffness  # or mass
target: ???  # a recording
tests: ???  # [recording, recording]
scenes: null  # for .npy recordings: the target's scene, then each test's. null infers them
