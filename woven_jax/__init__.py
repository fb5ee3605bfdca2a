"""Perception as inference through a physics simulator."""
