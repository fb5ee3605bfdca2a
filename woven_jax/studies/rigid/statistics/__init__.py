"""Measures of every observer against people and the truth."""
