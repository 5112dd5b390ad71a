"""Finds the video that kills its worker, by halving the videos that were in hand."""

from dataclasses import dataclass

DEATHS_ALONE = 3  # with no progress in between. Fewer could be bad luck


@dataclass
class Suspects:
    count: int = 0  # one of this many videos at the head of the queue may be a killer
    _deaths: int = 0
    _progress: float | None = None

    @property
    def round_size(self) -> int | None:
        return -(-self.count // 2) or None

    def survived(self, videos: int) -> None:
        self.count, self._deaths = max(0, self.count - videos), 0

    def died(self, videos: int, progress: float) -> bool:
        """Whether that settles it for the first video. `progress` grows with any work that is done."""
        is_first, is_stuck = self._progress is None, progress == self._progress
        self.count = 0 if is_first else videos  # a single death is more likely the machine's doing
        self._deaths, self._progress = (self._deaths * is_stuck + 1) * (videos == 1), progress
        if is_settled := self._deaths == DEATHS_ALONE:
            self.survived(videos)
        return is_settled
