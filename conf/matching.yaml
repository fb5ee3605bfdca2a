# How Woven chooses between test clips.
matching:
  estimator: overlap  # or chains: the paper's short filters on each test clip
  mixture: 0.5  # weight of the target's posterior, against the prior, for the other properties
  kernel_width: 0.2  # overlap: smoothing of a chain's posterior, as a share of the prior's range
  kernel_power: 0.25  # ... on the scale of each property to this power; 1 is linear
  predictive_particles: 3  # chains: particles in each

inference:
  # These two were chosen with people's answers in view: see docs/variants.md.
  guided_share: 0.3
  raised_edges: false
  # From `woven calibrate study=cloth`: these match people's accuracy on stiffness.
  particles: 4
  noise: 400.0
