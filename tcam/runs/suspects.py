"""Finds the video that keeps killing its worker, by bisecting the round in which the worker died."""

import math
from dataclasses import dataclass

# A video is blamed after this many deaths in rounds of its own, with no progress in between. Fewer could be bad luck.
DEATHS_ALONE = 3


@dataclass
class Suspects:
    count: int = 0  # one of this many videos at the head of the queue may be a killer
    _deaths_alone: int = 0
    _progress: float | None = None  # at the last death

    @property
    def round_size(self) -> int | None:
        """Half of the suspects, or None if there are none and the next round can have its usual size."""
        return math.ceil(self.count / 2) if self.count else None

    def survived(self, videos: int) -> None:
        """Notes that a round of this many videos has ended well."""
        self.count = max(0, self.count - videos)
        self._deaths_alone = 0

    def died(self, videos: int, progress: float) -> bool:
        """Notes a death in a round of this many videos, and returns whether the first video is now to be blamed.

        `progress` is a number that grows with any work that gets done.
        """
        # A single death is more likely the machine's fault, so the first one casts no suspicion.
        is_first_death = self._progress is None
        self.count = 0 if is_first_death else videos

        if videos != 1:
            self._deaths_alone = 0
        elif progress == self._progress:
            self._deaths_alone += 1
        else:
            self._deaths_alone = 1
        self._progress = progress

        if self._deaths_alone < DEATHS_ALONE:
            return False
        # The killer leaves the queue, which clears the suspicion.
        self.survived(videos)
        return True
