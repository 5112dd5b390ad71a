"""A video as a listing shows it."""

from dataclasses import dataclass, replace
from datetime import datetime

from tcam.io.storage import composed

FROM_LIST = "list"
FROM_PATH = "path"
MISSING = "the file does not exist"


@dataclass(frozen=True, kw_only=True, slots=True)
class ArchiveVideo:
    video_id: str
    uri: str
    path: str  # inside the archive
    size_bytes: int
    fingerprint: str
    modified_at: datetime | None = None
    source: str | None = None
    recorded_at: datetime | None = None
    alternative_at: datetime | None = None  # the later reading of a time in an hour that the clocks repeat
    source_from: str | None = None
    recorded_at_from: str | None = None
    content_id: str | None = None  # only where it has been needed
    problem: str | None = None  # why it cannot be extracted

    def with_source(self, source: str, origin: str) -> "ArchiveVideo":
        return replace(self, source=composed(source), source_from=origin)

    def with_time(self, readings: list[datetime], origin: str) -> "ArchiveVideo":
        alternative_at = readings[1] if len(readings) > 1 else None
        return replace(self, recorded_at=readings[0], alternative_at=alternative_at, recorded_at_from=origin)
