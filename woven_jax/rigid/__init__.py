"""Rigid scenes as MuJoCo models, and one step for both of MuJoCo's engines."""
