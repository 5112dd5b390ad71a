"""The heads that read the track descriptors: grounding, grouping, the motion of a mover, and time spans."""

import torch
from torch import Tensor, nn

from tcam.models.motion.inputs import TIMELINE_BINS, TIMELINE_CHANNELS, TRACK_CHANNELS, VELOCITY
from tcam.models.motion.layers import AttentionBlock, masked_mean, mlp
from tcam.models.motion.mfa import seen_share


class CrossAttention(nn.Module):
    """Eq. 2: how relevant each track is to each text."""

    def __init__(self, width: int, heads: int, hinted: bool = True) -> None:
        super().__init__()
        self.heads = heads
        if hinted:
            self.hint = nn.Linear(width, width, bias=False)
        self.look = AttentionBlock(width, heads)
        self.query = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width))
        self.key = mlp(width, width, width)
        self.combine = mlp(heads, 4 * heads, 1)

    def forward(
        self, texts: Tensor, hints: Tensor | None, anchors: Tensor, valid: Tensor | None, descriptors: Tensor
    ) -> Tensor:
        """Returns logits (B, Q, N) for the N descriptors, after each text has attended to the clip's anchors.

        A hint, a mover's mean descriptor, says which of several movers that fit is meant. Zero means all of them.
        """
        if hints is not None:
            texts = texts + self.hint(hints)
        queries = self.query(self.look(texts, valid, context=anchors))
        keys = self.key(descriptors)
        queries = queries.unflatten(-1, (self.heads, -1))
        keys = keys.unflatten(-1, (self.heads, -1))
        scores = torch.einsum("bqhd,bnhd->bqnh", queries, keys) / keys.shape[-1] ** 0.5
        return self.combine(scores)[..., 0] + scores.mean(dim=-1)


class SameMover(nn.Module):
    """Predicts whether two tracks that are seen together lie on one mover."""

    WIDTH = 16

    def __init__(self, width: int) -> None:
        super().__init__()
        self.embed = nn.Linear(width, self.WIDTH)
        self.judge = nn.Sequential(mlp(2 * self.WIDTH + 8, 64, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, descriptors: Tensor, tracks: Tensor, pairs: Tensor) -> Tensor:
        """Returns logits (P,) for pairs (P, 2) of tracks (N, K, C) with descriptors (N, width)."""
        first, second = pairs.unbind(dim=1)
        embedded = self.embed(descriptors)
        share = seen_share(tracks)
        geometry = tracks[..., : VELOCITY.start + 2]  # the position, and the velocity in the scene
        together = share[first] * share[second]
        offset = geometry[first] - geometry[second]
        mean = masked_mean(offset, together)
        distance = masked_mean(offset.abs(), together)[:, :2]
        velocity_gap = mean[:, VELOCITY.start :].abs()
        varying = masked_mean((offset - mean[:, None]).abs(), together)
        contrast = [
            (distance + 0.02).log() / 2,
            2 * velocity_gap,
            (varying[:, :2].sum(dim=1, keepdim=True) + 0.003).log() / 3,
            2 * varying[:, VELOCITY.start :],
            together.mean(dim=1, keepdim=True),
        ]
        difference = (embedded[first] - embedded[second]).abs()
        midpoint = (embedded[first] + embedded[second]) / 2
        return self.judge(torch.cat([*contrast, difference, midpoint], dim=1))[:, 0]


class MoverEncoder(nn.Module):
    """Embeds the motion of a group of tracks in the space of the texts, and says when it is in motion."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.local = nn.Sequential(_over_time(TIMELINE_CHANNELS, 64), _over_time(64, 64))
        self.broad = nn.Sequential(_over_time(64, 64, stride=2), _over_time(64, 64, stride=2))
        self.context = nn.Linear(width, 16)
        self.projection = mlp(64 * (TIMELINE_BINS // 4 + 3) + 16, 2 * width, width)
        self.activity = nn.Sequential(_over_time(2 * 64, 32), nn.Conv1d(32, 1, 1))

    def forward(self, timelines: Tensor, pooled: Tensor) -> tuple[Tensor, Tensor]:
        """Takes timelines (M, bins, C) and pooled descriptors (M, width).

        It returns embeddings (M, width), and logits (M, bins) that each mover is in motion.
        """
        local = self.local(2 * timelines.transpose(1, 2))
        broad = self.broad(local)
        # The mean tells the course, the maximum a brief event, and the sequence what came first.
        mean = masked_mean(local.transpose(1, 2), timelines[..., -1])
        summary = [mean, local.amax(dim=2), broad.amax(dim=2), broad.flatten(1), 0.1 * self.context(pooled)]
        activity = self.activity(torch.cat([local, mean[..., None].expand_as(local)], dim=1))
        return self.projection(torch.cat(summary, dim=1)), activity[:, 0]


class SpanHead(nn.Module):
    """Predicts when in a clip a sentence holds. It reads the relevance, and sends no gradient back through it."""

    WIDTH = 16

    def __init__(self, width: int, embedding_width: int) -> None:
        super().__init__()
        self.text = nn.Linear(embedding_width, self.WIDTH)
        self.frame = nn.Linear(embedding_width, self.WIDTH)
        self.descriptor = nn.Linear(width, self.WIDTH)
        self.layers = nn.Sequential(_over_time(TRACK_CHANNELS + 3 + 3 * self.WIDTH, 48), _over_time(48, 48))
        self.verdict = nn.Conv1d(48, 1, 1)
        nn.init.zeros_(self.verdict.weight)

    def forward(self, relevance: Tensor, tracks: Tensor, descriptors: Tensor, frames: Tensor, texts: Tensor) -> Tensor:
        """Returns logits (B, Q, K) that each text holds in each bin of time.

        It takes relevance (B, Q, N), tracks (B, N, K, C), descriptors (B, N, width), frames (B, K, E) and texts
        (B, Q, E).
        """
        seen = seen_share(tracks)
        relevance = relevance.detach() * seen.any(dim=-1)[:, None]
        # The power leaves nearly all weight with the most relevant tracks.
        weights = (relevance / relevance.amax(dim=-1, keepdim=True).clamp(min=1e-6)) ** 4
        weights = weights / weights.sum(dim=-1, keepdim=True).clamp(min=1e-6)
        presence = (weights @ seen).float()
        path = torch.einsum("bqn,bnkc->bqkc", weights, tracks * seen[..., None]) / presence[..., None].clamp(min=1e-4)
        peak = (relevance[..., None] * (seen > 0)[:, None]).amax(dim=2)
        text = self.text(texts)[:, :, None].expand(-1, -1, seen.shape[-1], -1)
        columns = [
            path,
            torch.stack([presence, peak, (texts @ frames.mT).float()], dim=-1),
            text,
            text * self.frame(frames)[:, None],
            text * self.descriptor(weights @ descriptors.detach())[:, :, None],
        ]
        features = torch.cat(columns, dim=-1).flatten(0, 1).mT  # (B * Q, channels, K)
        logits = self.verdict(self.layers(features))[:, 0]
        return logits.unflatten(0, texts.shape[:2]) + 1  # until it has learnt otherwise, the sentence holds


def _over_time(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    kernel_size = 5 if stride > 1 else 3
    convolution = nn.Conv1d(inputs, outputs, kernel_size, stride, padding=kernel_size // 2)
    nn.init.kaiming_normal_(convolution.weight, nonlinearity="relu")
    return nn.Sequential(convolution, nn.ReLU(inplace=True))
