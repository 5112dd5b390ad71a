"""Exports the MOTChallenge format: a text file for each video, with a line for each entity on each frame."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from tcam.errors import TcamError
from tcam.export.targets import require_folder
from tcam.export.task import Task
from tcam.index.schemas import BOX_COLUMNS
from tcam.query.selection import Selection
from tcam.types import Row

COLUMNS = ["frame", "id", "left", "top", "width", "height", "score"]


def write_mot(task: Task) -> list[str]:
    require_folder(task.out)
    files = task.files(".txt")
    task.targets.require_free(list(files.values()))
    for video, findings in task.by_video():
        text = mot_text(task.selection, video, findings)
        task.targets.write(files[video["video_id"]], text.encode())
    return list(files.values())


def mot_text(selection: Selection, video: Row, findings: list[Row]) -> str:
    """Returns the file of one video. Frames, ids and pixels count from 1. An entity has its best finding's score."""
    index = selection.index
    scores = {}
    if selection.is_whole:  # an entity of which nothing could be said has a track all the same
        scores = dict.fromkeys(index.rows_of("entities", video)["entity_id"].to_pylist(), 0.0)
    for finding in sorted(findings, key=lambda finding: finding["score"]):  # the best one is stored last
        scores[finding["entity_id"]] = finding["score"]

    boxes = index.rows_of("boxes", video).to_pandas()
    if findings and boxes.empty:
        raise TcamError(f"{video['uri']} was annotated before TCAM stored boxes. `tcam annotate --force` adds them.")
    boxes = boxes[boxes.entity_id.isin(scores)]
    clips = index.rows_of("clips", video)
    tracked_frames = np.sort(pc.list_flatten(clips["frames"]).to_numpy())

    parts = [pd.DataFrame(np.zeros((0, len(COLUMNS))), columns=COLUMNS)]
    for number, (entity_id, entity_boxes) in enumerate(boxes.groupby("entity_id", sort=False), start=1):
        parts.append(_entity_lines(entity_boxes, tracked_frames, number, scores[entity_id]))
    lines = pd.concat(parts).astype({"frame": int, "id": int})
    lines = lines.sort_values(["frame", "id"])
    lines = lines.assign(x=-1, y=-1, z=-1)  # the format's world coordinates, which are unknown
    return lines.to_csv(header=False, index=False, float_format="%.2f", lineterminator="\n")


def _entity_lines(boxes: pd.DataFrame, tracked_frames: np.ndarray, number: int, score: float) -> pd.DataFrame:
    """Returns the lines of one entity. Its box is interpolated on the frames that were not tracked."""
    box_frames = boxes.frame.to_numpy()
    frames = _source_frames(box_frames, tracked_frames)
    x0, y0, x1, y1 = (np.interp(frames, box_frames, boxes[name]) for name in BOX_COLUMNS)
    return pd.DataFrame(
        {
            "frame": frames + 1,
            "id": number,
            "left": x0 + 1,
            "top": y0 + 1,
            "width": x1 - x0,
            "height": y1 - y0,
            "score": score,
        }
    )


def _source_frames(box_frames: np.ndarray, tracked_frames: np.ndarray) -> np.ndarray:
    """Returns the frames on which an entity has a box, and those that the tracker skipped between two of them."""
    positions = np.searchsorted(tracked_frames, box_frames)
    after_gaps = np.flatnonzero(np.diff(positions) > 1) + 1  # where a tracked frame lacks the entity
    runs = np.split(box_frames, after_gaps)
    return np.concatenate([np.arange(run[0], run[-1] + 1) for run in runs])
