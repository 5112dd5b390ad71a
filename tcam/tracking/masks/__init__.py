"""Masks: from tracks, from SAM 2, and propagated between frames."""
