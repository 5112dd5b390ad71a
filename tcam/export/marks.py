"""What there is to draw on each tracked frame of a video."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tcam.index.reader import Index
from tcam.models.points.camera import carry
from tcam.tracking.masks.regions import decode_mask
from tcam.types import ExtractedClip, Row

WINDOW_S = 60.0  # of regions that are read at a time
TRAILS = 12
TRAIL_S = 0.7


@dataclass(frozen=True, kw_only=True)
class Mark:
    """One mover on one frame."""

    findings: list[Row]  # that hold just then, best first
    mask: np.ndarray  # of the whole picture, but perhaps smaller
    trails: list[np.ndarray]  # each (points, 2), in the picture's pixels

    @property
    def captions(self) -> list[str]:
        return [self.findings[0]["text"], *(other["motion"] for other in self.findings[1:])]


@dataclass(frozen=True)
class MarkedFrame:
    clip: ExtractedClip
    position: int
    marks: list[Mark]

    @property
    def span_s(self) -> tuple[float, float]:
        """Until the next tracked frame."""
        start_s, end_s = [*self.clip.field.times_s, self.clip.end_s][self.position : self.position + 2]
        return float(start_s), float(end_s)


def stored_marks(index: Index, video: Row, only: Iterable[str] | None = None) -> Iterator[MarkedFrame]:
    """Of all the video's findings, or of those with these ids."""
    findings = index.rows_of("expressions", video)
    if only is not None:
        findings = findings.filter(pc.is_in(findings["expression_id"], pa.array(list(only), pa.string())))
    track_ids = (each.values.to_numpy() for each in findings["track_ids"])  # as lists they would be ten times the size
    rows = zip(findings.drop_columns(["track_ids", "relevance"]).to_pylist(), track_ids, strict=True)
    by_id = {row["expression_id"]: row | {"track_ids": ids} for row, ids in rows}
    return marked_frames(index.clips_of(video), by_id, lambda *span_s: index.regions_of(video, *span_s).to_pylist())


def marked_frames(
    clips: Iterable[ExtractedClip], findings: Mapping[str, Row], regions_between: Callable[[float, float], list[Row]]
) -> Iterator[MarkedFrame]:
    read_until_s = -np.inf
    movers: dict[int, list[list[Row]]] = {}
    for clip in clips:
        if clip.end_s > read_until_s:
            read_until_s = clip.end_s + WINDOW_S
            movers = movers_by_frame(regions_between(clip.field.times_s[0], read_until_s), findings)
        for position, frame in enumerate(clip.frames.tolist()):
            yield MarkedFrame(clip, position, [_mark(clip, position, rows) for rows in movers.get(frame, [])])


def _mark(clip: ExtractedClip, position: int, findings: list[Row]) -> Mark:
    best = findings[0]
    mask = decode_mask(best["mask"], best["mask_height"], best["mask_width"])
    return Mark(findings=findings, mask=mask, trails=_trails(clip, best["track_ids"], position))


def _trails(clip: ExtractedClip, track_ids: np.ndarray, position: int) -> list[np.ndarray]:
    """Where some of the tracks have been in the scene, so that a mover that the camera follows leaves trails too."""
    field = clip.field
    first = int(np.searchsorted(field.times_s, field.times_s[position] - TRAIL_S))
    tracks = field.tracks[np.isin(clip.track_ids, track_ids) & field.tracks.visible[:, position]]
    lasting = np.sort(np.argsort(-tracks.visible.sum(axis=1), kind="stable")[: 3 * TRAILS])[::3]
    xy, visible = tracks.xy_px[lasting, first : position + 1], tracks.visible[lasting, first : position + 1]
    for step in range(first, position):
        xy[:, : step - first + 1] = carry(field.camera[step], xy[:, : step - first + 1])
    return [points[seen] for points, seen in zip(xy, visible, strict=True)]


def movers_by_frame(regions: Iterable[Row], findings: Mapping[str, Row]) -> dict[int, list[list[Row]]]:
    """In the order of the frames. A mover is those of `findings` that hold then, best first, with their regions."""
    joined = (region | findings[region["expression_id"]] for region in regions if region["expression_id"] in findings)
    frames: dict[int, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in sorted(joined, key=lambda row: (row["frame"], -row["score"])):
        frames[row["frame"]][row["entity_id"]].append(row)
    return {frame: list(movers.values()) for frame, movers in frames.items()}
