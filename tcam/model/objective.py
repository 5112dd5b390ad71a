"""One forward pass from a batch of examples to every loss."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tcam.model.layers import masked_mean
from tcam.model.losses import global_loss, spatial_loss, total_loss
from tcam.model.mfa import seen_share
from tcam.model.network import MotionModel, cosine

WEIGHTS = {"moving": 2.0, "grouping": 1.0, "grounding": 1.0, "words": 8.0, "wording": 0.5, "span": 0.5}


class Objective(nn.Module):
    """The paper's loss, which ranks, plus a cross-entropy for each output that annotation reads as a probability."""

    def __init__(self, model: MotionModel, spatial_weight: float) -> None:
        super().__init__()
        self.model = model
        self.spatial_weight = spatial_weight

    def forward(self, batch: dict[str, Tensor], bank: Sequence[str], paraphrases: Sequence[str]) -> dict[str, Tensor]:
        """`bank` and `paraphrases` each word the columns of the batch's `truth`. "loss" is the one to minimise."""
        model, tracks, truth, owner = self.model, batch["tracks"].float(), batch["truth"], batch["mover_of_track"]
        descriptors = model.mfa(tracks, batch["motion_map"].float())  # (B, N, D)
        texts = model.text(bank)  # (phrases, D)
        valid = seen_share(tracks).sum(dim=-1) > 0
        members = owner[:, None] == torch.arange(truth.shape[1], device=owner.device)[:, None]  # (B, M, N)
        present = batch["timelines"][..., -1] > 0  # (B, M, bins)
        exists, true, sure = present.any(dim=-1), truth == 1, (truth == 0) | (truth == 1)

        # A part of each mover stands for it, as grouping finds only a part.
        found = members & (torch.rand(members.shape, device=owner.device) < 0.7)
        pooled = masked_mean(descriptors[:, None], found)
        movers, activity = model.mover(batch["timelines"][exists], pooled[exists])
        matches = model.match(movers, texts)
        clips = masked_mean(pooled.new_zeros(pooled.shape).index_put((exists,), F.normalize(movers, dim=-1)), exists)

        # Each mover is asked for twice by one of its phrases: alone with a hint, and with all that the phrase fits.
        asked = (true * torch.rand_like(truth)).argmax(dim=-1)  # (B, M)
        fits = truth.gather(2, asked[:, None].expand(-1, asked.shape[1], -1)).transpose(1, 2) @ members.float()
        fits = torch.where(owner[:, None] >= truth.shape[1], 0.5, fits)  # movers past the example's room for truths
        hints = torch.cat([pooled, torch.zeros_like(pooled)], dim=1)
        relevance = model.cross_attention(texts[asked].repeat(1, 2, 1), hints, descriptors, valid, descriptors)
        target = torch.cat([members.float(), fits], dim=1)
        posed = torch.cat([found.any(dim=-1), exists], dim=1)
        judged = posed[..., None] & valid[:, None] & ((target == 0) | (target == 1))

        first_of_clip = torch.arange(len(owner), device=owner.device)[:, None, None] * owner.shape[1]
        pairs = (batch["pairs"] + first_of_clip).flatten(0, 1)
        same = model.same_mover(descriptors.flatten(0, 1), tracks.flatten(0, 1), pairs)
        pair_owners = owner.flatten()[pairs]
        moving = model.moving(descriptors)[..., 0]
        telling = ~true[exists].all(dim=0)  # a phrase that fits every mover would satisfy Eq. 5 for nothing

        terms = {
            "global": global_loss(cosine(clips, texts[telling]), true.any(dim=1)[:, telling]),
            "spatial": spatial_loss(relevance[posed].sigmoid(), target[posed] == 1, judged[posed]),
            "moving": _cross_entropy(moving, owner >= 0, valid),
            "grouping": _cross_entropy(same, pair_owners[:, 0] == pair_owners[:, 1], pairs[:, 0] != pairs[:, 1]),
            "grounding": _cross_entropy(relevance, target, judged),
            "words": _cross_entropy(matches, truth[exists], sure[exists]),
            "wording": _wording_loss(texts, model.text(paraphrases)),
            "span": _cross_entropy(activity, batch["active"][exists], present[exists]),
        }
        loss = 0.1 * total_loss(terms["global"], terms["spatial"], self.spatial_weight)
        loss = loss + sum(weight * terms[name] for name, weight in WEIGHTS.items())
        scores = {
            "moving_iou": _overlap(moving > 0, owner >= 0, valid),
            "words_iou": _overlap(matches > 0, true[exists], sure[exists]),
            "grounding_iou": _overlap(relevance > 0, target == 1, judged),
        }
        return {"loss": loss} | {name: value.detach() for name, value in (terms | scores).items()}


def _wording_loss(texts: Tensor, paraphrases: Tensor) -> Tensor:
    """Paraphrases go to their phrase. Phrases keep apart, or the rare ones merge into those they share words with."""
    likeness = cosine(texts, texts) - torch.eye(len(texts), device=texts.device)
    return (1 - F.cosine_similarity(paraphrases, texts.detach())).mean() + 0.3 * (likeness**2).sum(dim=1).mean()


def _cross_entropy(logits: Tensor, target: Tensor, counted: Tensor) -> Tensor:
    losses = F.binary_cross_entropy_with_logits(logits, target.to(logits.dtype).clamp(0, 1), reduction="none")
    return (losses * counted).sum() / counted.sum().clamp(min=1)


def _overlap(predicted: Tensor, target: Tensor, counted: Tensor) -> Tensor:
    return (predicted & target & counted).sum() / ((predicted | target) & counted).sum().clamp(min=1)
