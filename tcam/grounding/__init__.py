"""Finds what a given sentence refers to, with a model that has seen no labelled video."""
