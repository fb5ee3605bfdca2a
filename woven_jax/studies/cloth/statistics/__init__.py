"""Measures of every observer against people."""
