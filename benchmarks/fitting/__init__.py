"""Fits the two logistic regressions of the tracker. docs/quality.md says how to run it."""
