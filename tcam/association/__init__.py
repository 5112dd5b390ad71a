"""Joins the tracklets of a video into entities."""
