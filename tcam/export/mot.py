"""The MOTChallenge format: a text file for each video, with a line for each entity on each frame."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from tcam.errors import TcamError
from tcam.export.targets import require_folder
from tcam.export.task import Task
from tcam.index.reader import Index
from tcam.index.schemas import BOX_COLUMNS
from tcam.types import Row

COLUMNS = ["frame", "id", "left", "top", "width", "height", "score"]


def write_mot(task: Task) -> list[str]:
    require_folder(task.out)
    stems = task.stems()
    files = {video["video_id"]: f"{stems[video['video_id']]}.txt" for video in task.selection.videos}
    task.targets.require_free(list(files.values()))
    for video, findings in task.by_video():
        task.targets.write(files[video["video_id"]], mot_text(task.selection.index, video, findings).encode())
    return list(files.values())


def mot_text(index: Index, video: Row, findings: list[Row]) -> str:
    """Frames, ids and pixels count from 1. An entity's score is that of its best finding."""
    scores = {each["entity_id"]: each["score"] for each in sorted(findings, key=lambda each: each["score"])}
    rows = index.rows_of("boxes", video).to_pandas()
    if findings and rows.empty:
        raise TcamError(f"{video['uri']} was annotated before TCAM stored boxes. `tcam annotate --force` adds them.")
    tracked = np.sort(pc.list_flatten(index.rows_of("clips", video)["frames"]).to_numpy())
    parts = [pd.DataFrame(np.zeros((0, len(COLUMNS))), columns=COLUMNS)]
    for number, (entity_id, own) in enumerate(rows[rows.entity_id.isin(scores)].groupby("entity_id", sort=False), 1):
        frames = _source_frames(known := own.frame.to_numpy(), tracked)
        x0, y0, x1, y1 = (np.interp(frames, known, own[name]) for name in BOX_COLUMNS)
        values = frames + 1, number, x0 + 1, y0 + 1, x1 - x0, y1 - y0, scores[entity_id]
        parts.append(pd.DataFrame(dict(zip(COLUMNS, values, strict=True))))
    lines = pd.concat(parts).astype({"frame": int, "id": int}).sort_values(["frame", "id"]).assign(x=-1, y=-1, z=-1)
    return lines.to_csv(header=False, index=False, float_format="%.2f", lineterminator="\n")


def _source_frames(known: np.ndarray, tracked: np.ndarray) -> np.ndarray:
    """With the frames that the tracker skipped between two on which the entity has a box."""
    runs = np.split(known, np.flatnonzero(np.diff(np.searchsorted(tracked, known)) > 1) + 1)
    return np.concatenate([np.arange(run[0], run[-1] + 1) for run in runs])
