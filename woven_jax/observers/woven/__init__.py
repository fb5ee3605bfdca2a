"""Woven (Bi et al. 2025)."""
