"""Takes a queue of videos through probing, extraction, annotation and publishing, a bounded round at a time.

So the newest videos reach the tables long before a backfill ends, and neither the driver nor `staging/` grows with it.
"""

import math
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate, islice
from typing import TypeVar

from pipelines.annotate import annotate
from pipelines.cluster import Resources
from pipelines.extract import Plan, assemble, extract, probe
from pipelines.nodes import NodeLostError, on_workers, wait_for_workers
from pipelines.setbacks import Setback
from pipelines.tally import Tally
from pipelines.terminal import console
from tcam.errors import TcamError
from tcam.settings import Settings
from tcam.storage import in_parallel
from tcam.tables.drafts import Draft
from tcam.tables.labelling import Labelling
from tcam.tables.passages import Passages
from tcam.tables.publisher import Publisher

# The most in a round, for each CPU. Each round loads the models anew, so a smaller one would waste time.
ROUND_VIDEOS, ROUND_BYTES, ROUND_FOOTAGE_S = 128, 4 * 2**30, 600.0
PASSAGE_S = 20.0  # short, so that no annotator waits long for the last of a round
HOPELESS_AFTER_FAULTS = 20

Result = TypeVar("Result")


@dataclass
class Rounds:
    publisher: Publisher
    settings: Settings
    labelling: Labelling | None  # without it, videos are published as soon as they are extracted
    tally: Tally
    deadline: float = math.inf
    _plans: dict[str, Plan] = field(default_factory=dict)  # of the videos that were probed and did not fit their round
    _set_back: set[str] = field(default_factory=set)

    def work(self, drafts: list[Draft]) -> None:
        queue, resources = deque(drafts), Resources.of_cluster()
        while queue:
            try:
                self._round(queue, Resources.of_cluster().cpus)
            except NodeLostError:
                console.print("A node was lost. The work that it had in hand is done again.")
                wait_for_workers(resources)
            self.tally.report()
            if len(faults := self.tally.faults) >= HOPELESS_AFTER_FAULTS and not self.tally.has_success:
                raise TcamError(f"The first {len(faults)} videos all met a fault, such as {faults[0].reason}")
            if time.time() > self.deadline:
                return
            if queue:
                console.print(f"Videos left: {len(queue):,}")

    def _round(self, queue: deque[Draft], cpus: float) -> None:
        plans = self._plan(queue, cpus)
        extracted = self._extract(plans)
        self.tally.report()
        finished = self._annotate(extracted, self.labelling) if self.labelling else extracted
        with self.tally.timing("publish"):
            self.publisher.publish(finished, spread=on_workers)
        self.tally.count(finished)

        taken, done = [queue.popleft() for _ in plans], {draft.video_id for draft in finished}
        unfinished = [draft for draft in taken if draft.video_id not in done and draft.video_id not in self._set_back]
        if math.isinf(self.deadline):
            self.tally.note(Setback.of(draft.row, "its staged work has gone", is_fault=True) for draft in unfinished)
        else:
            queue.extendleft(reversed(unfinished))

    def _plan(self, queue: deque[Draft], cpus: float) -> list[Plan]:
        """One for each of the first videos in the queue."""
        drafts = list(islice(queue, int(ROUND_VIDEOS * cpus)))
        drafts = drafts[: _fitting((draft.row["size_bytes"] * draft.new_clips for draft in drafts), ROUND_BYTES * cpus)]
        if unknown := [draft for draft in drafts if draft.new_clips and draft.video_id not in self._plans]:
            with self.tally.timing("probe"):
                self._plans |= {plan.draft.video_id: plan for plan in self._sifted(probe(unknown, self.settings))}
        plans = [self._plans.get(draft.video_id) or Plan(draft, draft.row["duration_s"] or 0.0) for draft in drafts]
        plans = plans[: _fitting((plan.duration_s for plan in plans), ROUND_FOOTAGE_S * cpus)]
        for plan in plans:
            self._plans.pop(plan.draft.video_id, None)
        return plans

    def _extract(self, plans: list[Plan]) -> list[Draft]:
        """Those whose clips are all there, staged or published, and those that have failed."""
        deadline = (time.time() + self.deadline) / 2 if self.labelling else self.deadline
        with self.tally.timing("extract"):
            self.tally.footage_s["extract"] += sum(self._sifted(extract(plans, self.settings, deadline)))
            drafts = [plan.draft for plan in plans if plan.draft.video_id not in self._set_back]
            assembled = self._sifted(assemble([draft for draft in drafts if draft.new_clips], self.settings))
            by_id = {draft.video_id: draft for draft in assembled}
        return [draft for draft in (by_id.get(each.video_id, each) for each in drafts) if draft.row["status"]]

    def _annotate(self, drafts: list[Draft], labelling: Labelling) -> list[Draft]:
        """Those that are linked, and those that have failed."""
        ids, length_s = (labelling.annotation_id, labelling.movers_id), min(PASSAGE_S, self.settings.segment_s)
        videos = [Passages(draft, *ids, length_s) for draft in drafts if draft.row["status"] == "ok"]
        with self.tally.timing("annotate"):
            self.tally.footage_s["annotate"] += sum(self._sifted(annotate(videos, labelling, self.deadline)))
        failed = [draft for draft in drafts if draft.row["status"] == "failed"]
        return [*filter(None, in_parallel(Passages.outcome, videos)), *failed]

    def _sifted(self, results: Iterable[Result | Setback]) -> Iterator[Result]:
        for result in results:
            if isinstance(result, Setback):
                self._set_back.add(result.video_id)
                self.tally.note([result])
            else:
                yield result


def _fitting(amounts: Iterable[float], room: float) -> int:
    """How many of the first fit. One always does."""
    return max(1, sum(total <= room for total in accumulate(amounts)))
