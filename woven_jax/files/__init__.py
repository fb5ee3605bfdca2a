"""Recordings, scene files, results and reports."""
