"""Scores a model on a labelled split."""
