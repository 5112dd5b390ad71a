"""What a run has done so far."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from pipelines.setbacks import Setback
from tcam.tables.drafts import Draft


@dataclass
class Tally:
    report: Callable[[], None] = lambda: None  # has the figures so far recorded
    extracted: int = 0  # with those that failed
    failed: int = 0
    annotated: int = 0
    pruned: int = 0
    waiting: set[str] = field(default_factory=set)
    setbacks: dict[str, Setback] = field(default_factory=dict)
    stage_s: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    footage_s: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def faults(self) -> list[Setback]:
        return [setback for setback in self.setbacks.values() if setback.is_fault]

    @property
    def has_success(self) -> bool:
        return self.annotated > 0 or self.extracted > self.failed

    def count(self, published: list[Draft]) -> None:
        for draft in published:
            self.extracted += draft.new_clips
            self.failed += draft.new_clips and draft.row["status"] == "failed"
            self.annotated += draft.new_findings
            self.waiting.discard(draft.video_id)

    def note(self, setbacks: Iterable[Setback]) -> None:
        for setback in setbacks:
            self.setbacks[setback.video_id] = setback
            self.waiting.discard(setback.video_id)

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
            "counts": counts | {"postponed": len(self.setbacks), "left": len(self.waiting)},
            "stage_s": {stage: round(seconds, 1) for stage, seconds in self.stage_s.items()},
            "footage_s": {stage: round(seconds, 1) for stage, seconds in footage_s.items()},
            "times_real_time": {stage: round(seconds / self.stage_s[stage], 3) for stage, seconds in footage_s.items()},
        }
