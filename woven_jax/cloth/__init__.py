"""Position-based cloth, in SI units."""
