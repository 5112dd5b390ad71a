"""Writes findings in the formats of other tools, draws them on videos, and builds the report."""
