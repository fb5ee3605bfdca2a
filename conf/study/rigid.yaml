name: rigid

# A table of people's "where" answers: columns trial, x, z, in the scene's metres.
placements: null
placement_radius: 0.1  # placements further than this off the zone are left out
grid: 16  # cells along each side of the image
physics: unity  # a name in conf/physics, or a file
duration: 2.5
fit_share: 0.2  # of each scenario's trials, by layout
resamples: 1000  # for intervals and the noise ceiling

# Each parameter is searched on a log scale between these bounds.
search:
  position_x: [0.06, 0.2]
  position_z: [0.04, 0.2]
  rotation_concentration: [6.0, 60.0]
  mass: [0.3, 1.0]
  impulse_size: [0.08, 0.4]
  impulse_concentration: [20.0, 200.0]

# `starts` quasi-random candidates are shared by all fits; TPE then proposes `all` more for the
# fit to all scenarios, and `all_but_one` more for each of the other seven.
profiles:
  smoke:
    trials: 5  # per scenario; null is all
    generated: 4  # per scenario, where there is no Physion data
    rollouts: 4
    starts: 2
    all: 1
    all_but_one: 0
    all_but_one_trials: fit  # `fit`: the six scenarios' fit share. `every`: all their trials
    onsets: [halfway]
  laptop:
    trials: null
    generated: 150
    rollouts: 20
    starts: 10
    all: 5
    all_but_one: 5
    all_but_one_trials: fit
    onsets: [halfway]
  paper:
    trials: null
    generated: 150
    rollouts: 20
    starts: 32
    all: 100
    all_but_one: 50
    all_but_one_trials: every
    onsets: [halfway, last_seen, first_frame]

source:
  commit: fd02f3f12f940c6689a7122e270e4923681024cf
  repository: cogtoolslab/physics-benchmarking-neurips2021
  listing: https://api.github.com/repos/${.repository}/git/trees/${.commit}?recursive=1
  files: https://raw.githubusercontent.com/${.repository}/${.commit}
