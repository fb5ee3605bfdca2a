"""Samplers for any (init, step) pair of NumPyro programs."""
