"""The paper's losses, Eq. 4 to 7."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from tcam.config.settings import Alignment
from tcam.models.motion.parallel import share_of_count

TEMPERATURE = 0.1
MIN_DEVIATION = 0.1
SPARSITY_WEIGHT = 0.01
MARGIN = 0.2
FOCAL_ALPHA, FOCAL_GAMMA = 0.25, 2


def total_loss(global_term: Tensor, spatial_term: Tensor, spatial_weight: float) -> Tensor:
    """Eq. 4."""
    return (1 - spatial_weight) * global_term + spatial_weight * spatial_term


def global_loss(similarity: Tensor, positive: Tensor) -> Tensor:
    """Eq. 5: multi-positive InfoNCE of (B, bank) cosines. A row with no positive is left out."""
    labelled = positive.any(dim=1)
    logits = similarity[labelled].float() / TEMPERATURE
    positives = logits.masked_fill(~positive[labelled], -torch.inf)
    return _mean(logits.logsumexp(dim=1) - positives.logsumexp(dim=1))


def spatial_loss(
    logits: Tensor, inside: Tensor, valid: Tensor, alignment: Alignment = "ranking", sparsity: str = "mean"
) -> Tensor:
    """Eq. 6, for (Q, N) logits of relevance, averaged over the Q texts."""
    relevance = logits.float().sigmoid()
    terms = diversity_loss(relevance, valid) + sparsity_loss(relevance, valid, summed=sparsity == "sum")
    return _mean(terms + ALIGNMENT_LOSSES[alignment](logits.float(), inside & valid, ~inside & valid))


def diversity_loss(relevance: Tensor, valid: Tensor) -> Tensor:
    variance = _row_mean((relevance - _row_mean(relevance, valid)[:, None]) ** 2, valid)
    return (MIN_DEVIATION - (variance + 1e-12).sqrt()).relu()


def sparsity_loss(relevance: Tensor, valid: Tensor, summed: bool) -> Tensor:
    """The paper writes a sum, which over hundreds of tracks swamps the other terms."""
    return SPARSITY_WEIGHT * ((relevance * valid).sum(dim=1) if summed else _row_mean(relevance, valid))


def ranking_loss(logits: Tensor, inside: Tensor, outside: Tensor) -> Tensor:
    """Eq. 7, by sorting: each inside track is charged for all outside tracks within the margin at once."""
    relevance = logits.sigmoid()
    ordered = relevance.masked_fill(~outside, -1 - MARGIN).sort(dim=1).values
    tails = F.pad(ordered.flip(1).cumsum(dim=1).flip(1), (0, 1))
    first = torch.searchsorted(ordered.detach(), (relevance - MARGIN).detach().contiguous())
    charges = tails.gather(1, first) + (relevance.shape[1] - first) * (MARGIN - relevance)
    return _row_mean(charges, inside) / outside.sum(dim=1).clamp(min=1)


def bce_loss(logits: Tensor, inside: Tensor, outside: Tensor) -> Tensor:
    return _row_mean(_surprise(logits, inside), inside | outside)


def weighted_bce_loss(logits: Tensor, inside: Tensor, outside: Tensor) -> Tensor:
    """The tracks inside count as much as those outside, however few they are."""
    surprise = _surprise(logits, inside)
    return (_row_mean(surprise, inside) + _row_mean(surprise, outside)) / 2


def focal_loss(logits: Tensor, inside: Tensor, outside: Tensor) -> Tensor:
    surprise = _surprise(logits, inside)
    weights = torch.where(inside, FOCAL_ALPHA, 1 - FOCAL_ALPHA) * (1 - (-surprise).exp()) ** FOCAL_GAMMA
    return _row_mean(weights * surprise, inside | outside)


# Table 6. Each takes (Q, N) logits and masks, and gives (Q,).
ALIGNMENT_LOSSES: dict[str, Callable[[Tensor, Tensor, Tensor], Tensor]] = {
    "ranking": ranking_loss,
    "bce": bce_loss,
    "weighted_bce": weighted_bce_loss,
    "focal": focal_loss,
}


def cross_entropy(logits: Tensor, target: Tensor, counted: Tensor) -> Tensor:
    """For the outputs that are read as probabilities."""
    losses = F.binary_cross_entropy_with_logits(logits.float(), target.float().clamp(0, 1), reduction="none")
    return (losses * counted).sum() / share_of_count(counted.sum())


def overlap(predicted: Tensor, target: Tensor, counted: Tensor) -> Tensor:
    return (predicted & target & counted).sum() / ((predicted | target) & counted).sum().clamp(min=1)


def _surprise(logits: Tensor, inside: Tensor) -> Tensor:
    return F.softplus(torch.where(inside, -logits, logits))


def _row_mean(values: Tensor, chosen: Tensor) -> Tensor:
    return (values * chosen).sum(dim=1) / chosen.sum(dim=1).clamp(min=1)


def _mean(values: Tensor) -> Tensor:
    return values.sum() / share_of_count(values.new_tensor(len(values)))
