"""Matches each file of an archive with its row in the index, if it has one."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from posixpath import basename, splitext

from tcam.archive.content import content_id
from tcam.archive.listing import named_video
from tcam.archive.types import MISSING, ArchiveVideo
from tcam.io.storage import composed, digest, in_parallel
from tcam.types import Row

# Takes a file with new content, and the recordings that were indexed at its address. It returns the file, with a
# `problem` if it must be left alone, and the row that it stands for, if any.
Recognise = Callable[[ArchiveVideo, list[Row]], tuple[ArchiveVideo, Row | None]]
_Namesakes = dict[tuple[str | None, str], list[Row]]  # rows, by content id and file name


def identify(
    videos: list[ArchiveVideo], indexed: list[Row], recognise: Recognise | None = None
) -> list[tuple[ArchiveVideo, Row | None]]:
    """Returns each video under the id and the path that it has or gets in the index, with its row.

    Without `recognise`, a file with new content takes the place of whatever was indexed at its address.
    """
    files = [row for row in indexed if not row["stream"]]
    rows = _in_place(videos, files, _seems_unchanged)
    unmatched_sizes = {row["size_bytes"] for row in _without(files, rows)}
    videos = _with_contents(videos, rows, unmatched_sizes)

    def unmatched() -> list[ArchiveVideo]:
        return [video for video in videos if video.uri not in rows]

    rows |= _in_place(unmatched(), _without(files, rows), _has_same_content)
    moved = _moved(unmatched(), _without(files, rows), {video.uri for video in videos})
    # All empty files are alike, so a recording that has been emptied is not another empty file that has moved.
    recorded = {row["uri"] for row in files if row["status"] == "ok"}
    for uri, row in moved.items():
        if row["status"] == "ok" or uri not in recorded:
            rows[uri] = row

    earlier = _by_address(_without(files, rows))
    pairs: list[tuple[ArchiveVideo, Row | None]] = []
    for video in videos:
        if video.uri in rows:
            pairs.append((video, rows[video.uri]))
        else:
            pairs.append(_rewritten(video, earlier[video.uri], recognise))
    return _with_unique_names(pairs, indexed)


def unchanged_source(row: Row) -> ArchiveVideo | None:
    """Returns the file at a row's URI if it is still that video. Its times may differ, since copying changes them."""
    source = named_video(row["uri"], row["uri"])
    if source.problem or source.size_bytes != row["size_bytes"]:
        return None
    if row["content_id"] not in (None, content_id(source.uri)):
        return None
    return source


def _by_address(rows: list[Row]) -> defaultdict[str, list[Row]]:
    """Groups rows by URI. Several recordings share one if camera cards were mounted there in turn."""
    by_address = defaultdict(list)
    for row in rows:
        by_address[row["uri"]].append(row)
    return by_address


def _without(files: list[Row], matched: dict[str, Row]) -> list[Row]:
    taken = {row["video_id"] for row in matched.values()}
    return [row for row in files if row["video_id"] not in taken]


def _in_place(
    videos: list[ArchiveVideo], files: list[Row], fits: Callable[[ArchiveVideo, Row], bool]
) -> dict[str, Row]:
    """Matches videos with the rows at their own URIs that fit them."""
    by_address = _by_address(files)
    matched = {}
    for video in videos:
        for row in by_address[video.uri]:
            if fits(video, row):
                matched[video.uri] = row
    return matched


def _seems_unchanged(video: ArchiveVideo, row: Row) -> bool:
    """A file with a problem cannot be compared, so it keeps the row at its URI."""
    return bool(video.problem) or video.fingerprint == row["fingerprint"]


def _has_same_content(video: ArchiveVideo, row: Row) -> bool:
    return video.content_id is not None and video.content_id == row["content_id"]


def _with_contents(videos: list[ArchiveVideo], matched: dict[str, Row], sizes: set[int]) -> list[ArchiveVideo]:
    """Fills in `content_id` for files that could be indexed ones, and for those whose rows do not have it yet."""

    def is_wanted(video: ArchiveVideo) -> bool:
        if video.uri in matched:
            return not matched[video.uri]["content_id"]
        return video.size_bytes in sizes

    wanted = [video.uri for video in videos if not video.problem and is_wanted(video)]
    found = dict(zip(wanted, in_parallel(content_id, wanted), strict=True))
    return [replace(video, content_id=found[video.uri]) if video.uri in found else video for video in videos]


def _moved(videos: list[ArchiveVideo], files: list[Row], listed: set[str]) -> dict[str, Row]:
    """Returns the rows of the videos that were indexed under another URI, by their new one."""
    namesakes: _Namesakes = defaultdict(list)
    for row in files:
        namesakes[row["content_id"], composed(basename(row["uri"]))].append(row)
    unlisted = {row["video_id"]: row for row in files if row["uri"] not in listed}
    copied = _match_copies(videos, namesakes, unlisted)
    remaining = [video for video in videos if video.content_id and video.uri not in copied]
    return copied | _match_renamed(remaining, namesakes)


