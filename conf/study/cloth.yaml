# @package _global_
# Below, null takes the profile's value, or else that of matching.yaml, inference/woven.yaml or
# stimulus.yaml. Their other settings can be added with +, as in +inference.image_size=135.
inference: {particles: null, noise: null, chains: null, grid: null, guided_share: null}
matching: {estimator: null, mixture: null, kernel_width: null, kernel_power: null}
cloth: {grid: null, self_collision: null}

study:
  name: cloth
  frames: null
  participants: null  # in each task, unless people's own trial lists are at hand
  iterations: null  # times that each trial is put to an observer
  predictive_participants: null  # whose trials the slow `chains` estimator also decides
  resamples: null
  embedding_resamples: null
  mixtures: [0.0, 0.25, 0.5, 0.75, 1.0]  # for the sensitivity table

  calibration:
    accuracy: 0.66  # people's, on stiffness: the only human number that calibration sees
    tolerance: 0.015  # settings this near count as equal, and the cheapest is taken
    particles: [3, 4, 5]
    noise: [8, 400, 1600]
    chains: 4
    sweep: null  # a finished `woven accuracy -m` to reduce, in place of running one

  profiles:
    smoke:
      inference: {chains: 2, particles: 4, noise: 80, grid: 9, image_size: 27}
      cloth: {grid: 14, self_collision: false}
      study: {frames: 72, participants: 100, iterations: 1, predictive_participants: 0, resamples: 50, embedding_resamples: 2}
    laptop:
      inference: {chains: 32}
      study: {participants: 100, iterations: 10, predictive_participants: 4, resamples: 1000, embedding_resamples: 40}
    paper:
      inference: {chains: 62}
      study: {participants: 100, iterations: 10, predictive_participants: 4, resamples: 1000, embedding_resamples: 200}

  downloads:
    stiffness: https://osf.io/download/27skd
    mass: https://osf.io/download/vyr5n
