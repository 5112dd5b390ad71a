"""Finds the object that a whole sentence refers to."""