def _match_copies(videos: list[ArchiveVideo], namesakes: _Namesakes, unlisted: dict[str, Row]) -> dict[str, Row]:
    """Matches files that have kept their paths in a copy of an archive, whose original may still exist.

    The rows that are matched by content are removed from `namesakes`.
    """
    found: dict[str, Row] = {}
    for video in videos:
        alike = namesakes[video.content_id, composed(basename(video.uri))] if video.content_id else []
        placed = [row for row in alike if _has_same_path(video, row)]
        if placed:
            alike.remove(placed[0])
            found[video.uri] = placed[0]
        elif video.video_id in unlisted and _passes_for(video, unlisted[video.video_id]):
            found[video.uri] = unlisted[video.video_id]
    return found


def _match_renamed(videos: list[ArchiveVideo], namesakes: _Namesakes) -> dict[str, Row]:
    """Matches files by content alone. Under another name, a file is the same video only if the first has gone."""
    contents = {video.content_id for video in videos}
    candidates = []
    for (content, _), rows in namesakes.items():
        if content in contents:
            candidates += rows
    gone: dict[str | None, deque[Row]] = defaultdict(deque)
    for row, is_there in zip(candidates, in_parallel(_may_be_there, candidates), strict=True):
        if not is_there:
            gone[row["content_id"]].append(row)
    found = {}
    for video in videos:
        if gone[video.content_id]:
            found[video.uri] = gone[video.content_id].popleft()
    return found


def _has_same_path(video: ArchiveVideo, row: Row) -> bool:
    return composed(row["uri"]).endswith(f"/{video.path}") or composed(video.uri).endswith(composed(f"/{row['path']}"))


def _passes_for(video: ArchiveVideo, row: Row) -> bool:
    """Tells whether a video is that of a row which has the same path, but no content id to compare."""
    if row["content_id"]:
        return False
    if video.fingerprint == row["fingerprint"] or (row["status"] == "failed" and not row["size_bytes"]):
        return True
    return bool(video.content_id) and video.content_id == content_id(row["uri"])


def _may_be_there(row: Row) -> bool:
    now = named_video(row["uri"], row["uri"])
    if now.problem:
        return now.problem != MISSING
    return now.size_bytes == row["size_bytes"] and content_id(now.uri) in (None, row["content_id"])


def _rewritten(video: ArchiveVideo, earlier: list[Row], recognise: Recognise | None) -> tuple[ArchiveVideo, Row | None]:
    """Finds the row for a file whose bytes match no row. `earlier` has the rows that were indexed at its URI."""
    recordings = [row for row in earlier if row["status"] == "ok"]
    failures = [row for row in earlier if row["status"] != "ok"]
    if recordings and recognise is None:
        return video, recordings[0]
    if recordings and recognise:
        video, row = recognise(video, recordings)
        if row:
            return video, row
    return video, failures[0] if failures else None


def _with_unique_names(
    pairs: list[tuple[ArchiveVideo, Row | None]], indexed: list[Row]
) -> list[tuple[ArchiveVideo, Row | None]]:
    """Gives each video an id and a path that no other has."""
    moving = {row["video_id"] for video, row in pairs if row and row["uri"] != video.uri}
    ids = {row["video_id"] for row in indexed}
    owners = {composed(row["path"]): row["uri"] for row in indexed if row["video_id"] not in moving}
    named = []
    for video, row in pairs:
        video_id = row["video_id"] if row else _free_id(video, ids)
        if row and row["uri"] == video.uri:  # perhaps reached from another root
            path = row["path"]
        else:
            candidates = _paths_for(video, owners.get(video.path))
            path = next(candidate for candidate in candidates if composed(candidate) not in owners)
        ids.add(video_id)
        owners[composed(path)] = video.uri
        if (video_id, path) != (video.video_id, video.path):
            video = replace(video, video_id=video_id, path=path)
        named.append((video, row))
    return named


def _paths_for(video: ArchiveVideo, owner_uri: str | None) -> Iterator[str]:
    """Yields the paths that a video can go by, the best first. `owner_uri` is that of the video that has its own."""
    yield video.path
    if owner_uri != video.uri:  # two archives have one path
        yield video.uri
    stem, suffix = splitext(video.path)
    for number in count(2):
        yield f"{stem} ({number}){suffix}"


def _free_id(video: ArchiveVideo, taken: set[str]) -> str:
    video_id = digest(video.uri.encode()) if video.video_id in taken else video.video_id
    while video_id in taken:
        video_id = digest(video_id.encode())
    return video_id
