# Intervals that hold the truth: Gauss-Newton, then tempered SMC. See docs/calibrated.md.
name: calibrated
chains: 2  # independent runs, which should agree
particles: null  # in each; null is 24
move: crank_nicolson  # or langevin, which uses gradients
target_ess: 0.4  # share of the particles that each rise in temperature leaves effective

# The simulation that is fitted.
grid: null  # vertices along the longer side; null resolves the bending length
tick_rate: 60  # for a cloth of 2 m or more; a smaller one swings faster, and gets more
self_collision: null  # null turns it on where a fabric's layers meet

# The likelihood. Coverage was measured with these values.
cloth_pixels: 100  # the recording is thinned until the cloth spans about this many
views: 30  # frames compared, at most
views_per_window: 3
observations: 60.0  # independent ones that a full set of views is worth
# Standard deviation of the log of the simulated cloth's value over that of the real cloth that it
# mimics. The error that a finer grid reveals is added to it.
discrepancy:
  {stiffness: 0.2, inverse_mass: 0.03, wind: 0.03,
   stretch: 0.2, shear: 0.2, bend: 0.03, density: 0.03, friction: 0.13, damping: 0.2}

# Log-uniform, where the scene gives no range.
priors:
  stiffness: [0.002, 2.5]
  inverse_mass: [0.1, 5.0]
  wind: [0.1, 2.7]  # times the scene's nominal strength
