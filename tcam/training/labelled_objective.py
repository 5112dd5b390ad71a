"""One forward pass from a batch of labelled clips to the paper's loss."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from tcam.config.settings import TrainSettings
from tcam.models.motion.losses import cross_entropy, global_loss, overlap, spatial_loss, total_loss
from tcam.paper.network import AlignedModel
from tcam.paper.outputs import relevant_above
from tcam.training.preparation import UNKNOWN

SPAN_WEIGHT = 0.1  # reaches no weight outside that head, so it matters only to the clipping of the gradient


class LabelledObjective(nn.Module):
    embeddings: Tensor

    def __init__(self, model: AlignedModel, plan: TrainSettings, bank: Sequence[str], embeddings: Tensor) -> None:
        super().__init__()
        self.model, self.plan, self.bank = model, plan, bank
        self.register_buffer("embeddings", embeddings, persistent=False)

    def forward(self, batch: dict[str, Tensor], step: int) -> dict[str, Tensor]:
        model, plan, asked, target = self.model, self.plan, batch["asked"], batch["target"]
        clips, embeddings = model.describe(batch), self.embeddings[asked]
        queries = model.queries([self.bank[row] for row in asked.flatten().tolist()], embeddings.flatten(0, 1))
        logits = model.relevance(clips, queries.unflatten(0, asked.shape), embeddings)
        with torch.autocast(asked.device.type, enabled=False):  # sentences differ by less than half precision shows
            similarity = clips.embedding.float() @ self.embeddings.T  # Eq. 3, against the whole bank

        true = self._columns(batch["true"])
        inside, judged = target == 1, target != UNKNOWN
        posed = inside.any(dim=-1)
        terms = {
            "global": global_loss(similarity, true if plan.multi_positive else self._columns(batch["true"][:, :1])),
            "spatial": spatial_loss(logits[posed], inside[posed], judged[posed], plan.alignment, plan.sparsity),
            "span": cross_entropy(model.shown(clips, logits, embeddings), batch["shown"], batch["shown"] != UNKNOWN),
        }
        loss = total_loss(terms["global"], terms["spatial"], plan.spatial_weight) + SPAN_WEIGHT * terms["span"]
        scores = {
            "grounding_iou": overlap(_chosen(logits, clips.valid), inside, judged & posed[..., None]),
            "reciprocal_rank": _reciprocal_rank(similarity, true),
        }
        scores["score"] = (scores["grounding_iou"] + scores["reciprocal_rank"]) / 2
        return {"loss": loss} | {name: value.detach() for name, value in (terms | scores).items()}

    def _columns(self, rows: Tensor) -> Tensor:
        """(B, bank): true at the listed rows."""
        marks = torch.zeros(len(rows), len(self.bank) + 1, dtype=torch.bool, device=rows.device)
        return marks.scatter(1, rows - UNKNOWN, True)[:, 1:]


def _chosen(logits: Tensor, valid: Tensor) -> Tensor:
    relevance = (logits.detach().sigmoid() * valid[:, None]).cpu().numpy()
    return torch.from_numpy(relevance > relevant_above(relevance)).to(logits.device)


def _reciprocal_rank(similarity: Tensor, true: Tensor) -> Tensor:
    best = similarity.masked_fill(~true, -torch.inf).amax(dim=1, keepdim=True)
    ranks = 1 + ((similarity >= best) & ~true).sum(dim=1)
    return (true.any(dim=1) / ranks).sum() / true.any(dim=1).sum().clamp(min=1)
