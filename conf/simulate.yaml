defaults:
  - common
  - stimulus
  - _self_

scene: wind  # ramp, drape, rotate, wind, or a scene file
video:
  size: 540  # pixels along the longer side; null writes no video
  frame_rate: 30  # the paper plays its clips at half speed
