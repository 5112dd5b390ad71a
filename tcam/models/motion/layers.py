"""The layers that the motion networks share."""

import torch.nn.functional as F
from torch import Tensor, nn

from tcam.models.attention import merge_heads, split_heads


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(inplace=True), nn.Linear(hidden, outputs))


def masked_mean(values: Tensor, weights: Tensor) -> Tensor:
    """Returns the mean (..., D) of values (..., L, D), weighted by (..., L)."""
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
        normed_context = normed if context is None else self.norm(context)
        key, value = self.key_value(normed_context).chunk(2, dim=-1)
        query = split_heads(self.query(normed), self.heads)
        key = split_heads(key, self.heads)
        value = split_heads(value, self.heads)
        mask = None if valid is None else valid[:, None, None]
        attended = F.scaled_dot_product_attention(query, key, value, mask)
        tokens = tokens + self.mix(merge_heads(attended))
        return tokens + self.feed_forward(tokens)
