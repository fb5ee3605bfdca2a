# Intervals that hold the truth: fixed parameters, and tempered SMC. See docs/measuring.md.
name: calibrated
chains: 2  # independent runs, which should agree
particles: null  # in each; null is 5 x unknowns^2, at least 36
move: crank_nicolson  # or langevin, which uses gradients
target_ess: 0.4  # share of the particles that each rise in temperature leaves effective

# The observer's own, coarser simulation.
grid: 27
cloth_pixels: 46  # the recording is thinned until the cloth spans about this many
tick_rate: 60  # for a cloth of 2 m or more; a smaller one swings faster, and gets more
self_collision: false

# The likelihood. Coverage was measured with these values.
views: 50  # frames compared, at most
views_per_window: 5
observations: 60.0  # independent ones that a full set of views is worth
# Standard deviation of the log of a real cloth's value over that of the coarse cloth most like it.
discrepancy:
  {stiffness: 0.22, inverse_mass: 0.03, wind: 0.015,
   stretch: 0.22, shear: 0.22, bend: 0.22, density: 0.03, friction: 0.22, damping: 0.22}

# Log-uniform, where the scene gives no range.
priors:
  stiffness: [0.002, 2.5]
  inverse_mass: [0.1, 5.0]
  wind: [0.1, 2.7]  # times the scene's nominal strength
