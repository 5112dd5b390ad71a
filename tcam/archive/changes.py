"""Compares an archive with what its index already holds."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from tcam.archive.listing import MISSING, ArchiveVideo
from tcam.archive.lists import LIST_SUFFIXES
from tcam.index.schemas import SCHEMAS
from tcam.io.storage import digest, exists, in_parallel, is_local
from tcam.types import Row

_LISTED = ("video_id", "uri", "path", "size_bytes", "fingerprint", "modified_at", "source", "recorded_at")
_OUTCOME = ("status", "error", "warning", "n_expressions", "annotation_id", "movers_id")
_BLANK = dict.fromkeys(SCHEMAS["videos"].names)


@dataclass
class Changes:
    """Each row is as the listing alone can tell it."""

    new: list[Row] = field(default_factory=list)
    changed: list[Row] = field(default_factory=list)
    retried: list[Row] = field(default_factory=list)
    undetected: list[Row] = field(default_factory=list)  # extracted before the index had a detector
    amended: list[Row] = field(default_factory=list)  # the same pictures, with a new place, source or time
    video_ids: set[str] = field(default_factory=set)
    present_ids: set[str] = field(default_factory=set)  # without those that a list names in vain

    @property
    def to_extract(self) -> list[Row]:
        return [*self.new, *self.changed, *self.retried, *self.undetected]


def find_changes(archive: str, videos: list[ArchiveVideo], indexed: list[Row], retry_failed: bool = False) -> Changes:
    by_id, by_uri = ({row[key]: row for row in indexed} for key in ("video_id", "uri"))
    uris, changes = {video.uri for video in videos}, Changes()
    for video in videos:
        if row := by_uri.get(video.uri):  # the same file, perhaps reached from another root
            if row["video_id"] != video.video_id:
                video = replace(video, video_id=row["video_id"], path=row["path"])
        elif (row := by_id.get(video.video_id)) and _is_another_file(row, video, uris):
            # Both stay, and this one goes by its whole URI.
            row, video = None, replace(video, video_id=digest(video.uri.encode()), path=video.uri)
        changes.video_ids.add(video.video_id)
        if video.problem != MISSING:
            changes.present_ids.add(video.video_id)
        if row is None:
            changes.new.append(_unread(video, archive, None))
        elif video.problem:  # a listed file that is gone keeps its rows
            continue
        elif row["fingerprint"] != video.fingerprint:
            changes.changed.append(_unread(video, archive, row))
        elif retry_failed and row["status"] == "failed":
            changes.retried.append(_unread(video, archive, row))
        elif news := _news(video, archive, row):
            changes.amended.append(row | news)
    return changes


def add_undetected(changes: Changes, indexed: list[Row]) -> None:
    """Those that are in the archive are extracted again. Each keeps its rows until the new ones are ready."""
    unchanged = changes.present_ids - {row["video_id"] for row in changes.to_extract}
    amended, undone = {row["video_id"]: row for row in changes.amended}, dict.fromkeys(_OUTCOME)
    lacking = (row for row in indexed if row["video_id"] in unchanged and row["status"] == "ok" and not row["detector"])
    changes.undetected = [amended.get(row["video_id"], row) | undone for row in lacking]


def find_deleted(archive: str, changes: Changes, indexed: list[Row]) -> list[Row]:
    """The rows whose files have left this archive. Those of other archives are not its business."""
    if not changes.present_ids:
        return []
    absent = [
        row
        for row in indexed
        if row["video_id"] not in changes.present_ids
        and (row["archive"] == archive or row["uri"].startswith(f"{archive}/") or row["video_id"] in changes.video_ids)
        and not (row["video_id"] in changes.video_ids and row["status"] == "failed")  # the list would bring it back
    ]
    if archive.lower().endswith(LIST_SUFFIXES):
        return absent
    # A folder that could not be listed looks just like one that was emptied.
    return [row for row, gone in zip(absent, in_parallel(_is_gone, absent), strict=True) if gone]


def _is_another_file(row: Row, video: ArchiveVideo, uris: set[str]) -> bool:
    """At the same path in another archive. Otherwise the file has moved."""
    return row["uri"] in uris or (row["fingerprint"] != video.fingerprint and exists(row["uri"]))


def _is_gone(row: Row) -> bool:
    """A link that leads nowhere may lead to a disk that is not mounted."""
    try:
        if exists(uri := row["uri"]):
            return False
    except OSError:
        return False
    return not (
        is_local(uri) and any(step.is_symlink() and not step.exists() for step in (Path(uri), *Path(uri).parents))
    )


def _unread(video: ArchiveVideo, archive: str, old: Row | None) -> Row:
    row = _BLANK | {name: getattr(video, name) for name in _LISTED} | {"archive": archive}
    if old:  # a run over the folder does not undo what a list has told
        row |= {"shard": old["shard"], "source": video.source or old["source"]}
    return row | {"status": "failed", "error": video.problem} if video.problem else row


def _news(video: ArchiveVideo, archive: str, row: Row) -> Row:
    told = {"uri": video.uri, "source": video.source, "recorded_at": video.recorded_at}
    news = {name: value for name, value in told.items() if value and value != row[name]}
    return news | {"archive": archive} if "uri" in news else news
