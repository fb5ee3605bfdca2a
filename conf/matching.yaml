# How Woven chooses between test clips.
matching:
  estimator: overlap  # or chains: the paper's short filters on each test clip
  mixture: 0.5  # weight of the target's posterior, against the prior, for the other properties
  kernel_width: 0.35  # overlap: smoothing of a chain's posterior, as a share of the prior's range
  predictive_particles: 3  # chains: particles in each

# Chosen to match people's accuracy on stiffness; see docs/cloth-study.md.
inference:
  particles: 7
  noise: 800.0
