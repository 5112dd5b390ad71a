"""Reshapes tokens for multi-head attention."""

from torch import Tensor


def split_heads(tokens: Tensor, heads: int) -> Tensor:
    """Reshapes (B, L, D) to (B, heads, L, D / heads)."""
    return tokens.unflatten(-1, (heads, -1)).transpose(1, 2)


def merge_heads(tokens: Tensor) -> Tensor:
    """Reshapes (B, heads, L, D / heads) to (B, L, D)."""
    return tokens.transpose(1, 2).flatten(2)
