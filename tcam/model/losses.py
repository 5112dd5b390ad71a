"""The paper's losses, Eq. 4 to 7."""

import torch
from torch import Tensor

TEMPERATURE = 0.1
MIN_DEVIATION = 0.1
SPARSITY_WEIGHT = 0.01
MARGIN = 0.2


def total_loss(global_term: Tensor, spatial_term: Tensor, spatial_weight: float) -> Tensor:
    """Eq. 4."""
    return (1 - spatial_weight) * global_term + spatial_weight * spatial_term


def global_loss(similarity: Tensor, positive: Tensor) -> Tensor:
    """Eq. 5: multi-positive InfoNCE of (B, bank) cosines. A row with no positive is left out."""
    labelled = positive.any(dim=1)
    logits = similarity[labelled] / TEMPERATURE
    positives = logits.masked_fill(~positive[labelled], -torch.inf)
    return _mean(logits.logsumexp(dim=1) - positives.logsumexp(dim=1))


def spatial_loss(relevance: Tensor, inside: Tensor, valid: Tensor) -> Tensor:
    """Eq. 6, for (Q, N) relevances in 0..1, averaged over the Q texts."""
    terms = diversity_loss(relevance, valid) + sparsity_loss(relevance, valid)
    return _mean(terms + alignment_loss(relevance, inside & valid, ~inside & valid))


def diversity_loss(relevance: Tensor, valid: Tensor) -> Tensor:
    variance = _row_mean((relevance - _row_mean(relevance, valid)[:, None]) ** 2, valid)
    return (MIN_DEVIATION - (variance + 1e-12).sqrt()).relu()


def sparsity_loss(relevance: Tensor, valid: Tensor) -> Tensor:
    """The mean where the paper writes a sum, which over hundreds of tracks would swamp the other terms."""
    return SPARSITY_WEIGHT * _row_mean(relevance.abs(), valid)


def alignment_loss(relevance: Tensor, inside: Tensor, outside: Tensor) -> Tensor:
    """Eq. 7, by sorting: each inside track is charged for all outside tracks within the margin at once."""
    ordered = relevance.masked_fill(~outside, -1 - MARGIN).sort(dim=1).values
    tails = torch.nn.functional.pad(ordered.flip(1).cumsum(dim=1).flip(1), (0, 1))
    first = torch.searchsorted(ordered.detach(), (relevance - MARGIN).detach().contiguous())
    charges = tails.gather(1, first) + (relevance.shape[1] - first) * (MARGIN - relevance)
    return _row_mean(charges, inside) / outside.sum(dim=1).clamp(min=1)


def _row_mean(values: Tensor, chosen: Tensor) -> Tensor:
    return (values * chosen).sum(dim=1) / chosen.sum(dim=1).clamp(min=1)


def _mean(values: Tensor) -> Tensor:
    return values.sum() / max(len(values), 1)
