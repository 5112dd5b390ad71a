"""Gathers what there is to draw on each tracked frame of a video: masks, trails and captions."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tcam.index.corrections.reading import corrected
from tcam.index.reader import Index
from tcam.models.points.camera import carry
from tcam.tracking.masks.regions import decode_mask
from tcam.types import ExtractedClip, Row

WINDOW_S = 60.0  # the regions of this much footage are read at a time
TRAILS = 12  # the most that one mover has
TRAIL_S = 0.7  # how far back a trail reaches


@dataclass(frozen=True, kw_only=True)
class Mark:
    """One mover on one frame."""

    findings: list[Row]  # those that hold on this frame, best first
    mask: np.ndarray  # covers the whole picture, perhaps at a lower resolution

    @property
    def captions(self) -> list[str]:
        """The text of the best finding, and then only the motion of each other one."""
        best, *others = self.findings
        motions = [finding["motion"] for finding in others]
        return [best["text"], *motions]


@dataclass(frozen=True)
class MarkedFrame:
    """One tracked frame, with a mark for each mover on it."""

    clip: ExtractedClip
    position: int  # among the clip's tracked frames
    marks: list[Mark]

    @property
    def span_s(self) -> tuple[float, float]:
        """The time from this frame until the next tracked frame, or until the end of the clip."""
        times_s = self.clip.field.times_s
        is_last = self.position + 1 == len(times_s)
        end_s = self.clip.end_s if is_last else times_s[self.position + 1]
        return float(times_s[self.position]), float(end_s)


def stored_marks(index: Index, video: Row, only: Iterable[str] | None = None) -> Iterator[MarkedFrame]:
    """Returns the marked frames for all of a video's findings, or for those with the ids in `only`."""
    index = corrected(index)
    table = index.rows_of("expressions", video)
    if only is not None:
        wanted_ids = pa.array(list(only), pa.string())
        table = table.filter(pc.is_in(table["expression_id"], wanted_ids))

    rows = table.drop_columns(["track_ids", "relevance"]).to_pylist()
    findings = {}
    for row, track_ids in zip(rows, table["track_ids"], strict=True):
        row["track_ids"] = track_ids.values.to_numpy()  # as a list they would be ten times the size
        findings[row["expression_id"]] = row

    def regions_between(start_s: float, end_s: float) -> list[Row]:
        return index.regions_of(video, start_s, end_s).to_pylist()

    return marked_frames(index.clips_of(video), findings, regions_between)


def marked_frames(
    clips: Iterable[ExtractedClip], findings: Mapping[str, Row], regions_between: Callable[[float, float], list[Row]]
) -> Iterator[MarkedFrame]:
    """Yields each tracked frame of the clips with its marks. `findings` are keyed by their `expression_id`."""
    read_until_s = -np.inf
    movers: dict[int, list[list[Row]]] = {}
    for clip in clips:
        if clip.end_s > read_until_s:
            read_until_s = clip.end_s + WINDOW_S
            regions = regions_between(clip.field.times_s[0], read_until_s)
            movers = movers_by_frame(regions, findings)
        for position, frame in enumerate(clip.frames.tolist()):
            marks = [_mark(mover_findings) for mover_findings in movers.get(frame, [])]
            yield MarkedFrame(clip, position, marks)


def _mark(findings: list[Row]) -> Mark:
    best = findings[0]
    mask = decode_mask(best["mask"], best["mask_height"], best["mask_width"])
    return Mark(findings=findings, mask=mask)


def trails_of(mark: Mark, frame: MarkedFrame) -> list[np.ndarray]:
    """Returns the recent paths of some of a mover's point tracks, each (points, 2) in the picture's pixels.

    The paths are fixed in the scene and not in the picture, so a mover that the camera follows leaves trails too.
    """
    field = frame.clip.field
    position = frame.position
    is_shown = np.isin(frame.clip.track_ids, mark.findings[0]["track_ids"]) & field.tracks.visible[:, position]
    tracks = field.tracks[is_shown]

    # Take every third of the tracks that are visible for longest, so that the trails do not bunch up.
    longest_first = np.argsort(-tracks.visible.sum(axis=1), kind="stable")
    chosen = np.sort(longest_first[: 3 * TRAILS])[::3]

    first = int(np.searchsorted(field.times_s, field.times_s[position] - TRAIL_S))
    xy = tracks.xy_px[chosen, first : position + 1]
    visible = tracks.visible[chosen, first : position + 1]
    # Move the earlier points along with the camera, frame by frame, until all are in this frame's coordinates.
    for step in range(first, position):
        n_earlier = step - first + 1
        xy[:, :n_earlier] = carry(field.camera[step], xy[:, :n_earlier])
    return [points[is_visible] for points, is_visible in zip(xy, visible, strict=True)]


def movers_by_frame(regions: Iterable[Row], findings: Mapping[str, Row]) -> dict[int, list[list[Row]]]:
    """Returns the movers on each frame, in the order of the frames.

    A mover is a list of its findings that hold on the frame, best first. Each also has the columns of its region.
    """
    rows = []
    for region in regions:
        if region["expression_id"] in findings:
            rows.append(region | findings[region["expression_id"]])
    rows.sort(key=lambda row: (row["frame"], -row["score"]))

    frames: dict[int, dict[str, list[Row]]] = defaultdict(dict)
    for row in rows:
        movers = frames[row["frame"]]
        movers.setdefault(row["entity_id"], []).append(row)
    return {frame: list(movers.values()) for frame, movers in frames.items()}
