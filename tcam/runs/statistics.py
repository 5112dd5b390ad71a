"""What a run has done so far."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from tcam.index.staging import StagedVideo
from tcam.stages.faults import RetryableError


@dataclass
class RunStatistics:
    report: Callable[[], None] = lambda: None  # saves the figures so far
    extracted: int = 0  # includes the videos that failed
    failed: int = 0
    annotated: int = 0
    pruned: int = 0
    waiting: set[str] = field(default_factory=set)
    postponed: dict[str, RetryableError] = field(default_factory=dict)
    stage_s: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    footage_s: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def faults(self) -> list[RetryableError]:
        return [error for error in self.postponed.values() if error.fault]

    @property
    def has_success(self) -> bool:
        return self.annotated > 0 or self.extracted > self.failed

    def count(self, published: list[StagedVideo]) -> None:
        """Counts videos that have been published."""
        for staged in published:
            if staged.new_clips:
                self.extracted += 1
                if staged.row["status"] == "failed":
                    self.failed += 1
            if staged.new_findings:
                self.annotated += 1
            self.waiting.discard(staged.video_id)

    def note(self, errors: Iterable[RetryableError]) -> None:
        """Counts the videos of these errors as postponed to the next run."""
        for error in errors:
            self.postponed[error.video_id] = error
            self.waiting.discard(error.video_id)

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            self.stage_s[stage] += time.monotonic() - started

    def figures(self) -> dict[str, Any]:
        """Returns the counts and the times, as the run's record holds them."""
        counts = {
            "extracted": self.extracted,
            "failed": self.failed,
            "annotated": self.annotated,
            "pruned": self.pruned,
            "postponed": len(self.postponed),
            "left": len(self.waiting),
        }
        footage_s = {stage: seconds for stage, seconds in self.footage_s.items() if seconds}
        return {
            "counts": counts,
            "stage_s": {stage: round(seconds, 1) for stage, seconds in self.stage_s.items()},
            "footage_s": {stage: round(seconds, 1) for stage, seconds in footage_s.items()},
            "times_real_time": {stage: round(seconds / self.stage_s[stage], 3) for stage, seconds in footage_s.items()},
        }
