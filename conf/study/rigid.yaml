name: rigid

generated: false  # true runs generated trials, which nobody has answered, in place of Physion's
ledge_trials: false  # Physion's published scores leave these out; true keeps them, and omits those

# A table of people's "where" answers: columns trial, x, z, in the scene's metres.
placements: null
placement_radius: null  # if given, placements further than this off the zone are left out
grid: 16  # cells along each side of the image
engine: mujoco  # or mjx, for the rollouts. The C engine always designs and films trials
physics: unity  # a name in conf/physics, or a file
duration: 2.5
fit_share: 0.2  # of each scenario's trials, by layout
resamples: 1000  # random halves of the people, for the noise ceiling

# The rivals of docs/rigid-rivals.md.
scene_features: [position, rotation, size, shape, velocity, combined]
# Each is a name on Hugging Face, a folder, or module:function. null leaves one out.
encoders:
  dinov2: facebook/dinov2-small
  resnet: microsoft/resnet-50
features: {}  # of models run elsewhere, as +study.features.NAME=FILE.npz
cameras:  # of the trials that they learn from, in metres
  distance: [2.8, 4.2]
  height: [1.0, 2.4]
readout:
  penalties: [1.0, 10.0, 100.0, 1000.0, 10000.0, 100000.0]  # L2; cross-validation chooses one
  folds: 3
  where_components: 64  # the principal components that "where" is read from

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
    generated: 4  # per scenario, of generated trials
    rollouts: 4
    starts: 2
    all: 1
    all_but_one: 0
    all_but_one_trials: fit  # `fit`: the six scenarios' fit share. `every`: all their trials
    onsets: [halfway]
    rivals:
      examples: 4  # per scenario: labelled trials, for the readouts
      videos: 2  # per scenario: other trials, for the dynamics
      held_out: 2  # per scenario: yet others, to test on
      image: 56  # pixels along each side
      frame_step: 0.15  # seconds
      seen_frames: 2  # they end with the last frame that people saw
      future_frames: 2  # in a video, and imagined by the LSTM
      shuffles: 1  # of the labels, as a control
      # `latent` principal components of the embeddings go to an LSTM with `hidden` units.
      dynamics: {latent: 8, hidden: 8, epochs: 2, batch: 8, learning_rate: 0.003, validation: 0.15}
  laptop:
    trials: null
    generated: 150
    rollouts: 20
    starts: 10
    all: 5
    all_but_one: 0
    all_but_one_trials: fit
    onsets: [halfway]
    rivals:
      examples: 300
      videos: 100
      held_out: 100
      image: 112
      frame_step: 0.15
      seen_frames: 3
      future_frames: 8
      shuffles: 10
      dynamics:
        {latent: 64, hidden: 128, epochs: 20, batch: 32, learning_rate: 0.001, validation: 0.15}
  paper:
    trials: null
    generated: 150
    rollouts: 20
    starts: 32
    all: 100
    all_but_one: 50
    all_but_one_trials: every
    onsets: [halfway, last_seen, first_frame]
    rivals:
      examples: 1000
      videos: 2000
      held_out: 150
      image: 224
      frame_step: 0.1
      seen_frames: 5
      future_frames: 20
      shuffles: 10
      dynamics:
        {latent: 512, hidden: 1024, epochs: 100, batch: 128, learning_rate: 0.001, validation: 0.05}

source:
  commit: fd02f3f12f940c6689a7122e270e4923681024cf
  repository: cogtoolslab/physics-benchmarking-neurips2021
  listing: https://api.github.com/repos/${.repository}/git/trees/${.commit}?recursive=1
  files: https://raw.githubusercontent.com/${.repository}/${.commit}
