"""Depth images and point clouds."""
