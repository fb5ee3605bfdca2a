"""The cloth matching study of Bi et al. (2025)."""
