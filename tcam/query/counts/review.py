"""Adds the crossings that the tracker has missed, and says what has become of each correction.

An added crossing notes how many tracks crossed its line at about that time. If more do so once the video has been
tracked anew, the tracker has found it, and it must not count twice.
"""

import logging
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from tcam.errors import UsageError
from tcam.index.changes import reads_whole
from tcam.index.corrections import store
from tcam.index.corrections.marks import stored_boxes
from tcam.index.corrections.reading import CorrectedIndex, corrected
from tcam.index.reader import Index, require_annotated
from tcam.io.storage import composed, digest
from tcam.query.counts import geometry
from tcam.query.counts.areas import LINE, Area
from tcam.query.counts.config import COUNTING
from tcam.query.counts.directions import picture_directions, side_of
from tcam.runs.correcting import label_columns
from tcam.types import Row

APPLIED = "applied"
UNMATCHED = "unmatched"
TRACKED = "tracked"  # of an added crossing that the tracker now finds by itself
UNDONE = "undone"
LISTED = ["correction_id", "made_at", "kind", "state", "path", "time_s", "entity_ids", "text", "area", "direction"]

CONTEXT_S = 30.0  # the boxes of so long before and after a moment decide which tracks cross at it


def add_crossing(
    index: Index, areas: list[Area], *, video: str, line: str, time_s: float, direction: str, label: str
) -> str:
    """Adds a crossing that the tracker has missed. Counts at that line include it from now on.

    Args:
        index: The index.
        areas: The lines and zones of the count.
        video: The video's id, its URI, its path inside the archive or its file name.
        line: The name of the line.
        time_s: When the line is crossed, in seconds of the video.
        direction: One of the line's own names for its directions, or left, right, up or down.
        label: The noun for what crosses.

    Returns:
        The id of the correction.

    Example:
        add_crossing(index, areas, video="0800.mp4", line="kerb", time_s=12.5, direction="inbound", label="bicycle")
    """

    @reads_whole
    def prepare(index: Index) -> Row:
        video_row = index.find_video(video)
        require_annotated(video_row)
        _require_within(video_row, time_s)
        area = _line_named(composed(line), areas, video_row)
        # The ends are stored in the order in which the crossing goes to the line's right-hand side.
        points = area.points[::-1] if _side_named(composed(direction), area) else area.points
        row = {name: video_row[name] for name in ("video_id", "path", "content_id")}
        row |= {"kind": store.CROSSING, "time_s": time_s, "area": area.name, "line": points.ravel().tolist()}
        row |= {"direction": picture_directions(points)[0], "track_digest": _tracks_digest(video_row)}
        return row | {"n_tracked": _count_tracked(index, video_row, row)}

    row = prepare(index) | label_columns(index, label)
    return store.save_correction(index, [row], store.read_records(index))


def _require_within(video: Row, time_s: float) -> None:
    if not 0 <= time_s < video["duration_s"]:
        raise UsageError(
            f"{video['path']} lasts {video['duration_s']:.2f} s, so nothing crosses in it at {time_s:g} s."
        )
    if time_s < (video["overlap_s"] or 0):
        raise UsageError(
            f"The first {video['overlap_s']:.1f} s of {video['path']} are counted in the camera's file before it, "
            "which shows them too. Add the crossing there."
        )


def _line_named(name: str, areas: list[Area], video: Row) -> Area:
    camera = composed(video["source"] or video["path"])
    lines = {area.name: area for area in areas if area.kind == LINE and area.applies_to(camera)}
    if name not in lines:
        known = f"It has {', '.join(map(repr, lines))}." if lines else "Give it with --areas or --line."
        raise UsageError(f"The camera {camera!r} has no line {name!r}. {known}")
    return lines[name]


def _side_named(direction: str, line: Area) -> int:
    if direction in line.directions:
        return line.directions.index(direction)
    try:
        return side_of(direction, line.points)
    except ValueError as error:
        first, second = line.directions
        raise UsageError(f"The line {line.name!r} is crossed {first!r} or {second!r}, not {direction!r}.") from error


def _tracks_digest(video: Row) -> str:
    return digest(repr([video["annotation_id"], dict(video["n_rows"] or ()).get("boxes")]).encode())


def _count_tracked(index: Index, video: Row, added: Row) -> int:
    """Counts the stored tracks that cross the line of an added crossing in its direction, at about its time."""
    boxes = stored_boxes(index, video, added["time_s"] - CONTEXT_S, added["time_s"] + CONTEXT_S)
    owners, _ = pd.factorize(boxes.entity_ids)
    order = np.argsort(owners, kind="stable")
    x0, _, x1, y1 = boxes.corners_px[order].T
    xy = np.column_stack([(x0 + x1) / 2, y1]) / (video["width"], video["height"])
    line = Area(added["area"], LINE, np.reshape(added["line"], (2, 2)))
    rows, _, directions = geometry.crossings(line, xy, owners[order])
    is_then = np.abs(boxes.times_s[order][rows] - added["time_s"]) <= COUNTING.same_crossing_s
    return int((is_then & (directions == added["direction"])).sum())


