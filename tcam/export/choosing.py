"""Chooses the findings of an export or a report: by a condition, by a search or by an example."""

from collections.abc import Sequence
from dataclasses import dataclass

from tcam.errors import UsageError, require_valid_limit
from tcam.index.reader import Index
from tcam.index.survey import require_sound
from tcam.query.counts.areas import Area
from tcam.query.hits import HITS
from tcam.query.matching.config import LIKELY
from tcam.query.search import likely_hits
from tcam.query.selection import Selection
from tcam.query.similar import search_like
from tcam.runs.reporter import Reporter


@dataclass(frozen=True)
class Narrowing:
    """What --where, --search, --like and --limit say. It is false if they leave all findings."""

    where: str | None = None
    text: str | None = None
    like: str | None = None
    limit: int | None = None
    areas: Sequence[Area] = ()  # the lines and zones that the text may name

    def __post_init__(self) -> None:
        if self.text is not None and self.like is not None:
            raise UsageError("Give either --search or --like.")
        if self.limit is not None and not self.has_hits:
            raise UsageError("--limit is for the hits of --search or --like.")
        require_valid_limit(self.limit)

    def __bool__(self) -> bool:
        return bool(self.where and self.where.strip()) or self.has_hits

    @property
    def has_hits(self) -> bool:
        return self.text is not None or self.like is not None

    def select(self, index: Index, reporter: Reporter) -> Selection:
        require_sound(index)
        if not self.has_hits:
            return Selection.of(index, self.where)

        with reporter.waiting("Searching"):
            if self.like is not None:
                return Selection.of_hits(index, search_like(index, self.like, self.limit or HITS, self.where))
            answer = likely_hits(index, self.text or "", self.limit, self.where, self.areas)
        reporter.notes(answer.notes)
        if not (self.limit or answer.hits):
            reporter.message(f"No hit scores over {LIKELY}. --limit N takes the N best all the same.")
        return Selection.of_hits(index, answer.hits)
