"""What the trainer needs of a data set."""

from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, Protocol

import numpy as np

Example = dict[str, np.ndarray]  # one clip, in arrays of fixed shape, so that clips stack into batches
TRAINING, VALIDATION = 0, 1  # parts of the seed, so that no clip is in both


class TrainingData(Protocol):
    """Small enough to send to every worker. An example follows from its number, so a run can go on from any step."""

    @property
    def clips_per_epoch(self) -> int | None:
        """None where the examples never repeat."""

    def objective(self) -> Any:
        """A module with a new `model`. Given a batch and the step it gives `loss`, `score` and other figures."""

    def examples_for(self, clips: int) -> int:
        """How many examples fill this many places in batches."""

    def example(self, number: int) -> Example: ...

    def batches(self, examples: Iterator[Example], size: int, rng: np.random.Generator) -> Iterator[list[Example]]: ...

    def held_out(self, first: int, every: int) -> Iterator[Example]:
        """One worker's part of the validation examples."""


def padded(values: np.ndarray, length: int, fill: int = 0, axis: int = 0) -> np.ndarray:
    widths = [(0, 0)] * values.ndim
    widths[axis] = (0, length - values.shape[axis])
    return np.pad(values, widths, constant_values=fill)


def in_groups(examples: Iterator[Example], size: int) -> Iterator[list[Example]]:
    while group := [example for _, example in zip(range(size), examples, strict=False)]:
        yield group


def replayed(
    examples: Iterator[Example], size: int, reuse: int, kept: range, rng: np.random.Generator
) -> Iterator[list[Example]]:
    """Batches in which each example comes about `reuse` times, since making one costs more than learning from it.

    They are drawn from the latest examples, of which `kept` has the least and the greatest number.
    """
    recent: deque[Example] = deque(islice(examples, kept.start), kept.stop)
    owed = 0.0
    while True:
        owed += size / reuse
        recent.extend(islice(examples, int(owed)))
        owed %= 1
        yield [recent[number] for number in rng.integers(len(recent), size=size)]


@lru_cache(maxsize=2)
def epoch_order(seed: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng((seed, epoch)).permutation(count)
