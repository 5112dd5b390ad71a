"""Divides a merged object's path where it was out of sight for so long that it may have gone anywhere.

Someone who leaves on the right and comes back on the left an hour later has crossed no line, and has stayed in no zone.
"""

from dataclasses import dataclass

from tcam.index.corrections.lookup import start_of
from tcam.index.corrections.objects import Member, Objects
from tcam.query.counts.config import COUNTING


@dataclass
class Stint:
    """Entities that make one unbroken path. Its times are seconds since 1970."""

    entity_ids: list[str]
    first_s: float
    last_s: float

    @classmethod
    def of(cls, members: list[Member]) -> "Stint":
        first_s = min(start_of(member.video) + member.start_s for member in members)
        last_s = max(start_of(member.video) + member.end_s for member in members)
        return cls([member.piece.entity_id for member in members], first_s, last_s)

    @property
    def name(self) -> str:
        return f"stint of {self.entity_ids[0]}"


def merged_stints(objects: Objects) -> list[Stint]:
    stints = []
    for parts in objects.merged_parts():
        first, *later = sorted(map(Stint.of, parts), key=lambda part: part.first_s)
        stints.append(first)
        for part in later:
            current = stints[-1]
            if part.first_s - current.last_s > COUNTING.lost_s:
                stints.append(part)
            else:
                current.entity_ids += part.entity_ids
                current.last_s = max(current.last_s, part.last_s)
    return stints
