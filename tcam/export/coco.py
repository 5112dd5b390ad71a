"""COCO JSON: an image for each tracked frame that has a mover, and an annotation for each mover on it."""

import json
import math
import posixpath
import shutil
from collections import defaultdict
from collections.abc import Iterator
from itertools import count

import cv2
import numpy as np

from tcam.errors import UsageError
from tcam.export.marks import WINDOW_S, movers_by_frame
from tcam.export.pictures import Pictures, picture_name
from tcam.export.targets import require_folder
from tcam.export.task import Task
from tcam.index.reader import Index
from tcam.io.outputs import scratch_file
from tcam.io.storage import exists
from tcam.io.times import local_time
from tcam.query.selection import Selection
from tcam.tracking.masks.regions import decode_mask, encode_mask
from tcam.types import Row

INFO = {"description": "Found by TCAM. No person has checked these labels."}


def write_coco(task: Task) -> list[str]:
    if task.with_pictures:
        require_folder(task.out)
    target = f"{task.out}/coco.json" if task.with_pictures else task.file("coco.json")
    task.targets.require_free([target])
    if not (task.with_pictures or task.targets.overwrite) and _labels_pictures(target):
        raise UsageError(
            f"{target} labels the pictures beside it. Add --pictures, name another file, or pass --overwrite."
        )
    head = _head(task.selection)
    labelled = _labelled(task, {category["name"]: category["id"] for category in head["categories"]})
    if task.with_pictures:
        labelled = Pictures(task, _picture_names(task)).written(labelled)
    # Both lists are streamed, so one waits in a file.
    with task.targets.open(target, last=True) as draft, scratch_file(target) as scratch, scratch.open("w+b") as waiting:
        draft.write(f'{json.dumps(head)[:-1]}, "images": ['.encode())
        for _, image, annotations in labelled:
            draft.write(_item(image))
            waiting.writelines(map(_item, annotations))
        draft.write(b'], "annotations": [')
        waiting.seek(0)
        shutil.copyfileobj(waiting, draft)
        draft.write(b"]}\n")
    return [target]


def _labels_pictures(uri: str) -> bool:
    """Tells whether a file is that of an earlier export with pictures, which would be left without their labels."""
    folder, name = posixpath.split(uri)
    return name == "coco.json" and exists(uri) and exists(f"{folder}/images/metadata.jsonl")


def _picture_names(task: Task) -> list[str]:
    names = []
    for video, findings in task.selection.by_video():
        names += [picture_name(video, frame) for frame, _ in _thinned_frames(task, video, findings)]
    return names


def _head(selection: Selection) -> Row:
    kinds = selection.findings.group_by("subject").aggregate([("category", "max")]).to_pylist()
    named = {kind["subject"] or "something": kind["category_max"] or "" for kind in kinds}
    categories = [
        {"id": number, "name": name, "supercategory": named[name]} for number, name in enumerate(sorted(named), 1)
    ]
    videos = [
        {"id": number, "file_name": each["path"], "uri": each["uri"]} for number, each in enumerate(selection.videos, 1)
    ]
    return {"info": INFO, "licenses": [], "categories": categories, "videos": videos}


def _labelled(task: Task, category_ids: dict[str, int]) -> Iterator[tuple[Row, Row, list[Row]]]:
    """Each image, with its video before it and its annotations after it. An object has one track through its files."""
    zone = task.selection.index.settings().timezone
    image_ids, annotation_ids, track_ids = count(1), count(1), defaultdict[str, int](count(1).__next__)
    for number, (video, findings) in enumerate(task.by_video(), start=1):
        for frame, movers in _thinned_frames(task, video, findings):
            time_s = movers[0]["time_s"]
            at = local_time(video["recorded_at"], time_s, zone)
            image = {"id": next(image_ids), "file_name": f"{video['path']}/{frame:06d}.jpg", "video_id": number}
            image |= {"frame_id": frame, "time_s": time_s, "width": video["width"], "height": video["height"]}
            image |= {"date_captured": at and at.isoformat(), "camera_motion": movers[0]["camera_motion"]}
            annotations = [
                {"id": next(annotation_ids), "image_id": image["id"], "track_id": track_ids[mover["object_id"]]}
                | {"category_id": category_ids[mover["subject"] or "something"]}
                | _annotation(mover, video)
                for mover in movers
            ]
            yield video, image, annotations


def _item(values: Row) -> bytes:
    return f"{',' * (values['id'] > 1)}\n{json.dumps(values)}".encode()


def _thinned_frames(task: Task, video: Row, findings: list[Row]) -> Iterator[tuple[int, list[Row]]]:
    """Yields the frames that `--every` leaves."""
    due_s = -math.inf
    for frame, movers in _frames(task.selection.index, video, findings):
        time_s = movers[0]["time_s"]
        if time_s >= due_s:
            due_s = time_s + task.every_s - 1e-3
            yield frame, movers


def _frames(index: Index, video: Row, findings: list[Row]) -> Iterator[tuple[int, list[Row]]]:
    """Each mover with its best finding on that frame."""
    by_id = {finding["expression_id"]: finding for finding in findings}
    for start_s in np.arange(0, video["duration_s"], WINDOW_S).tolist() if findings else ():
        regions = index.regions_of(video, start_s, start_s + WINDOW_S).to_pylist()
        for frame, movers in movers_by_frame(regions, by_id).items():
            yield frame, [best for best, *_ in movers]


def _annotation(row: Row, video: Row) -> Row:
    small = decode_mask(row["mask"], row["mask_height"], row["mask_width"])
    mask = (cv2.resize(255 * small, (video["width"], video["height"])) > 127).astype(np.uint8)
    return {
        "bbox": list(cv2.boundingRect(mask)),
        "area": cv2.countNonZero(mask),
        "segmentation": {"size": list(mask.shape), "counts": encode_mask(mask)},
        "iscrowd": 0,
        "score": round(row["score"], 4),
        "caption": row["text"],
        "category_name": row["subject"] or "something",  # FiftyOne fails on a field called `label`
    }
