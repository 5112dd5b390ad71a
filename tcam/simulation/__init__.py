"""A simulator of point tracks, with the truth about each."""
