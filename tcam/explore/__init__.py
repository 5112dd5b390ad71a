"""Asking questions of an index, or of one video, without Ray."""
