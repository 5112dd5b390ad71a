"""What a sentence refers to in a video."""

from dataclasses import dataclass

from tcam.types import Row


@dataclass(frozen=True, kw_only=True)
class Found:
    score: float
    start_s: float
    end_s: float
    entity_ids: list[str]  # a still object has none
    track_ids: list[int]
    regions: list[Row]  # for each tracked frame of the span
