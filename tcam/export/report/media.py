"""One video's files in a report: a copy that browsers play, its marks by the minute, and its findings' thumbnails."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import groupby

import cv2
import numpy as np
from PIL import Image

from tcam.errors import BadVideoError
from tcam.export.marks import Mark, MarkedFrame, stored_marks
from tcam.export.overlay import mover_colour
from tcam.export.source import SourceGoneError, SourceVideo
from tcam.index.reader import Index, awaits_source
from tcam.index.schemas import BOX_COLUMNS
from tcam.io.outputs import Outputs
from tcam.io.storage import digest, exists, write_bytes
from tcam.masks.regions import corners_of
from tcam.types import Row
from tcam.video.pyav import open_video
from tcam.video.types import Frame
from tcam.video.writing import store_mp4

MAX_PIXELS, CRF = 854 * 480, 25
MEDIA = "tcam-media"
PART_S = 60  # of marks, which the page loads as it needs them
THUMBNAIL_SIZE, THUMBNAIL_SIDES, MIN_THUMBNAIL_PX = (240, 180), 1.4, 100


@dataclass(frozen=True)
class Media:
    index: Index
    video: Row
    findings: list[Row]  # each with its `number` in the report, and that of its `mover` in the video
    folder: str

    @property
    def name(self) -> str:
        return digest(f"{self.video['video_id']} {self.video['fingerprint']}".encode())

    def write(self, folder_fps: float) -> list[str]:
        """Returns its files. A playable copy from an earlier report is kept."""
        film, poster = (f"{self.folder}/{self.name}.{suffix}" for suffix in ("mp4", "jpg"))
        if awaits_source(self.video):  # the page then says that it is missing
            return []
        if not exists(film):
            try:
                source = SourceVideo.of(self.video, folder_fps, MAX_PIXELS)
                with Outputs() as outputs:
                    store_mp4(outputs, film, source.frames(), source.fps, CRF)
            except (SourceGoneError, BadVideoError):
                with Outputs() as outputs:
                    store_mp4(outputs, film, self._previews(), self.video["n_frames"] / self.video["duration_s"], CRF)
        if not exists(poster):
            with open_video(film) as (container, stream):
                write_bytes(poster, _jpeg(next(container.decode(stream)).to_ndarray(format="rgb24")))
        return [film, poster, *self._write_marks(), *self._write_stills()]

    def _write_stills(self) -> Iterator[str]:
        stills = [finding for finding in self.findings if finding.get("x0") is not None]
        for clip in self.index.clips_of(self.video) if stills else ():
            for each in (each for each in stills if clip.field.times_s[0] <= each["start_s"] < clip.end_s):
                image = clip.preview.images[np.abs(clip.field.times_s - each["start_s"]).argmin()]
                scale = np.tile(np.divide(clip.preview.size, clip.field.size), 2)
                x0, y0, x1, y1 = (scale * [each[name] for name in BOX_COLUMNS]).astype(int).tolist()
                mask = cv2.rectangle(np.zeros(image.shape[:2], np.uint8), (x0, y0), (x1, y1), 1, -1)
                write_bytes(uri := f"{self.folder}/{thumbnail_name(each)}", _thumbnail(image, mask, each["mover"]))
                yield uri

    def _previews(self) -> Iterator[Frame]:
        for clip in self.index.clips_of(self.video):
            size = [side + side % 2 for side in clip.preview.size]
            for time_s, image in zip(clip.field.times_s.tolist(), clip.preview.images, strict=True):
                yield Frame(time_s, cv2.resize(image, size))

    def _write_marks(self) -> Iterator[str]:
        own = {finding["expression_id"]: finding for finding in self.findings}
        unpictured, marked = set(own), stored_marks(self.index, self.video, own) if own else iter(())
        for part, frames in groupby(marked, lambda frame: int(frame.span_s[0] // PART_S)):
            drawn = []
            for frame in (frame for frame in frames if frame.marks):
                shapes = []
                for mark in frame.marks:
                    findings = [own[each["expression_id"]] for each in mark.findings]
                    shapes.append({"findings": [each["number"] for each in findings]} | _shapes(mark, frame))
                    for each in findings:
                        past_middle = 2 * frame.span_s[1] > each["start_s"] + each["end_s"]
                        if past_middle and each["expression_id"] in unpictured:
                            unpictured.remove(each["expression_id"])
                            uri, image = (
                                f"{self.folder}/{thumbnail_name(each)}",
                                frame.clip.preview.images[frame.position],
                            )
                            write_bytes(uri, _thumbnail(image, mark.mask, each["mover"]))
                            yield uri
                drawn.append({"start": round(frame.span_s[0], 3), "end": round(frame.span_s[1], 3), "marks": shapes})
            key = f"{self.name}-{part}"
            write_bytes(uri := f"{self.folder}/{key}.js", f'receiveMarks("{key}",{as_json(drawn)});\n'.encode())
            yield uri


def as_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _outlines(mask: np.ndarray) -> list[np.ndarray]:
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [cv2.approxPolyDP(contour, 0.7, True)[:, 0] + 0.5 for contour in contours]


def _shapes(mark: Mark, frame: MarkedFrame) -> Row:
    """As SVG paths, in the picture's pixels."""

    def path(points: np.ndarray) -> str:
        return "M" + " ".join(map(str, points.round().astype(int).ravel().tolist()))

    scale = np.divide(frame.clip.field.size, mark.mask.shape[::-1])
    return {
        "box": (corners_of(mark.mask) * scale).round().astype(int).ravel().tolist(),
        "outline": "".join(f"{path(points * scale)}Z" for points in _outlines(mark.mask)),
        "trails": "".join(path(trail[::-2]) for trail in mark.trails if len(trail) > 2),
    }


def thumbnail_name(finding: Row) -> str:
    return f"{digest(finding['expression_id'].encode())}.jpg"


def _thumbnail(image: np.ndarray, mask: np.ndarray, mover: int) -> bytes:
    corners, size, whole = corners_of(mask), np.array(THUMBNAIL_SIZE), np.array(image.shape[1::-1])
    wanted = (np.maximum(THUMBNAIL_SIDES * np.ptp(corners, axis=0), MIN_THUMBNAIL_PX) / size).max()
    zoom = 1 / min(wanted, max((whole / size).min(), (np.ptp(corners, axis=0) / size).max()))
    spare = whole - size / zoom
    origin = np.where(spare < 0, spare / 2, (corners.mean(axis=0) - size / zoom / 2).clip(0, np.abs(spare)))
    matrix = np.column_stack([zoom * np.eye(2), -zoom * origin])
    picture = cv2.warpAffine(image, matrix, THUMBNAIL_SIZE, flags=cv2.INTER_CUBIC)
    outlines = [((points - origin) * zoom).round().astype(np.int32) for points in _outlines(mask)]
    cv2.polylines(picture, outlines, True, mover_colour(mover), 1, cv2.LINE_AA)
    return _jpeg(picture)


def _jpeg(picture: np.ndarray) -> bytes:
    Image.fromarray(picture).save(buffer := BytesIO(), "JPEG", quality=80)
    return buffer.getvalue()
