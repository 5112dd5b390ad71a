"""Finds what a sentence refers to in one video: among its stored objects, or by a trained model's cross-attention."""
