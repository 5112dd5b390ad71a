"""Exports COCO JSON: an image for each tracked frame that has a mover, and an annotation for each mover on it."""

import json
import math
import posixpath
import shutil
from collections.abc import Iterator
from itertools import count

import cv2
import numpy as np

from tcam.errors import UsageError
from tcam.export.marks import WINDOW_S, movers_by_frame
from tcam.export.pictures import Labelled, Pictures, picture_name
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
    target = _target(task)
    header = _header(task.selection)
    category_ids = {category["name"]: category["id"] for category in header["categories"]}
    labelled = _labelled_images(task, category_ids)
    if task.options.pictures:
        pictures = Pictures(task, _picture_names(task))
        labelled = pictures.written(labelled)
    _write_json(task, target, header, labelled)
    return [target]


def _target(task: Task) -> str:
    """Returns the JSON file to write, after checking that it may be written."""
    if task.options.pictures:
        require_folder(task.out)
        target = f"{task.out}/coco.json"
    else:
        target = task.file("coco.json")
    task.targets.require_free([target])
    if not (task.options.pictures or task.targets.overwrite) and _labels_pictures(target):
        raise UsageError(
            f"{target} labels the pictures beside it. Add --pictures, name another file, or pass --overwrite."
        )
    return target


def _write_json(task: Task, target: str, header: Row, labelled: Iterator[Labelled]) -> None:
    """Streams the images and the annotations. They arrive together, so the annotations wait in a scratch file."""
    open_header = json.dumps(header).removesuffix("}")
    with (
        task.targets.open(target, last=True) as draft,
        scratch_file(target) as scratch,
        scratch.open("w+b") as waiting,
    ):
        draft.write(f'{open_header}, "images": ['.encode())
        for _, image, annotations in labelled:
            draft.write(_list_item(image))
            for annotation in annotations:
                waiting.write(_list_item(annotation))
        draft.write(b'], "annotations": [')
        waiting.seek(0)
        shutil.copyfileobj(waiting, draft)
        draft.write(b"]}\n")


def _labels_pictures(uri: str) -> bool:
    """Tells whether a file is that of an earlier export with pictures, which would be left without their labels."""
    folder, name = posixpath.split(uri)
    return name == "coco.json" and exists(uri) and exists(f"{folder}/images/metadata.jsonl")


def _picture_names(task: Task) -> list[str]:
    names = []
    for video, findings in task.selection.by_video():
        names += [picture_name(video, frame) for frame, _ in _thinned_frames(task, video, findings)]
    return names


def _header(selection: Selection) -> Row:
    """Returns all of the file but its images and annotations."""
    supercategories = {}
    for row in selection.findings.group_by("subject").aggregate([("category", "max")]).to_pylist():
        supercategories[_category_name(row)] = row["category_max"] or ""
    categories = []
    for number, name in enumerate(sorted(supercategories), start=1):
        categories.append({"id": number, "name": name, "supercategory": supercategories[name]})

    videos = []
    for number, video in enumerate(selection.videos, start=1):
        videos.append({"id": number, "file_name": video["path"], "uri": video["uri"]})
    return {"info": INFO, "licenses": [], "categories": categories, "videos": videos}


def _category_name(finding: Row) -> str:
    return finding["subject"] or "something"


def _labelled_images(task: Task, category_ids: dict[str, int]) -> Iterator[Labelled]:
    """Yields each image with its video and its annotations. An object keeps one track id through all of its files."""
    zone = task.selection.index.settings().timezone
    image_ids = count(1)
    annotation_ids = count(1)
    track_ids: dict[str, int] = {}
    for video_number, (video, findings) in enumerate(task.by_video(), start=1):
        for frame, movers in _thinned_frames(task, video, findings):
            time_s = movers[0]["time_s"]
            captured_at = local_time(video["recorded_at"], time_s, zone)
            image = {
                "id": next(image_ids),
                "file_name": f"{video['path']}/{frame:06d}.jpg",
                "video_id": video_number,
                "frame_id": frame,
                "time_s": time_s,
                "width": video["width"],
                "height": video["height"],
                "date_captured": captured_at.isoformat() if captured_at else None,
                "camera_motion": movers[0]["camera_motion"],
            }
            annotations = []
            for mover in movers:
                ids = {
                    "id": next(annotation_ids),
                    "image_id": image["id"],
                    "track_id": track_ids.setdefault(mover["object_id"], len(track_ids) + 1),
                    "category_id": category_ids[_category_name(mover)],
                }
                annotations.append(ids | _annotation(mover, video))
            yield video, image, annotations


def _list_item(values: Row) -> bytes:
    """Returns an image or an annotation as a line of its list. The first of each list has the id 1."""
    separator = "," if values["id"] > 1 else ""
    return f"{separator}\n{json.dumps(values)}".encode()


def _thinned_frames(task: Task, video: Row, findings: list[Row]) -> Iterator[tuple[int, list[Row]]]:
    """Yields the frames that `--every` leaves."""
    due_s = -math.inf
    for frame, movers in _frames(task.selection.index, video, findings):
        time_s = movers[0]["time_s"]
        if time_s >= due_s:
            due_s = time_s + task.options.every_s - 1e-3
            yield frame, movers


def _frames(index: Index, video: Row, findings: list[Row]) -> Iterator[tuple[int, list[Row]]]:
    """Yields the number of each frame that has movers, with the best finding of each mover on that frame."""
    if not findings:
        return
    by_id = {finding["expression_id"]: finding for finding in findings}
    for start_s in np.arange(0, video["duration_s"], WINDOW_S).tolist():
        regions = index.regions_of(video, start_s, start_s + WINDOW_S).to_pylist()
        for frame, movers in movers_by_frame(regions, by_id).items():
            yield frame, [mover_findings[0] for mover_findings in movers]


def _annotation(row: Row, video: Row) -> Row:
    small = decode_mask(row["mask"], row["mask_height"], row["mask_width"])
    full_size = cv2.resize(255 * small, (video["width"], video["height"]))
    mask = (full_size > 127).astype(np.uint8)
    return {
        "bbox": list(cv2.boundingRect(mask)),
        "area": cv2.countNonZero(mask),
        "segmentation": {"size": list(mask.shape), "counts": encode_mask(mask)},
        "iscrowd": 0,
        "score": round(row["score"], 4),
        "caption": row["text"],
        "category_name": _category_name(row),  # FiftyOne fails on a field called `label`
    }
