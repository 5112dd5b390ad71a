"""Motion Field Attention, and the networks that are built on it."""
