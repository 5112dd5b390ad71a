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
FOCAL_ALPHA = 0.25
FOCAL_GAMMA = 2


def total_loss(global_term: Tensor, spatial_term: Tensor, spatial_weight: float) -> Tensor:
    """Eq. 4: the weighted sum of the global and the spatial loss."""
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
    regularisers = diversity_loss(relevance, valid) + sparsity_loss(relevance, valid, summed=sparsity == "sum")
    alignment_term = ALIGNMENT_LOSSES[alignment](logits.float(), inside & valid, ~inside & valid)
    return _mean(regularisers + alignment_term)


def diversity_loss(relevance: Tensor, valid: Tensor) -> Tensor:
    mean = _row_mean(relevance, valid)
    variance = _row_mean((relevance - mean[:, None]) ** 2, valid)
    return (MIN_DEVIATION - (variance + 1e-12).sqrt()).relu()


def sparsity_loss(relevance: Tensor, valid: Tensor, summed: bool) -> Tensor:
    """The paper writes a sum, which over hundreds of tracks swamps the other terms."""
    if summed:
        return SPARSITY_WEIGHT * (relevance * valid).sum(dim=1)
    return SPARSITY_WEIGHT * _row_mean(relevance, valid)


def ranking_loss(logits: Tensor, inside: Tensor, outside: Tensor) -> Tensor:
    """Eq. 7, by sorting: each inside track is charged for all outside tracks within the margin at once."""
    relevance = logits.sigmoid()
    # The tracks that are not outside sort to the front, beyond the reach of any margin.
    ordered = relevance.masked_fill(~outside, -1 - MARGIN).sort(dim=1).values
    tail_sums = F.pad(ordered.flip(1).cumsum(dim=1).flip(1), (0, 1))
    # From `first` on, the outside tracks violate the margin.
    first = torch.searchsorted(ordered.detach(), (relevance - MARGIN).detach().contiguous())
    charges = tail_sums.gather(1, first) + (relevance.shape[1] - first) * (MARGIN - relevance)
    return _row_mean(charges, inside) / outside.sum(dim=1).clamp(min=1)


def bce_loss(logits: Tensor, inside: Tensor, outside: Tensor) -> Tensor:
    return _row_mean(_log_loss(logits, inside), inside | outside)


def weighted_bce_loss(logits: Tensor, inside: Tensor, outside: Tensor) -> Tensor:
    """The tracks inside count as much as those outside, however few they are."""
    log_loss = _log_loss(logits, inside)
    return (_row_mean(log_loss, inside) + _row_mean(log_loss, outside)) / 2


def focal_loss(logits: Tensor, inside: Tensor, outside: Tensor) -> Tensor:
    log_loss = _log_loss(logits, inside)
    alpha = torch.where(inside, FOCAL_ALPHA, 1 - FOCAL_ALPHA)
    weights = alpha * (1 - (-log_loss).exp()) ** FOCAL_GAMMA
    return _row_mean(weights * log_loss, inside | outside)


# Table 6. Each takes (Q, N) logits and masks, and gives (Q,).
ALIGNMENT_LOSSES: dict[str, Callable[[Tensor, Tensor, Tensor], Tensor]] = {
    "ranking": ranking_loss,
    "bce": bce_loss,
    "weighted_bce": weighted_bce_loss,
    "focal": focal_loss,
}


def cross_entropy(logits: Tensor, target: Tensor, counted: Tensor) -> Tensor:
    """Returns the mean binary cross-entropy of the counted outputs, for those that are read as probabilities."""
    losses = F.binary_cross_entropy_with_logits(logits.float(), target.float().clamp(0, 1), reduction="none")
    return (losses * counted).sum() / share_of_count(counted.sum())


def overlap(predicted: Tensor, target: Tensor, counted: Tensor) -> Tensor:
    """Returns the intersection over union of two masks, among the counted elements."""
    intersection = (predicted & target & counted).sum()
    union = ((predicted | target) & counted).sum()
    return intersection / union.clamp(min=1)


def _log_loss(logits: Tensor, inside: Tensor) -> Tensor:
    return F.softplus(torch.where(inside, -logits, logits))


def _row_mean(values: Tensor, chosen: Tensor) -> Tensor:
    return (values * chosen).sum(dim=1) / chosen.sum(dim=1).clamp(min=1)


def _mean(values: Tensor) -> Tensor:
    return values.sum() / share_of_count(values.new_tensor(len(values)))
