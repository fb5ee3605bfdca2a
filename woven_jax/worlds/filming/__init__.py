"""A simulated scene, as its camera sees it."""
