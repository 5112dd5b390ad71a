"""A user's own clips: SPLIT.csv has a row for each sentence and labelled frame, with a box or a mask."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from tcam.archive.listing import named_video
from tcam.datasets.labels import LabelledVideo, Mask, MaskFile, ReferringExpression, Tube, refusal
from tcam.errors import UsageError
from tcam.io.spreadsheet import Sheet, read_number
from tcam.io.storage import existing, listed_location
from tcam.text.sentences import tidy

KEYS = ("video", "text", "frame")
CORNERS = ("x0", "y0", "x1", "y1")
MAX_FRAME = 1_000_000

Box = tuple[float, ...]
Shapes = dict[int, list[Any]]  # by frame: boxes, or the URIs of masks
MaskFiles = tuple[tuple[int, str], ...]  # the frames of one object, each with the URI of its mask


@dataclass(frozen=True)
class OwnClips:
    root: str
    folder_fps: float | None = None
    test_split: str = "test"

    def sentences(self, split: str) -> list[str]:
        sentences: list[str] = []
        for shapes_by_text in self._read_labels(split).values():
            sentences.extend(shapes_by_text)
        return sentences

    def videos(self, split: str) -> list[LabelledVideo]:
        problems: list[str] = []
        videos = []
        for uri, shapes_by_text in sorted(self._read_labels(split).items()):
            videos.append(self._video(uri, shapes_by_text, problems))
        if problems:
            raise refusal(f"{self.root}/{split}.csv", problems)
        return videos

    def _video(self, uri: str, shapes_by_text: dict[str, Shapes], problems: list[str]) -> LabelledVideo:
        """Returns one video with its labels, and adds any missing file to `problems`."""
        entry = named_video(self.root, uri)
        if entry.problem:
            problems.append(f"the video {uri} is missing")
        expressions = []
        masks: dict[str, dict[int, Mask]] = {}
        object_names: dict[MaskFiles, str] = {}  # two sentences with the same masks mean one object
        for number, (text, shapes) in enumerate(sorted(shapes_by_text.items())):
            frames = sorted(shapes)
            if _has_boxes(shapes):
                span = range(frames[0], frames[-1] + 1)
                tube = _tube(shapes, span)
                expressions.append(ReferringExpression(name=str(number), text=text, frames=span, tube=tube))
                continue
            objects = []
            for files in _files_by_object(shapes):
                if files not in object_names:
                    object_names[files] = str(len(object_names))
                    masks[object_names[files]] = self._masks(files, problems)
                objects.append(object_names[files])
            expressions.append(ReferringExpression(name=str(number), text=text, frames=frames, objects=tuple(objects)))
        name = re.sub(r"[/\\:]+", "_", entry.path)
        return LabelledVideo(name=name, entry=entry, expressions=expressions, masks=masks)

    def _masks(self, files: MaskFiles, problems: list[str]) -> dict[int, Mask]:
        masks: dict[int, Mask] = {}
        for frame, uri in files:
            file = named_video(self.root, uri)
            if file.problem:
                problems.append(f"the mask {file.uri} is missing")
            masks[frame] = MaskFile(file.uri, file.fingerprint)
        return masks

    def _read_labels(self, split: str) -> dict[str, dict[str, Shapes]]:
        """Returns the shapes in the split's sheet, by the video's URI and then by sentence."""
        sheet = _open_sheet(f"{self.root}/{split}.csv")
        videos: dict[str, dict[str, Shapes]] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
        for place, cells in sheet.records():
            for name in KEYS:
                value = tidy(cells[name]) if name == "text" else cells[name]
                if not value:
                    raise UsageError(f"{place}, has no {name}.")
            frame = _frame(place, cells)
            shape = listed_location(cells["mask"], self.root) if cells.get("mask") else _box(place, cells)
            uri = listed_location(cells["video"], self.root)
            shapes = videos[uri][tidy(cells["text"])]
            if shapes and _has_boxes(shapes) != isinstance(shape, tuple):
                raise UsageError(f"{place}: a sentence has boxes or masks, not both.")
            if shape not in shapes[frame]:
                shapes[frame].append(shape)
        return videos


def _open_sheet(location: str) -> Sheet:
    known_columns = (*KEYS, *CORNERS, "mask")
    sheet = Sheet.at(existing(location, "file of labels"), ["video"], known_columns)
    columns = sheet.columns(known_columns)
    has_only_masks = "mask" in columns and not any(name in columns for name in CORNERS)
    needed = KEYS if has_only_masks else KEYS + CORNERS
    for name in needed:
        if name not in columns:
            raise UsageError(f"{sheet.uri} has no column {name!r}. It needs {KEYS}, and {CORNERS} or 'mask'.")
    return sheet


def _frame(place: str, cells: dict[str, str]) -> int:
    frame = read_number(place, cells, "frame")
    if not (frame.is_integer() and 0 <= frame <= MAX_FRAME):
        raise UsageError(f"{place}: frame {cells['frame']!r} is not a whole number from 0 to {MAX_FRAME}.")
    return int(frame)


def _box(place: str, cells: dict[str, str]) -> Box:
    if "x0" not in cells:
        raise UsageError(f"{place}, has no mask.")
    x0, y0, x1, y1 = (read_number(place, cells, name) for name in CORNERS)
    if x1 <= x0 or y1 <= y0:
        raise UsageError(f"{place}: x1 and y1 are the far corner, and have to be above x0 and y0.")
    return x0, y0, x1, y1


def _has_boxes(shapes: Shapes) -> bool:
    """Returns whether a sentence is labelled with boxes. All its shapes are of one kind."""
    on_one_frame = next(iter(shapes.values()))
    return isinstance(on_one_frame[0], tuple)


def _files_by_object(shapes: Shapes) -> list[MaskFiles]:
    """Splits a sentence's masks into objects: the first mask on each frame is the first object's, and so on."""
    objects: dict[int, list[tuple[int, str]]] = defaultdict(list)
    for frame in sorted(shapes):
        for number, uri in enumerate(shapes[frame]):
            objects[number].append((frame, uri))
    return [tuple(files) for files in objects.values()]


def _tube(shapes: Shapes, span: range) -> Tube:
    """Joins the boxes on each labelled frame into one, and interpolates them over the span."""
    frames = sorted(shapes)
    joined = []
    for frame in frames:
        top_left = np.min(shapes[frame], axis=0)[:2]
        bottom_right = np.max(shapes[frame], axis=0)[2:]
        joined.append([*top_left, *bottom_right])
    sides = [np.interp(span, frames, side) for side in np.array(joined).T]
    return Tube(np.column_stack(sides).astype(np.float32))
