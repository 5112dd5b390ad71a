"""Compares an archive with what its index already holds."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from tcam.archive.identity import Recognise, identify, unchanged_source
from tcam.archive.lists import LIST_SUFFIXES
from tcam.archive.streams import later_stream_ids, streams_to_amend, streams_to_extract
from tcam.archive.types import FROM_LIST, MISSING, ArchiveVideo
from tcam.index.reader import awaits_source
from tcam.index.schemas import SCHEMAS
from tcam.io.storage import exists, in_parallel, is_local
from tcam.types import Row

_LISTED = ("video_id", "uri", "path", "size_bytes", "fingerprint", "modified_at")
_OUTCOME = ("status", "error", "warning", "n_expressions", "annotation_id", "movers_id", "n_rows")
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
    present_ids: set[str] = field(default_factory=set)  # without those whose files are missing or spoilt
    missing: list[str] = field(default_factory=list)  # the URIs that a list names in vain
    spoilt: list[tuple[Row, str]] = field(default_factory=list)  # good rows, and what is now wrong with their files
    addresses: set[str] = field(default_factory=set)  # the URIs of the listing

    @property
    def to_extract(self) -> list[Row]:
        return [*self.new, *self.changed, *self.retried, *self.undetected]


def find_changes(
    archive: str,
    videos: list[ArchiveVideo],
    indexed: list[Row],
    retry_failed: bool = False,
    recognise: Recognise | None = None,
) -> Changes:
    changes = Changes(addresses={video.uri for video in videos})
    for video, row in identify(videos, indexed, recognise):
        ids = {video.video_id, *later_stream_ids(row)} if row else {video.video_id}
        changes.video_ids |= ids
        if video.problem == MISSING:
            changes.missing.append(video.uri)
        elif video.problem and row and row["status"] == "ok":
            changes.spoilt.append((row, video.problem))
        else:
            changes.present_ids |= ids
        if row is None:
            changes.new.append(_unread(video, archive, None))
        elif video.problem:  # it keeps its rows
            continue
        elif _has_changed(video, row):
            changes.changed.append(_unread(video, archive, row, is_recognised=recognise is not None))
        elif retry_failed and row["status"] == "failed":
            changes.retried.append(_unread(video, archive, row))
        elif news := _news(video, archive, row):
            changes.amended.append(row | news)
    return changes


def unchanged_rows(changes: Changes, indexed: list[Row]) -> list[Row]:
    """Returns the rows, as amended, of the archive's videos that need no extraction."""
    ids = changes.present_ids - {row["video_id"] for row in changes.to_extract}
    amended = {row["video_id"]: row for row in changes.amended}
    return [amended.get(row["video_id"], row) for row in indexed if row["video_id"] in ids]


def amend(changes: Changes, rows: list[Row]) -> None:
    changes.amended = list({row["video_id"]: row for row in (*changes.amended, *rows)}.values())


def add_later_streams(changes: Changes, indexed: list[Row], retry_failed: bool) -> None:
    """For files that are not extracted again. The streams of the others show once their first one is done."""
    by_id = {row["video_id"]: row for row in indexed}
    amended = []
    for first in unchanged_rows(changes, indexed):
        amended += streams_to_amend(first, by_id)
        for row in streams_to_extract(first, by_id, retry_failed):
            (changes.retried if row["video_id"] in by_id else changes.new).append(row)
            changes.video_ids.add(row["video_id"])
    amend(changes, amended)


def find_restorable(indexed: list[Row]) -> list[Row]:
    """Those that a repair has to extract again, and whose sources are still in their places."""

    def restorable(row: Row) -> Row | None:
        now = unchanged_source(row)
        return _again(row) | {"fingerprint": now.fingerprint, "modified_at": now.modified_at} if now else None

    return list(filter(None, in_parallel(restorable, list(filter(awaits_source, indexed)))))


def _again(row: Row) -> Row:
    """To be extracted anew."""
    return row | dict.fromkeys(_OUTCOME)


