"""COCO JSON: an image for each tracked frame that has a mover, and an annotation for each mover on it."""

import json
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import count

import cv2
import numpy as np

from tcam.export.marks import WINDOW_S, movers_by_frame
from tcam.export.targets import Targets, one_file, starting_with
from tcam.index.reader import Index
from tcam.io.storage import replacing
from tcam.masks.regions import decode_mask, encode_mask
from tcam.query.selection import Selection
from tcam.types import Row

INFO = {"description": "Found by TCAM. No person has checked these labels."}


def write_coco(selection: Selection, out: str, targets: Targets, advance: Callable[[float], None]) -> list[str]:
    targets.require_free(
        [target := one_file(out, "coco.json")], starting_with(json.dumps({"info": INFO})[:-2].encode())
    )
    kinds = selection.findings.group_by("subject").aggregate([("category", "max")]).to_pylist()
    named = {kind["subject"] or "something": kind["category_max"] or "" for kind in kinds}
    category_ids = {name: number for number, name in enumerate(sorted(named), start=1)}
    head = {
        "info": INFO,
        "licenses": [],
        "categories": [
            {"id": number, "name": name, "supercategory": named[name]} for name, number in category_ids.items()
        ],
        "videos": [
            {"id": number, "file_name": each["path"], "uri": each["uri"]}
            for number, each in enumerate(selection.videos, 1)
        ],
    }
    image_ids, annotation_ids, track_ids = count(1), count(1), defaultdict[str, int](count(1).__next__)
    # Both lists are streamed, so one waits in a file.
    with replacing(target) as file, tempfile.TemporaryFile() as annotations:
        file.write(f'{json.dumps(head)[:-1]}, "images": ['.encode())
        for number, (video, findings) in enumerate(selection.by_video(), start=1):
            for frame, movers in _frames(selection.index, video, findings):
                image = {"id": next(image_ids), "file_name": f"{video['path']}/{frame:06d}.jpg", "video_id": number}
                image |= {"frame_id": frame, "time_s": movers[0]["time_s"]}
                image |= {"width": video["width"], "height": video["height"]}
                file.write(_item(image))
                for mover in movers:
                    ids = {"id": next(annotation_ids), "image_id": image["id"]}
                    ids["track_id"] = track_ids[mover["entity_id"]]
                    ids["category_id"] = category_ids[mover["subject"] or "something"]
                    annotations.write(_item(ids | _annotation(mover, video)))
            advance(1)
        file.write(b'], "annotations": [')
        annotations.seek(0)
        shutil.copyfileobj(annotations, file)
        file.write(b"]}\n")
    return [target]


def _item(values: Row) -> bytes:
    return f"{',' * (values['id'] > 1)}\n{json.dumps(values)}".encode()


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
    }
