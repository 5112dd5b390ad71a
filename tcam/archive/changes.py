"""Compares an archive with what its index already holds."""

from dataclasses import dataclass, field, replace

from tcam.archive.listing import ArchiveVideo
from tcam.storage import digest, exists
from tcam.tables.index import Row


@dataclass
class Changes:
    to_extract: list[ArchiveVideo] = field(default_factory=list)
    amended: list[Row] = field(default_factory=list)  # the same pictures, with a new place, source or time
    video_ids: set[str] = field(default_factory=set)


def find_changes(archive: list[ArchiveVideo], indexed: list[Row], retry_failed: bool) -> Changes:
    by_id, by_uri = ({row[key]: row for row in indexed} for key in ("video_id", "uri"))
    changes = Changes()
    for video in archive:
        if row := by_uri.get(video.uri):  # the same file, perhaps reached from another root
            video = replace(video, video_id=row["video_id"], path=row["path"])
        elif (row := by_id.get(video.video_id)) and row["fingerprint"] != video.fingerprint and exists(row["uri"]):
            # Another archive has another file at this path. Both stay, and this one goes by its whole URI.
            row, video = None, replace(video, video_id=digest(video.uri.encode()), path=video.uri)
        changes.video_ids.add(video.video_id)
        if row is not None and video.problem:  # a listed file that is gone keeps its rows
            continue
        if row is None or row["fingerprint"] != video.fingerprint or (retry_failed and row["status"] == "failed"):
            changes.to_extract.append(video)
            continue
        amended = row | {name: getattr(video, name) or row[name] for name in ("uri", "source", "recorded_at")}
        if amended["uri"] != row["uri"]:
            amended["annotation_id"] = None  # its expressions carry the old URI
        if amended != row:
            changes.amended.append(amended)
    return changes
