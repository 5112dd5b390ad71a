"""Quicker stand-ins for parts of a loaded CoTracker3 model. They use its weights, and compute the same."""

from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tcam.devices import Batching, speed_up_linears
from tcam.models.attention import merge_heads, split_heads

FRAMES_AT_ONCE = {"cpu": 1, "cuda": 32}  # on a CPU, one frame's maps stay near the cache


def speed_up(model: Any, device: str, dtype: torch.dtype) -> None:
    """Swaps the stand-ins into a model, which then has to run under autocast to `dtype`."""
    model.fnet = _FrameEncoder(model.fnet, device)
    model.get_correlation_feat = _Neighbourhoods(model.corr_radius, dtype)
    speed_up_linears(model, device, dtype)
    for module in model.updateformer.modules():
        if hasattr(module, "to_kv"):
            module.forward = partial(_fused_attention, module)


def forget_clip(model: Any) -> None:
    """Frees the features that the stand-ins have kept of the last clip."""
    model.fnet.last = None
    model.get_correlation_feat.tables.clear()


class _FrameEncoder(nn.Module):
    """Encodes frames in batches. It keeps the features, since backward tracking asks for the frames reversed."""

    def __init__(self, network: nn.Module, device: str) -> None:
        super().__init__()
        self.network = network
        self._batching = Batching(FRAMES_AT_ONCE[device])
        self.last: tuple[Tensor, Tensor] | None = None

    def forward(self, frames: Tensor) -> Tensor:
        if self.last and torch.equal(self.last[0].flip(0), frames):
            _, features = self.last
            return features.flip(0)
        features = torch.cat(list(self._batching.map(self.network, frames)))
        self.last = (frames, features)
        return features.clone()


class _Neighbourhoods:
    """The features on a small grid around each point. A weighted sum of four rows of a table is a bilinear sample."""

    def __init__(self, radius: int, dtype: torch.dtype) -> None:
        self._radius = radius
        self._dtype = dtype
        self.tables: dict[torch.Size, tuple[Tensor, Tensor]] = {}  # for each level: the maps, and a row for each cell

    def __call__(self, maps: Tensor, xy: Tensor) -> Tensor:
        """Samples maps (1, T, C, H, W) around points (T, N, 2), and returns (1, T, N, across, down, C)."""
        _, frames, channels, height, width = maps.shape
        table = self._table_of(maps)
        # Point by point, which is the order that the correlation reads them in.
        xy = xy.transpose(0, 1)
        corner = xy.floor()
        offsets = torch.arange(-self._radius, self._radius + 1, device=xy.device)
        cells = corner.long()[..., None, None] + offsets[:, None] + torch.arange(2, device=xy.device)
        x = cells[:, :, 0].clamp(0, width - 1)
        y = cells[:, :, 1].clamp(0, height - 1)
        y = y + height * torch.arange(frames, device=xy.device)[:, None, None]  # the frames are stacked in the table
        rows = x[:, :, :, None, :, None] + width * y[:, :, None, :, None, :]  # (N, T, across, down, 2, 2)
        fraction = xy - corner
        along_x, along_y = torch.stack([1 - fraction, fraction], dim=-1).unbind(dim=2)
        weights = (along_x[..., :, None] * along_y[..., None, :]).to(self._dtype)
        weights = weights[:, :, None, None].expand_as(rows)
        sums = F.embedding_bag(rows.reshape(-1, 4), table, mode="sum", per_sample_weights=weights.reshape(-1, 4))
        return sums.view(*rows.shape[:4], channels).transpose(0, 1)[None]

    def _table_of(self, maps: Tensor) -> Tensor:
        """Returns the maps as (T * H * W, C). The table is kept until other maps of this shape come."""
        if maps.shape in self.tables:
            kept_maps, table = self.tables[maps.shape]
            if kept_maps is maps:
                return table
        channels = maps.shape[2]
        table = maps[0].permute(0, 2, 3, 1).to(self._dtype).reshape(-1, channels).contiguous()
        self.tables[maps.shape] = (maps, table)
        return table


def _fused_attention(layer: Any, tokens: Tensor, context: Tensor | None = None, attn_bias: None = None) -> Tensor:
    query = split_heads(layer.to_q(tokens), layer.heads)
    key, value = layer.to_kv(tokens if context is None else context).chunk(2, dim=-1)
    key = split_heads(key, layer.heads)
    value = split_heads(value, layer.heads)
    attended = F.scaled_dot_product_attention(query, key, value, attn_bias, scale=layer.scale)
    return layer.to_out(merge_heads(attended))
