"""Counts the objects that cross lines and visit zones."""
