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
    report: Callable[[], None] = lambda: None  # has the figures so far recorded
    extracted: int = 0  # with those that failed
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
        for staged in published:
            self.extracted += staged.new_clips
            self.failed += staged.new_clips and staged.row["status"] == "failed"
            self.annotated += staged.new_findings
            self.waiting.discard(staged.video_id)

    def note(self, errors: Iterable[RetryableError]) -> None:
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
        counts = {name: getattr(self, name) for name in ("extracted", "failed", "annotated", "pruned")}
        footage_s = {stage: seconds for stage, seconds in self.footage_s.items() if seconds}
        return {
            "counts": counts | {"postponed": len(self.postponed), "left": len(self.waiting)},
            "stage_s": {stage: round(seconds, 1) for stage, seconds in self.stage_s.items()},
            "footage_s": {stage: round(seconds, 1) for stage, seconds in footage_s.items()},
            "times_real_time": {stage: round(seconds / self.stage_s[stage], 3) for stage, seconds in footage_s.items()},
        }
