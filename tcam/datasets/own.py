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

KEYS, CORNERS = ("video", "text", "frame"), ("x0", "y0", "x1", "y1")
MAX_FRAME = 1_000_000

Box = tuple[float, ...]
Shapes = dict[int, list[Any]]  # by frame: boxes, or the URIs of masks


@dataclass(frozen=True)
class OwnClips:
    root: str
    folder_fps: float | None = None
    test_split: str = "test"

    def sentences(self, split: str) -> list[str]:
        return [text for texts in self._rows(split).values() for text in texts]

    def videos(self, split: str) -> list[LabelledVideo]:
        videos, problems = [], []
        for uri, texts in sorted(self._rows(split).items()):
            entry = named_video(self.root, uri)
            problems += [f"the video {uri} is missing"] if entry.problem else []
            expressions: list[ReferringExpression] = []
            masks: dict[str, dict[int, Mask]] = defaultdict(dict)
            owners: dict[tuple[tuple[int, str], ...], str] = {}  # two sentences with the same masks mean one object
            for number, (text, shapes) in enumerate(sorted(texts.items())):
                frames = sorted(shapes)
                if isinstance(shapes[frames[0]][0], tuple):
                    span = range(frames[0], frames[-1] + 1)
                    tube = _tube(shapes, span)
                    expressions.append(ReferringExpression(name=str(number), text=text, frames=span, tube=tube))
                    continue
                objects = []
                for layer in range(max(map(len, shapes.values()))):
                    files = tuple((frame, shapes[frame][layer]) for frame in frames if layer < len(shapes[frame]))
                    if files not in owners:
                        found = {frame: named_video(self.root, file) for frame, file in files}
                        problems += [f"the mask {file.uri} is missing" for file in found.values() if file.problem]
                        owners[files] = str(len(owners))
                        masks[owners[files]] = {at: MaskFile(file.uri, file.fingerprint) for at, file in found.items()}
                    objects.append(owners[files])
                expressions.append(
                    ReferringExpression(name=str(number), text=text, frames=frames, objects=tuple(objects))
                )
            name = re.sub(r"[/\\:]+", "_", entry.path)
            videos.append(LabelledVideo(name=name, entry=entry, expressions=expressions, masks=dict(masks)))
        if problems:
            raise refusal(f"{self.root}/{split}.csv", problems)
        return videos

    def _rows(self, split: str) -> dict[str, dict[str, Shapes]]:
        sheet = Sheet.at(existing(f"{self.root}/{split}.csv", "file of labels"), ["video"], (*KEYS, *CORNERS, "mask"))
        columns = sheet.columns((*KEYS, *CORNERS, "mask"))
        needed = (*KEYS, *(() if "mask" in columns and not set(CORNERS) & set(columns) else CORNERS))
        if missing := [name for name in needed if name not in columns]:
            raise UsageError(f"{sheet.uri} has no column {missing[0]!r}. It needs {KEYS}, and {CORNERS} or 'mask'.")
        videos: dict[str, dict[str, Shapes]] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
        for place, cells in sheet.records():
            if empty := [name for name in KEYS if not (tidy(cells[name]) if name == "text" else cells[name])]:
                raise UsageError(f"{place}, has no {empty[0]}.")
            frame = read_number(place, cells, "frame")
            if not (frame.is_integer() and 0 <= frame <= MAX_FRAME):
                raise UsageError(f"{place}: frame {cells['frame']!r} is not a whole number from 0 to {MAX_FRAME}.")
            shape = listed_location(cells["mask"], self.root) if cells.get("mask") else _box(place, cells)
            shapes = videos[listed_location(cells["video"], self.root)][tidy(cells["text"])]
            if shapes and type(next(iter(shapes.values()))[0]) is not type(shape):
                raise UsageError(f"{place}: a sentence has boxes or masks, not both.")
            if shape not in shapes[int(frame)]:
                shapes[int(frame)].append(shape)
        return videos


def _box(place: str, cells: dict[str, str]) -> Box:
    if "x0" not in cells:
        raise UsageError(f"{place}, has no mask.")
    x0, y0, x1, y1 = (read_number(place, cells, name) for name in CORNERS)
    if x1 <= x0 or y1 <= y0:
        raise UsageError(f"{place}: x1 and y1 are the far corner, and have to be above x0 and y0.")
    return x0, y0, x1, y1


def _tube(shapes: Shapes, span: range) -> Tube:
    """Boxes on one frame are joined, and those of the frames between are interpolated."""
    frames = sorted(shapes)
    joined = np.array([[*np.min(shapes[frame], axis=0)[:2], *np.max(shapes[frame], axis=0)[2:]] for frame in frames])
    return Tube(np.column_stack([np.interp(span, frames, side) for side in joined.T]).astype(np.float32))
