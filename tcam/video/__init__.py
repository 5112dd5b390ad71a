"""Probing, decoders, shots and clips."""
