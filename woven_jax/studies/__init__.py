"""Trials put to observers, and compared with people."""
