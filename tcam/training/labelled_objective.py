"""One forward pass from a batch of labelled clips to the paper's loss."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from tcam.config.settings import TrainSettings
from tcam.models.motion.losses import cross_entropy, global_loss, overlap, spatial_loss, total_loss
from tcam.paper.network import AlignedModel
from tcam.paper.outputs import relevant_above
from tcam.training.preparation import UNKNOWN

# The span loss reaches no weight outside its own head, so this matters only to the clipping of the gradient.
SPAN_WEIGHT = 0.1


class LabelledObjective(nn.Module):
    embeddings: Tensor

    def __init__(self, model: AlignedModel, plan: TrainSettings, bank: Sequence[str], embeddings: Tensor) -> None:
        super().__init__()
        self.model = model
        self.plan = plan
        self.bank = bank
        self.register_buffer("embeddings", embeddings, persistent=False)

    def forward(self, batch: dict[str, Tensor], step: int) -> dict[str, Tensor]:
        asked = batch["asked"]
        clips = self.model.describe(batch)
        embeddings = self.embeddings[asked]
        texts = [self.bank[row] for row in asked.flatten().tolist()]
        queries = self.model.queries(texts, embeddings.flatten(0, 1))
        logits = self.model.relevance(clips, queries.unflatten(0, asked.shape), embeddings)
        with torch.autocast(asked.device.type, enabled=False):  # sentences differ by less than half precision shows
            similarity = clips.embedding.float() @ self.embeddings.T  # Eq. 3, against the whole bank

        true = self._bank_mask(batch["true"])
        positives = true if self.plan.multi_positive else self._bank_mask(batch["true"][:, :1])
        global_term = global_loss(similarity, positives)

        inside = batch["target"] == 1
        judged = batch["target"] != UNKNOWN
        has_object = inside.any(dim=-1)  # whether any track lies on what the sentence refers to
        spatial_term = spatial_loss(
            logits[has_object], inside[has_object], judged[has_object], self.plan.alignment, self.plan.sparsity
        )
        shown_logits = self.model.shown(clips, logits, embeddings)
        span_term = cross_entropy(shown_logits, batch["shown"], batch["shown"] != UNKNOWN)
        loss = total_loss(global_term, spatial_term, self.plan.spatial_weight) + SPAN_WEIGHT * span_term

        grounding_iou = overlap(_chosen(logits, clips.valid), inside, judged & has_object[..., None])
        reciprocal_rank = _reciprocal_rank(similarity, true)
        figures = {
            "global": global_term,
            "spatial": spatial_term,
            "span": span_term,
            "grounding_iou": grounding_iou,
            "reciprocal_rank": reciprocal_rank,
            "score": (grounding_iou + reciprocal_rank) / 2,
        }
        return {"loss": loss} | {name: value.detach() for name, value in figures.items()}

    def _bank_mask(self, rows: Tensor) -> Tensor:
        """Returns a (B, bank) mask that is true at each clip's listed rows of the bank."""
        # The padding, UNKNOWN, lands in an extra first column, which is then dropped.
        marks = torch.zeros(len(rows), len(self.bank) + 1, dtype=torch.bool, device=rows.device)
        return marks.scatter(1, rows - UNKNOWN, True)[:, 1:]


def _chosen(logits: Tensor, valid: Tensor) -> Tensor:
    """Returns which tracks each sentence selects, by the same threshold as in annotation."""
    relevance = (logits.detach().sigmoid() * valid[:, None]).cpu().numpy()
    return torch.from_numpy(relevance > relevant_above(relevance)).to(logits.device)


def _reciprocal_rank(similarity: Tensor, true: Tensor) -> Tensor:
    """Returns the mean of 1 / rank of each clip's best true sentence, over the clips that have one."""
    best = similarity.masked_fill(~true, -torch.inf).amax(dim=1, keepdim=True)
    ranks = 1 + ((similarity >= best) & ~true).sum(dim=1)
    return (true.any(dim=1) / ranks).sum() / true.any(dim=1).sum().clamp(min=1)
