"""The optimisation loop, with no knowledge of where its examples come from or how many workers run it."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from tcam.datasets.descriptions import PARAPHRASES, PHRASES
from tcam.model.network import MotionModel
from tcam.model.text import words_of
from tcam.settings import ModelSettings, TrainSettings

Example = dict[str, np.ndarray]

REPLAY_CLIPS = 1500


def new_model(settings: ModelSettings, seed: int) -> MotionModel:
    torch.manual_seed(seed)
    sentences = (sentence for wordings in PARAPHRASES.values() for sentence in wordings)
    return MotionModel(settings, sorted({word for sentence in sentences for word in words_of(sentence)}))


def clips_needed(settings: TrainSettings) -> int:
    return -(-settings.steps * settings.batch_clips // settings.reuse)


def replay(
    examples: Iterable[Example], batch_clips: int, reuse: int, rng: np.random.Generator
) -> Iterator[list[Example]]:
    """Endless batches that use each example about `reuse` times, since making one costs more than learning from it."""
    fresh = iter(examples)
    recent: deque[Example] = deque(islice(fresh, 20 * batch_clips), REPLAY_CLIPS)
    owed = 0.0
    while True:
        owed += batch_clips / reuse
        recent.extend(islice(fresh, int(owed)))
        owed %= 1
        yield [recent[number] for number in rng.integers(len(recent), size=batch_clips)]


def optimise(
    objective: nn.Module, batches: Iterator[list[Example]], settings: TrainSettings, rng: np.random.Generator
) -> Iterator[dict[str, float]]:
    """AdamW with OneCycle. Yields the losses after each step."""
    optimiser = torch.optim.AdamW(objective.parameters(), settings.learning_rate, weight_decay=0.05, fused=True)
    # OneCycle divides by the length of its warm-up, so that has to be more than one step.
    warm_up = min(0.9, max(0.05, 2 / settings.steps))
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, settings.learning_rate, settings.steps + 1, pct_start=warm_up
    )
    for examples in islice(batches, settings.steps):
        terms = objective(_collate(examples, objective), PHRASES, _paraphrases(rng))
        optimiser.zero_grad()
        terms["loss"].backward()
        nn.utils.clip_grad_norm_(objective.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        yield {name: value.item() for name, value in terms.items()}


@torch.no_grad()
def validate(objective: nn.Module, examples: list[Example], batch_clips: int) -> dict[str, float]:
    rng = np.random.default_rng(0)
    batches = (examples[start : start + batch_clips] for start in range(0, len(examples), batch_clips))
    return mean_terms(objective(_collate(batch, objective), PHRASES, _paraphrases(rng)) for batch in batches)


def mean_terms(steps: Iterable[dict[str, float]]) -> dict[str, float]:
    values = defaultdict(list)
    for terms in steps:
        for name, value in terms.items():
            values[name].append(float(value))
    return {name: float(np.mean(series)) for name, series in values.items()}


def _paraphrases(rng: np.random.Generator) -> list[str]:
    return [
        rng.choice(["", "", "the ", "a "]) + PARAPHRASES[key][rng.integers(len(PARAPHRASES[key]))] for key in PHRASES
    ]


def _collate(examples: list[Example], objective: nn.Module) -> dict[str, Tensor]:
    device = next(objective.parameters()).device
    return {key: torch.from_numpy(np.stack([each[key] for each in examples])).to(device) for key in examples[0]}
