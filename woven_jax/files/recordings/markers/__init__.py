"""Tracked markers."""