def _states(index: Index, crossings: list[Row]) -> dict[str, str]:
    """Returns the state of each added crossing, by its id."""
    if not crossings:
        return {}
    videos = index.videos_by_id(added["video_id"] for added in crossings)

    states = {}
    found: list[Row] = []
    for added in crossings:
        video = videos.get(added["video_id"])
        state = APPLIED
        if not (video and video["annotation_id"] and added["content_id"] in (None, video["content_id"])):
            state = UNMATCHED
        elif _tracks_digest(video) != added["track_digest"]:
            # A new track stands for only one of several crossings that were added at one moment.
            n_taken = sum(_is_alike(added, other) for other in found)
            if _count_tracked(index, video, added) > added["n_tracked"] + n_taken:
                state = TRACKED
                found.append(added)
        states[added["correction_id"]] = state
    return states


def _is_alike(added: Row, other: Row) -> bool:
    is_same_line = all(added[name] == other[name] for name in ("video_id", "area", "direction"))
    return is_same_line and abs(added["time_s"] - other["time_s"]) <= 2 * COUNTING.same_crossing_s


def crossings_to_add(
    index: CorrectedIndex, videos: Mapping[str, Row], areas: Mapping[str, list[Area]]
) -> Iterator[tuple[Row, Area, str]]:
    """Yields each added crossing of these videos with its line and direction. `areas` has each camera's."""
    in_force = index.corrections.in_force
    crossings = [row for row in in_force if row["kind"] == store.CROSSING and row["video_id"] in videos]
    states = _states(index, crossings)
    moved_names = []
    for added in crossings:
        if states[added["correction_id"]] != APPLIED:
            continue
        ends = np.reshape(added["line"], (2, 2))
        for line in areas[videos[added["video_id"]]["camera"]]:
            if line.kind != LINE:
                continue
            shifts = [np.linalg.norm(points - ends, axis=1).max() for points in (line.points, line.points[::-1])]
            is_namesake = line.name == added["area"]
            if min(shifts) <= (COUNTING.line_shift if is_namesake else geometry.ROUNDING):
                yield added, line, line.directions[int(np.argmin(shifts))]
            elif is_namesake:
                moved_names.append(line.name)
    if moved_names:
        warning = "Added crossings that are left out, since their line has been moved far: %s, such as one at %r."
        logging.getLogger(__name__).warning(warning, f"{len(moved_names):,}", moved_names[0])


@reads_whole
def list_corrections(index: Index) -> list[Row]:
    """Lists all corrections that have been made, the oldest first.

    Args:
        index: The index.

    Returns:
        A row for each, with the columns in `LISTED`. Its `state` is `applied`, `undone`, `unmatched` if it marks
        nothing that the index has now, or `tracked` for an added crossing that the tracker now finds by itself.
        `entity_ids` are those that it marks now, and `time_s` is when in the video it does.

    Example:
        [row for row in list_corrections(index) if row["state"] == "unmatched"]
    """
    index = corrected(index)
    corrections = index.corrections
    marked = corrections.objects.marked if corrections.objects else {}
    states = {row["correction_id"]: UNMATCHED for row in corrections.in_force} | dict.fromkeys(marked, APPLIED)
    states |= _states(index, [row for row in corrections.in_force if row["kind"] == store.CROSSING])

    listed: dict[str, Row] = {}
    for row in store.rows_of(corrections.records):
        correction_id = row["correction_id"]
        if row["kind"] == store.UNDO or correction_id in listed:
            continue
        row["state"] = states.get(correction_id, UNDONE)
        row["entity_ids"] = [member.piece.entity_id for member in marked.get(correction_id, [])]
        if row["time_s"] is None:
            row["time_s"] = row["marks"][0]["time_s"].as_py()
        listed[correction_id] = {name: row[name] for name in LISTED}
    return list(listed.values())


def warn_of_unmatched(index: CorrectedIndex, videos: Mapping[str, Row]) -> None:
    """Warns if a correction to one of these videos marks nothing any more, since its fault may be back."""
    objects = index.corrections.objects
    unmatched = set()
    for row in index.corrections.in_force:
        is_of_object = row["kind"] != store.CROSSING
        if objects and is_of_object and row["video_id"] in videos and row["correction_id"] not in objects.marked:
            unmatched.add(row["correction_id"])
    if unmatched:
        warning = "Corrections that no longer match an object: %s. `tcam correct INDEX --list` shows which."
        logging.getLogger(__name__).warning(warning, f"{len(unmatched):,}")
