"""Training the body network on simulated people."""

import math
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
        return math.ceil(clips / self.settings.train.reuse)

    def example(self, number: int, part: int = TRAINING) -> Example:
        filmed = film_person(np.random.default_rng((self.settings.train.seed, part, number)))
        return {"tracks": filmed.tracks().values, "motions": filmed.motions}

    def batches(self, examples: Iterator[Example], size: int, rng: np.random.Generator) -> Iterator[list[Example]]:
        buffer_sizes = range(250 * size, REPLAY_CLIPS)
        for batch in replayed(examples, size, self.settings.train.reuse, buffer_sizes, rng):
            yield [_padded(_augmented(example, rng)) for example in batch]

    def held_out(self, first: int, every: int) -> Iterator[Example]:
        for number in range(first, self.settings.train.validation_clips, every):
            yield _padded(self.example(number, VALIDATION))


def _augmented(example: Example, rng: np.random.Generator) -> Example:
    """Trims a few steps off each end, shifts the tracks a little, and mirrors them half of the time."""
    length = len(example["motions"])
    max_trim = max(0, length - MIN_STEPS) // 4
    start = rng.integers(max_trim + 1)
    stop = length - rng.integers(max_trim + 1)
    shift = rng.integers(-1, 2, 2)
    tracks = np.roll(example["tracks"][start:stop], shift, axis=(1, 2))
    if rng.random() < 0.5:
        tracks = mirror_tracks(tracks)
    return {"tracks": tracks, "motions": example["motions"][start:stop]}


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
        body = self.model.body
        valid = batch["motions"] >= 0
        features = body(batch["tracks"], valid)[valid]
        logits = body.motions(features).float()
        truth = batch["motions"][valid]
        term = global_loss(TEMPERATURE * logits, F.one_hot(truth, len(BODY_MOTIONS)).bool())
        loss = (1 - SMOOTHING) * term - SMOOTHING * logits.log_softmax(dim=1).mean()
        accuracy = torch.eq(logits.argmax(dim=1), truth).float().mean()
        return {"loss": loss, "global": term.detach(), "accuracy": accuracy, "score": accuracy}
