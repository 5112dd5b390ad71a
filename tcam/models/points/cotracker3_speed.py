"""Quicker stand-ins for parts of a loaded CoTracker3 model. They use its weights, and compute the same."""

from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tcam.devices import Batching, speed_up_linears

FRAMES_AT_ONCE = {"cpu": 1, "cuda": 32}  # on a CPU, one frame's maps stay near the cache


def speed_up(model: Any, device: str, dtype: torch.dtype) -> None:
    """It then has to run under autocast to `dtype`."""
    model.fnet = _FrameEncoder(model.fnet, device)
    model.get_correlation_feat = _Neighbourhoods(model.corr_radius, dtype)
    speed_up_linears(model, device, dtype)
    for module in model.updateformer.modules():
        if hasattr(module, "to_kv"):
            module.forward = partial(_fused_attention, module)


def forget_clip(model: Any) -> None:
    """Frees its features."""
    model.fnet.last = None
    model.get_correlation_feat.tables.clear()


class _FrameEncoder(nn.Module):
    """The backward pass asks for the same frames in reverse, and gets the features that they already have."""

    def __init__(self, network: nn.Module, device: str) -> None:
        super().__init__()
        self.network, self._batching = network, Batching(FRAMES_AT_ONCE[device])
        self.last: tuple[Tensor, Tensor] | None = None

    def forward(self, frames: Tensor) -> Tensor:
        if self.last and torch.equal(self.last[0].flip(0), frames):
            return self.last[1].flip(0)
        self.last = frames, torch.cat(list(self._batching.map(self.network, frames)))
        return self.last[1].clone()


class _Neighbourhoods:
    """The features on a small grid around each point. A weighted sum of four rows of a table is a bilinear sample."""

    def __init__(self, radius: int, dtype: torch.dtype) -> None:
        self._radius, self._dtype = radius, dtype
        self.tables: dict[torch.Size, tuple[Tensor, Tensor]] = {}  # for each level: the maps, and a row for each cell

    def __call__(self, maps: Tensor, xy: Tensor) -> Tensor:
        """(1, T, C, H, W) and (T, N, 2) to (1, T, N, across, down, C)."""
        _, frames, channels, height, width = maps.shape
        if self.tables.get(maps.shape, [None])[0] is not maps:
            self.tables[maps.shape] = (
                maps,
                maps[0].permute(0, 2, 3, 1).to(self._dtype).reshape(-1, channels).contiguous(),
            )
        # Point by point, which is the order that the correlation reads them in.
        xy = xy.transpose(0, 1)
        corner, offsets = xy.floor(), torch.arange(-self._radius, self._radius + 1, device=xy.device)
        cells = corner.long()[..., None, None] + offsets[:, None] + torch.arange(2, device=xy.device)
        x, y = cells[:, :, 0].clamp(0, width - 1), cells[:, :, 1].clamp(0, height - 1)
        y = y + height * torch.arange(frames, device=xy.device)[:, None, None]
        rows = x[:, :, :, None, :, None] + width * y[:, :, None, :, None, :]  # (N, T, across, down, 2, 2)
        along_x, along_y = torch.stack([1 - (xy - corner), xy - corner], dim=-1).unbind(dim=2)
        weights = (along_x[..., :, None] * along_y[..., None, :]).to(self._dtype)[:, :, None, None].expand_as(rows)
        table = self.tables[maps.shape][1]
        sums = F.embedding_bag(rows.reshape(-1, 4), table, mode="sum", per_sample_weights=weights.reshape(-1, 4))
        return sums.view(*rows.shape[:4], channels).transpose(0, 1)[None]


def _fused_attention(layer: Any, tokens: Tensor, context: Tensor | None = None, attn_bias: None = None) -> Tensor:
    parts = layer.to_q(tokens), *layer.to_kv(tokens if context is None else context).chunk(2, dim=-1)
    query, key, value = (part.unflatten(-1, (layer.heads, -1)).transpose(1, 2) for part in parts)
    attended = F.scaled_dot_product_attention(query, key, value, attn_bias, scale=layer.scale)
    return layer.to_out(attended.transpose(1, 2).flatten(2))
