"""Shots of real footage, with the true boxes of the objects that have been labelled in them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
from pycocotools import mask as rle

from benchmarks.scoreboard.clips import SCENES
from benchmarks.scoreboard.paths import BOX, read_labels
from tcam import boxes
from tcam.index.reader import Index
from tcam.tracking.segmenter import DescribedTracks, MotionSegmenter
from tcam.tracking.shot import Shot
from tcam.tracking.tracker import read_shot

ON_OBJECT_IOU = 0.35  # the labels are loose
ONE_SCENE = ("CAVIAR", "SLEAP", "UAV123")  # the clips of each share a camera or a place


@dataclass(frozen=True, kw_only=True)
class LabelledShot:
    name: str
    set_name: str
    shot: Shot
    described: list[DescribedTracks | None]
    truth_px: np.ndarray  # (objects, frames, 4), which is NaN where an object has no box
    moves: np.ndarray  # (objects,)

    @property
    def scene(self) -> str:
        """Cross-validation keeps a scene's clips on one side."""
        source = self.name.partition("-")[0]
        return source if source in ONE_SCENE else self.name

    def overlaps(self, frames: range, boxes_px: np.ndarray) -> np.ndarray:
        """Returns (objects, frames): the IoU of these boxes with each true object."""
        return np.nan_to_num(boxes.iou(self.truth_px[:, frames], boxes_px))


def real_shots(data: Path, work: Path, set_name: str, segmenter: MotionSegmenter) -> Iterator[LabelledShot]:
    """Reads the extraction that the scoreboard has kept of a set's development part."""
    index = Index(str(work / "development" / set_name / "original" / "index"))
    for video in index.videos():
        name = Path(video["uri"]).stem
        if set_name == "scenes" and any(SCENES[name].get("objects", {"any": 1}).values()):
            continue  # only a scene in which nothing moves is fully labelled
        truth_px = _true_boxes(data / set_name, name, video["n_frames"])
        for _, clips in groupby(index.clips_of(video), key=lambda clip: clip.shot):
            shot, described = read_shot(list(clips), segmenter)
            own_px = truth_px[:, np.concatenate([clip.frames for clip in shot.clips])]
            moves = np.array([set_name != "tracking" or _travels(path_px) for path_px in truth_px], bool)
            yield LabelledShot(
                name=name, set_name=set_name, shot=shot, described=described, truth_px=own_px, moves=moves
            )


def _true_boxes(folder: Path, name: str, frames: int) -> np.ndarray:
    paths_px = []
    if (folder / f"{name}.txt").exists():
        labels = read_labels(folder / f"{name}.txt")
        for _, own in labels[labels.frame < frames].groupby("id"):
            paths_px.append(np.full((frames, 4), np.nan))
            paths_px[-1][own.frame] = own[BOX]
    elif (folder / "masks.json").exists():
        for codes in json.loads((folder / "masks.json").read_text())[name].values():
            found = np.array([rle.toBbox(code) if code else np.full(4, np.nan) for code in codes])
            paths_px.append(np.hstack([found[:, :2], found[:, :2] + found[:, 2:]]))
    return np.reshape(paths_px, (-1, frames, 4))


def _travels(path_px: np.ndarray) -> bool:
    seen_px = path_px[~np.isnan(path_px[:, 0])]
    return bool(np.linalg.norm(np.ptp(boxes.centres(seen_px), axis=0)) > boxes.sizes(seen_px).mean() / 2)
