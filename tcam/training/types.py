"""What the trainer needs of a data set."""

from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, Protocol

import numpy as np

Example = dict[str, np.ndarray]  # one clip, in arrays of fixed shape, so that clips stack into batches

# These go into the seed of a simulated clip, so that no clip is used for both.
TRAINING = 0
VALIDATION = 1


class TrainingData(Protocol):
    """A source of examples, small enough to send to every worker.

    An example follows from its number alone, so a run can go on from any step.
    """

    @property
    def clips_per_epoch(self) -> int | None:
        """The length of an epoch, or None if the examples never repeat."""

    def objective(self) -> Any:
        """Returns a module with a new `model`. It maps a batch and the step to `loss`, `score` and other figures."""

    def examples_for(self, clips: int) -> int:
        """Returns how many examples it takes to fill this many places in batches."""

    def example(self, number: int) -> Example: ...

    def batches(self, examples: Iterator[Example], size: int, rng: np.random.Generator) -> Iterator[list[Example]]: ...

    def held_out(self, first: int, every: int) -> Iterator[Example]:
        """Yields one worker's part of the validation examples."""


def padded(values: np.ndarray, length: int, fill: int = 0, axis: int = 0) -> np.ndarray:
    """Pads the end of an axis with `fill`, up to `length`."""
    widths = [(0, 0)] * values.ndim
    widths[axis] = (0, length - values.shape[axis])
    return np.pad(values, widths, constant_values=fill)


def in_groups(examples: Iterator[Example], size: int) -> Iterator[list[Example]]:
    """Yields lists of `size` examples. The last may be shorter."""
    while group := list(islice(examples, size)):
        yield group


def replayed(
    examples: Iterator[Example], size: int, reuse: int, kept: range, rng: np.random.Generator
) -> Iterator[list[Example]]:
    """Yields batches in which each example comes about `reuse` times, since making one costs more than training on it.

    They are drawn from a buffer of the latest examples, which starts with `kept.start` and grows to `kept.stop`.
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
