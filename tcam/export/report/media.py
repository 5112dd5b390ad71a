"""One video's files in a report: a copy that browsers play, its marks by the minute, and its findings' thumbnails."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import chain, groupby

import cv2
import numpy as np
from PIL import Image

from tcam.errors import BadVideoError
from tcam.export.marks import Mark, MarkedFrame, stored_marks
from tcam.export.overlay import mover_colour
from tcam.export.report.film import Excerpt, preview_film, source_film
from tcam.export.report.folder import MediaFolder
from tcam.export.source import SourceGoneError, SourceVideo
from tcam.index.reader import Index, awaits_source
from tcam.index.schemas import BOX_COLUMNS
from tcam.io.storage import digest
from tcam.tracking.masks.regions import corners_of
from tcam.types import Row
from tcam.video.types import Frame

MAX_PIXELS = 854 * 480
PART_S = 60  # of marks, which the page loads as it needs them
THUMBNAIL_SIZE = (240, 180)
THUMBNAIL_SIDES = 1.4
MIN_THUMBNAIL_PX = 100


@dataclass(frozen=True)
class MediaFiles:
    """The names under which the page finds one video's files."""

    film: str  # of the copy and its poster, without their extensions
    marks: dict[int, str]  # by the number of the part
    thumbnails: dict[int, str]  # by the number of the finding


@dataclass(frozen=True)
class Media:
    index: Index
    video: Row
    findings: list[Row]  # each with its `number` in the report, and that of its `mover` in the video
    excerpts: list[Excerpt]  # all of the footage that the report may hold

    @property
    def film_name(self) -> str:
        """The name of a copy from the source."""
        return digest(f"{self.video['video_id']} {self.video['fingerprint']} {self.excerpts}".encode())

    @property
    def footage_s(self) -> float:
        return sum(excerpt.duration_s for excerpt in self.excerpts)

    def write(self, folder: MediaFolder, folder_fps: float) -> MediaFiles:
        if awaits_source(self.video):  # the page then says that it is missing
            return MediaFiles(self.film_name, {}, {})
        film = self._write_film(folder, folder_fps)
        marks, thumbnails = self._write_marks(folder)
        return MediaFiles(film, marks, thumbnails | self._write_stills(folder))

    def _write_film(self, folder: MediaFolder, folder_fps: float) -> str:
        """Returns the name of the copy. One from an earlier report is kept, unless a better one can be had now."""
        if folder.keep(f"{self.film_name}.mp4", f"{self.film_name}.jpg"):
            return self.film_name
        try:
            source = SourceVideo.of(self.video, folder_fps, MAX_PIXELS)
            _store_film(folder, self.film_name, source_film(source, self.excerpts), source.fps)
        except (SourceGoneError, BadVideoError):
            name = f"{self.film_name}-preview"
            if not folder.keep(f"{name}.mp4", f"{name}.jpg"):
                fps = self.video["n_frames"] / self.video["duration_s"]
                _store_film(folder, name, preview_film(self.index, self.video, self.excerpts), fps)
            return name
        return self.film_name

    def _write_marks(self, folder: MediaFolder) -> tuple[dict[int, str], dict[int, str]]:
        """Returns the names of the parts, and those of the thumbnails, which show each finding at its middle."""
        own = {finding["expression_id"]: finding for finding in self.findings}
        marked = filter(self._is_shown, stored_marks(self.index, self.video, own) if own else [])
        parts = {}
        thumbnails = {}
        for part, frames in groupby(marked, lambda frame: int(frame.span_s[0] // PART_S)):
            drawn = []
            for frame in frames:
                shapes = []
                for mark in frame.marks:
                    findings = [own[row["expression_id"]] for row in mark.findings]
                    shapes.append({"findings": [finding["number"] for finding in findings]} | _shapes(mark, frame))
                    for finding in findings:
                        is_past_middle = 2 * frame.span_s[1] > finding["start_s"] + finding["end_s"]
                        if is_past_middle and finding["number"] not in thumbnails:
                            picture = _thumbnail(frame.clip.preview.images[frame.position], mark.mask, finding["mover"])
                            thumbnails[finding["number"]] = folder.add(picture, ".jpg")
                drawn.append({"start": round(frame.span_s[0], 3), "end": round(frame.span_s[1], 3), "marks": shapes})
            parts[part] = folder.add(f"receiveMarks({as_json(drawn)});\n".encode(), ".js")
        return parts, thumbnails

    def _is_shown(self, frame: MarkedFrame) -> bool:
        """Tells whether a frame has marks and lies in an excerpt. A hit may be just a part of its finding."""
        start_s, end_s = frame.span_s
        overlaps = (excerpt.start_s < end_s and start_s < excerpt.end_s for excerpt in self.excerpts)
        return bool(frame.marks) and any(overlaps)

    def _write_stills(self, folder: MediaFolder) -> dict[int, str]:
        """Returns the names of the thumbnails of objects that never move."""
        thumbnails = {}
        stills = [finding for finding in self.findings if finding.get("x0") is not None]
        for clip in self.index.clips_of(self.video) if stills else ():
            for still in stills:
                if not clip.field.times_s[0] <= still["start_s"] < clip.end_s:
                    continue
                image = clip.preview.images[np.abs(clip.field.times_s - still["start_s"]).argmin()]
                scale = np.tile(np.divide(clip.preview.size, clip.field.size), 2)
                x0, y0, x1, y1 = (scale * [still[name] for name in BOX_COLUMNS]).astype(int).tolist()
                mask = cv2.rectangle(np.zeros(image.shape[:2], np.uint8), (x0, y0), (x1, y1), 1, -1)
                thumbnails[still["number"]] = folder.add(_thumbnail(image, mask, still["mover"]), ".jpg")
        return thumbnails


def _store_film(folder: MediaFolder, name: str, frames: Iterator[Frame], fps: float) -> None:
    """Writes a copy, and its first frame as the poster on which areas are drawn."""
    first = next(frames)
    folder.write_film(f"{name}.mp4", chain([first], frames), fps)
    folder.write(f"{name}.jpg", _jpeg(first.image))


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
