"""Building blocks."""

import torch.nn.functional as F
from torch import Tensor, nn


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(inplace=True), nn.Linear(hidden, outputs))


def masked_mean(values: Tensor, weights: Tensor) -> Tensor:
    """(..., L, D) and (..., L) to (..., D)."""
    weights = weights.float()  # in half precision, the floor below would be zero
    return (values * weights[..., None]).sum(dim=-2) / weights.sum(dim=-1, keepdim=True).clamp(min=1e-6)


class AttentionBlock(nn.Module):
    """A pre-norm transformer layer. Queries attend to `context`, or to each other without one."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.mix = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(nn.LayerNorm(width), mlp(width, 2 * width, width))

    def forward(self, tokens: Tensor, valid: Tensor | None, context: Tensor | None = None) -> Tensor:
        """`tokens` is (B, L, D), `context` (B, S, D), and `valid` (B, S) says which keys count."""
        normed = self.norm(tokens)
        key, value = self.key_value(normed if context is None else self.norm(context)).chunk(2, dim=-1)
        query, key, value = (
            part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in (self.query(normed), key, value)
        )
        attended = F.scaled_dot_product_attention(query, key, value, None if valid is None else valid[:, None, None])
        tokens = tokens + self.mix(attended.transpose(1, 2).flatten(2))
        return tokens + self.feed_forward(tokens)
