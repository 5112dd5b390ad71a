"""Decides which row of an index, if any, each file of an archive is."""

from collections import defaultdict, deque
from dataclasses import replace
from posixpath import basename

from tcam.archive.content import content_id
from tcam.archive.listing import ArchiveVideo, named_video
from tcam.io.storage import digest, exists, in_parallel
from tcam.types import Row


def identify(videos: list[ArchiveVideo], indexed: list[Row]) -> list[tuple[ArchiveVideo, Row | None]]:
    """Each video under the id and the path that it has or gets in the index, with its row."""
    by_id, by_uri = ({row[key]: row for row in indexed} for key in ("video_id", "uri"))
    uris = {video.uri for video in videos}
    unlisted = {row["video_id"]: row for row in indexed if row["uri"] not in uris}
    videos = _with_contents(videos, by_uri, {row["size_bytes"] for row in unlisted.values()})
    rows = by_uri | _moved([video for video in videos if video.uri not in by_uri], unlisted)

    ids, pairs = set(by_id), []
    owners = {row["path"]: row["video_id"] for row in indexed}
    for video in videos:
        if (row := rows.get(video.uri)) and row["uri"] == video.uri:  # perhaps reached from another root
            video_id, path = row["video_id"], row["path"]
        else:
            video_id = row["video_id"] if row else _free_id(video, ids)
            # Two archives, such as two cameras' cards, may have one path. The later video goes by its whole URI.
            path = video.path if owners.setdefault(video.path, video_id) == video_id else video.uri
        ids.add(video_id)
        is_same = (video_id, path) == (video.video_id, video.path)
        pairs.append((video if is_same else replace(video, video_id=video_id, path=path), row))
    return pairs


def unchanged_source(row: Row) -> ArchiveVideo | None:
    """The file at a row's URI, if it is still that video. Copying an archive changes its times, so those may differ."""
    now = named_video(row["uri"], row["uri"])
    if now.problem or now.size_bytes != row["size_bytes"] or row["content_id"] not in (None, content_id(now.uri)):
        return None
    return now


def _with_contents(videos: list[ArchiveVideo], by_uri: dict[str, Row], sizes: set[int]) -> list[ArchiveVideo]:
    """Reads only the files that could be indexed ones, and those whose rows are from before contents were kept."""

    def is_wanted(video: ArchiveVideo) -> bool:
        if (row := by_uri.get(video.uri)) is None:
            return video.size_bytes in sizes
        return video.size_bytes == row["size_bytes"] and (
            video.fingerprint != row["fingerprint"] or not row["content_id"]
        )

    wanted = [video.uri for video in videos if not video.problem and is_wanted(video)]
    found = dict(zip(wanted, in_parallel(content_id, wanted), strict=True))
    return [replace(video, content_id=found[video.uri]) if video.uri in found else video for video in videos]


def _moved(videos: list[ArchiveVideo], unlisted: dict[str, Row]) -> dict[str, Row]:
    """By a video's new URI, the row that it has under an old one."""
    namesakes: dict[tuple[str | None, str], list[Row]] = defaultdict(list)
    for each in unlisted.values():
        namesakes[each["content_id"], basename(each["uri"])].append(each)

    # In a copy of an archive a file keeps its place, and the original may still be there.
    found: dict[str, Row] = {}
    for video in videos:
        alike = namesakes[video.content_id, basename(video.uri)] if video.content_id else []
        if row := next((each for each in alike if _has_its_place(video, each)), None):
            alike.remove(row)
            found[video.uri] = row
        elif (row := unlisted.get(video.video_id)) and _passes_for(video, row):
            found[video.uri] = row

    # Under another name, it is the same video only if the first file has gone.
    strangers = [video for video in videos if video.content_id and video.uri not in found]
    contents = {video.content_id for video in strangers}
    candidates = [row for (content, _), rows in namesakes.items() if content in contents for row in rows]
    gone: dict[str | None, deque[Row]] = defaultdict(deque)
    for each, is_there in zip(candidates, in_parallel(_may_be_there, candidates), strict=True):
        gone[each["content_id"]] += [] if is_there else [each]
    return found | {video.uri: gone[video.content_id].popleft() for video in strangers if gone[video.content_id]}


def _has_its_place(video: ArchiveVideo, row: Row) -> bool:
    return row["uri"].endswith(f"/{video.path}") or video.uri.endswith(f"/{row['path']}")


def _passes_for(video: ArchiveVideo, row: Row) -> bool:
    """For a row at the same path that has no content to compare."""
    if row["content_id"]:
        return False
    if video.fingerprint == row["fingerprint"] or (row["status"] == "failed" and not row["size_bytes"]):
        return True
    return bool(video.content_id) and video.content_id == content_id(row["uri"])


def _may_be_there(row: Row) -> bool:
    try:
        return exists(row["uri"])
    except OSError:
        return True


def _free_id(video: ArchiveVideo, taken: set[str]) -> str:
    video_id = digest(video.uri.encode()) if video.video_id in taken else video.video_id
    while video_id in taken:
        video_id = digest(video_id.encode())
    return video_id
