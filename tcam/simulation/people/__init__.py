"""Simulated people. They are drawn as pictures and go through the real codec and tracker, and so have their noise."""
