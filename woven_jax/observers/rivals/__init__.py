"""Observers without physics."""
