"""Finds the videos of an archive."""
