defaults:
  - common
  - study: cloth
  - _self_

profile: laptop  # smoke, laptop or paper
video_size: 540
