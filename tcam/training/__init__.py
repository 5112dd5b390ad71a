"""What a model learns from, and the loop in which it learns."""
