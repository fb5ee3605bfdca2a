"""Steps and rollouts, for either engine."""
