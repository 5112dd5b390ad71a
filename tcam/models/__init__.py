"""Motion Field Attention, cross-attention, losses and model files."""
