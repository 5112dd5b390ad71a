"""Training the body network on simulated people."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tcam.config.settings import Settings
from tcam.models.motion.bodies import LONGEST_STEPS, ActionModel
from tcam.models.motion.losses import TEMPERATURE, global_loss
from tcam.models.points.bodies import mirror_tracks
from tcam.simulation.people.filming import MIN_STEPS, film_person
from tcam.text.bank import BODY_MOTIONS
from tcam.training.types import TRAINING, VALIDATION, Example, padded, replayed

REPLAY_CLIPS = 30_000  # about 2 GB
SMOOTHING = 0.05  # real people differ from drawn ones, so the network should never be quite sure


@dataclass(frozen=True)
class BodyData:
    settings: Settings
    clips_per_epoch = None

    def objective(self) -> "BodyObjective":
        return BodyObjective(ActionModel())

    def examples_for(self, clips: int) -> int:
        return -(-clips // self.settings.train.reuse)

    def example(self, number: int, part: int = TRAINING) -> Example:
        filmed = film_person(np.random.default_rng((self.settings.train.seed, part, number)))
        return {"tracks": filmed.tracks().values, "motions": filmed.motions}

    def batches(self, examples: Iterator[Example], size: int, rng: np.random.Generator) -> Iterator[list[Example]]:
        for batch in replayed(examples, size, self.settings.train.reuse, range(250 * size, REPLAY_CLIPS), rng):
            yield [_padded(_varied(each, rng)) for each in batch]

    def held_out(self, first: int, every: int) -> Iterator[Example]:
        for number in range(first, self.settings.train.validation_clips, every):
            yield _padded(self.example(number, VALIDATION))


def _varied(example: Example, rng: np.random.Generator) -> Example:
    """Perhaps in the mirror, a little to one side, and without some steps at either end."""
    spare = max(0, len(example["motions"]) - MIN_STEPS) // 4
    steps = slice(rng.integers(spare + 1), len(example["motions"]) - rng.integers(spare + 1))
    tracks = np.roll(example["tracks"][steps], rng.integers(-1, 2, 2), axis=(1, 2))
    return {"tracks": mirror_tracks(tracks) if rng.random() < 0.5 else tracks, "motions": example["motions"][steps]}


def _padded(example: Example) -> Example:
    return {
        "tracks": padded(example["tracks"], LONGEST_STEPS),
        "motions": padded(example["motions"], LONGEST_STEPS, -1),
    }


class BodyObjective(nn.Module):
    """Eq. 5 on each step, with the body motions as the bank."""

    def __init__(self, model: ActionModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: dict[str, Tensor], step: int) -> dict[str, Tensor]:
        body, valid = self.model.body, batch["motions"] >= 0
        logits, truth = body.motions(body(batch["tracks"], valid)[valid]).float(), batch["motions"][valid]
        term = global_loss(TEMPERATURE * logits, F.one_hot(truth, len(BODY_MOTIONS)).bool())
        loss = (1 - SMOOTHING) * term - SMOOTHING * logits.log_softmax(dim=1).mean()
        accuracy = torch.eq(logits.argmax(dim=1), truth).float().mean()
        return {"loss": loss, "global": term.detach(), "accuracy": accuracy, "score": accuracy}
