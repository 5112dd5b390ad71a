"""One forward pass from a batch of simulated clips to every loss."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tcam.config.settings import TrainSettings
from tcam.models.motion.layers import masked_mean
from tcam.models.motion.losses import cross_entropy, global_loss, overlap, spatial_loss, total_loss
from tcam.models.motion.mfa import seen_share
from tcam.models.motion.network import MotionModel, cosine
from tcam.models.motion.parallel import sum_over_workers
from tcam.simulation.descriptions import PARAPHRASES, PHRASES

WEIGHTS = {"moving": 2.0, "grouping": 1.0, "grounding": 1.0, "words": 8.0, "wording": 0.5, "span": 0.5}


class SimulatedObjective(nn.Module):
    """The paper's loss, which ranks, plus a cross-entropy for each output that annotation reads as a probability."""

    def __init__(self, model: MotionModel, plan: TrainSettings) -> None:
        super().__init__()
        self.model = model
        self.plan = plan

    def forward(self, batch: dict[str, Tensor], step: int) -> dict[str, Tensor]:
        """Returns the loss, its terms and the scores for B clips, each with N tracks and room for M movers."""
        model = self.model
        tracks = batch["tracks"].float()
        truth = batch["truth"]  # (B, M, phrases)
        owner = batch["mover_of_track"]  # (B, N)
        descriptors = model.mfa(tracks, batch["motion_map"].float())  # (B, N, D)
        texts = model.text(PHRASES)  # (phrases, D)
        valid = seen_share(tracks).sum(dim=-1) > 0
        members = owner[:, None] == torch.arange(truth.shape[1], device=owner.device)[:, None]  # (B, M, N)
        present = batch["timelines"][..., -1] > 0  # (B, M, bins)
        exists = present.any(dim=-1)  # (B, M)
        true = truth == 1
        sure = (truth == 0) | true

        # A part of each mover stands for it, as grouping finds only a part.
        found = members & (batch["track_luck"][:, None] < 0.7)
        pooled = masked_mean(descriptors[:, None], found)
        movers, activity = model.mover(batch["timelines"][exists], pooled[exists])
        matches = model.match(movers, texts)
        movers_by_clip = pooled.new_zeros(pooled.shape).index_put((exists,), F.normalize(movers.float(), dim=-1))
        clips = masked_mean(movers_by_clip, exists)

        # Each mover is asked for twice by one of its phrases: alone with a hint, and with all that the phrase fits.
        asked = (true * batch["phrase_luck"]).argmax(dim=-1)  # (B, M)
        truth_of_asked = truth.gather(2, asked[:, None].expand(-1, asked.shape[1], -1))  # (B, M, M)
        fits = truth_of_asked.transpose(1, 2) @ members.float()  # (B, M, N)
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
        # A phrase that fits every mover would satisfy Eq. 5 for nothing.
        telling = sum_over_workers((~true[exists]).sum(dim=0)) > 0

        terms = {
            "global": global_loss(cosine(clips, texts[telling]), true.any(dim=1)[:, telling]),
            "spatial": spatial_loss(
                relevance[posed], target[posed] == 1, judged[posed], self.plan.alignment, self.plan.sparsity
            ),
            "moving": cross_entropy(moving, owner >= 0, valid),
            "grouping": cross_entropy(same, pair_owners[:, 0] == pair_owners[:, 1], pairs[:, 0] != pairs[:, 1]),
            "grounding": cross_entropy(relevance, target, judged),
            "words": cross_entropy(matches, truth[exists], sure[exists]),
            "wording": _wording_loss(texts, model.text(_paraphrases(step))),
            "span": cross_entropy(activity, batch["active"][exists], present[exists]),
        }
        loss = 0.1 * total_loss(terms["global"], terms["spatial"], self.plan.spatial_weight)
        loss = loss + sum(weight * terms[name] for name, weight in WEIGHTS.items())
        scores = {
            "moving_iou": overlap(moving > 0, owner >= 0, valid),
            "words_iou": overlap(matches > 0, true[exists], sure[exists]),
            "grounding_iou": overlap(relevance > 0, target == 1, judged),
        }
        scores["score"] = torch.stack(list(scores.values())).mean()
        return {"loss": loss} | {name: value.detach() for name, value in (terms | scores).items()}


def _paraphrases(step: int) -> list[str]:
    """Returns one wording of each phrase, which is the same on every worker at this step."""
    rng = np.random.default_rng(step)
    sentences = []
    for phrase in PHRASES:
        article = rng.choice(["", "", "the ", "a "])
        wordings = PARAPHRASES[phrase]
        sentences.append(article + wordings[rng.integers(len(wordings))])
    return sentences


def _wording_loss(texts: Tensor, paraphrases: Tensor) -> Tensor:
    """Draws paraphrases to their phrase, and keeps the phrases apart.

    Without the second term, rare phrases merge into those that they share words with.
    """
    likeness = cosine(texts, texts) - torch.eye(len(texts), device=texts.device)
    distance = (1 - F.cosine_similarity(paraphrases, texts.detach())).mean()
    crowding = (likeness**2).sum(dim=1).mean()
    return distance + 0.3 * crowding
