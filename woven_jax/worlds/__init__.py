"""Scenes as NumPyro (init, step) programs."""
