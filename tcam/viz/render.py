"""Plays a source video under its findings."""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tcam.errors import TcamError, UsageError
from tcam.extraction import ExtractedClip
from tcam.regions.masks import decode_mask
from tcam.storage import exists, open_binary
from tcam.tables.index import Index, Row
from tcam.tracking.camera import carry
from tcam.video.probe import DECODERS, probe
from tcam.video.types import Frame
from tcam.video.writing import write_mp4
from tcam.viz.overlay import Overlay, draw, mover_colour

MAX_PIXELS = 1280 * 720
TRAILS = 12
TRAIL_S = 0.7


def render_video(index: Index, video: Row, target: str, advance: Callable[[float], None]) -> int:
    """Writes an MP4 with every frame of the source, and returns how many that is."""
    if video["status"] != "ok":
        raise TcamError(f"{video['uri']} could not be indexed: {video['error']}.")
    if video["annotation_id"] is None:
        raise TcamError(f"{video['uri']} is not annotated yet. Run `tcam annotate` first.")
    if any(target == row["uri"] for row in index.videos()):
        raise UsageError(f"{target} is a video of the archive. Name another file to write.")
    if not exists(video["uri"]):
        raise TcamError(f"Rendering needs the source, and {video['uri']} is gone.")
    info = probe(video["uri"], index.require()["settings"]["folder_fps"])
    width, height = (side + side % 2 for side in info.shrunk_to(MAX_PIXELS))
    overlays = _overlays(index, video, (width, height))

    def painted() -> Iterator[Frame]:
        shown: list[Overlay] = []
        upcoming = next(overlays, None)
        for number, frame in enumerate(DECODERS[info.decoder](info, (width, height))):
            if upcoming is not None and upcoming[0] <= number:  # an untracked frame keeps those of the one before
                shown, upcoming = upcoming[1], next(overlays, None)
            yield Frame(frame.time_s, draw(frame.image, shown))
            advance(1)

    with tempfile.TemporaryDirectory() as folder:
        count = write_mp4(draft := Path(folder) / "draft.mp4", painted(), 1 / info.frame_interval_s)
        with draft.open("rb") as source, open_binary(target, "wb") as file:
            shutil.copyfileobj(source, file)
    return count


def _overlays(index: Index, video: Row, size: tuple[int, int]) -> Iterator[tuple[int, list[Overlay]]]:
    """Each tracked frame's number, and what to draw on it."""
    all_expressions, all_regions = (index.rows_of(table, video) for table in ("expressions", "regions"))
    scale = np.divide(size, (video["width"], video["height"]))
    numbers: dict[str, int] = {}
    for clip in index.clips_of(video):
        regions = all_regions.filter((pc.field("frame") >= clip.frames[0]) & (pc.field("frame") <= clip.frames[-1]))
        here = all_expressions.filter(pc.field("expression_id").isin(pa.array(regions["expression_id"].unique())))
        expressions = {row["expression_id"]: row for row in here.to_pylist()}
        by_frame: dict[int, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
        for region in regions.to_pylist():
            expression = expressions[region["expression_id"]]
            by_frame[region["frame"]][expression["entity_id"]].append(region | expression)
        for position, frame in enumerate(clip.frames.tolist()):
            overlays = []
            for entity_id, findings in by_frame[frame].items():
                best, *others = sorted(findings, key=lambda finding: -finding["score"])
                mask = decode_mask(best["mask"], best["mask_height"], best["mask_width"])
                overlay = Overlay(
                    colour=mover_colour(numbers.setdefault(entity_id, len(numbers))),
                    mask=cv2.resize(mask * 255, size) > 127,
                    trails=[trail * scale for trail in _trails(clip, best["track_ids"], position)],
                    captions=[best["text"], *(other["motion"] for other in others)],
                )
                overlays.append(overlay)
            yield frame, overlays


def _trails(clip: ExtractedClip, track_ids: list[int], position: int) -> list[np.ndarray]:
    """Where some of the tracks have been in the scene, so that a mover that the camera follows leaves trails too."""
    field = clip.field
    first = int(np.searchsorted(field.times_s, field.times_s[position] - TRAIL_S))
    tracks = field.tracks[np.isin(clip.track_ids, track_ids) & field.tracks.visible[:, position]]
    lasting = np.sort(np.argsort(-tracks.visible.sum(axis=1), kind="stable")[: 3 * TRAILS])[::3]
    xy, visible = tracks.xy_px[lasting, first : position + 1], tracks.visible[lasting, first : position + 1]
    for step in range(first, position):
        xy[:, : step - first + 1] = carry(field.camera[step], xy[:, : step - first + 1])
    return [points[seen] for points, seen in zip(xy, visible, strict=True)]