def add_undetected(changes: Changes, indexed: list[Row]) -> None:
    """Those that are in the archive are extracted again. Each keeps its rows until the new ones are ready."""
    unchanged = unchanged_rows(changes, indexed)
    changes.undetected = [_again(row) for row in unchanged if row["status"] == "ok" and not row["detector"]]


def find_deleted(archive: str, changes: Changes, indexed: list[Row], no_videos: Collection[str] = ()) -> list[Row]:
    """The rows whose files have left this archive. Those of other archives are not its business."""
    if changes.missing or not changes.present_ids:  # a path that is not found may be one that is misspelt
        return []
    absent = [
        row
        for row in indexed
        if row["video_id"] not in changes.video_ids
        and (row["archive"] == archive or row["uri"].startswith(f"{archive}/") or row["uri"] in changes.addresses)
    ]
    if archive.lower().endswith(LIST_SUFFIXES):
        return absent

    def has_left(row: Row) -> bool:
        # A folder that could not be listed looks just like one that was emptied, so the storage is asked.
        return row["uri"] in changes.addresses or row["uri"] in no_videos or _is_gone(row)

    return [row for row, gone in zip(absent, in_parallel(has_left, absent), strict=True) if gone]


def _has_changed(video: ArchiveVideo, row: Row) -> bool:
    """A file that was written to in its place counts as changed, since samples could miss what is new in it."""
    if video.uri == row["uri"]:
        return video.fingerprint != row["fingerprint"]
    return not row["fingerprint"] or video.size_bytes != row["size_bytes"]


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


def _unread(video: ArchiveVideo, archive: str, old: Row | None, is_recognised: bool = False) -> Row:
    row = _BLANK | {name: getattr(video, name) for name in _LISTED} | {"archive": archive}
    if old:  # what was told of a file stays, but for the time of a recording that it no longer holds
        is_same = video.fingerprint == old["fingerprint"] or (video.content_id or "") == old["content_id"]
        is_same |= is_recognised and old["status"] == "ok"
        for name in ("source", "recorded_at") if is_same else ("source",):
            row |= {name: old[name], f"{name}_from": _origin(old, name)}
        row["shard"] = old["shard"]
        row["alternative_at"] = old["alternative_at"] if is_same else None
    row |= _told(video, row)
    return row | {"status": "failed", "error": video.problem} if video.problem else row


def _news(video: ArchiveVideo, archive: str, row: Row) -> Row:
    news = _told(video, row)
    if video.content_id and not row["content_id"]:
        news["content_id"] = video.content_id
    if video.uri != row["uri"]:
        news |= {name: getattr(video, name) for name in _LISTED} | {"archive": archive}
        news = {f"{name}_from": _origin(row, name) for name in ("source", "recorded_at")} | news
    return news


def _told(video: ArchiveVideo, row: Row) -> Row:
    """What a list or a pattern says that the row lacks. A pattern never undoes what a list has said."""
    news: Row = {}
    for name in ("source", "recorded_at"):
        value, origin, before = getattr(video, name), getattr(video, f"{name}_from"), _origin(row, name)
        differs = value != row[name] or (origin == FROM_LIST) != (before == FROM_LIST) or not (value or before)
        if name == "recorded_at" and video.alternative_at:
            # The row may have settled for either reading. One from before tags were kept has yet to.
            is_settled = row["n_streams"] and row[name] in (value, video.alternative_at)
            differs = not is_settled or origin != before
        if origin and differs and (origin == FROM_LIST or before != FROM_LIST):
            news |= {name: value, f"{name}_from": origin}
    if "recorded_at" in news:
        news["alternative_at"] = video.alternative_at
    return news


def _origin(row: Row, name: str) -> str | None:
    """Release 1 did not record it."""
    is_listed = row[name] and (row["archive"] or "").lower().endswith(LIST_SUFFIXES)
    return row[f"{name}_from"] or (FROM_LIST if is_listed else None)
