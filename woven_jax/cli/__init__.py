"""Turns a Hydra config into one call."""
