"""Scores tracking, names, masks and counts on labelled footage. docs/quality.md says how to run it."""
