"""Exports a clip of each object with its sentences, in the layout of Hugging Face's `videofolder`."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile, groupby, takewhile

import cv2
import numpy as np
import pyarrow.compute as pc
from scipy.ndimage import gaussian_filter1d

from tcam import boxes
from tcam.captioning.pixels import cut_at, square_px
from tcam.errors import TcamError
from tcam.export.source import SLACK_S, SourceVideo
from tcam.export.targets import require_folder
from tcam.export.task import Task
from tcam.export.tracks import ids_of
from tcam.index.schemas import BOX_COLUMNS
from tcam.io.storage import composed, digest
from tcam.tracking.paths import interpolated
from tcam.types import Row
from tcam.video.types import Frame
from tcam.video.writing import store_mp4

SPLITS = ("train", "test")
TEST_SHARE = 0.2  # of the cameras
SIDE_PX = 336
WINDOW_SCALE = 2.0  # of the object's length, so that the scene shows which way it goes
STEADYING_S = 0.5  # over which the window's way is smoothed, so that it does not jitter with the box


@dataclass(frozen=True)
class Example:
    video: Row
    entity: Row
    findings: list[Row]

    @property
    def camera(self) -> str:
        return composed(self.video["source"] or self.video["path"])

    @property
    def file_name(self) -> str:
        return f"tcam-{self.entity['entity_id']}.mp4"

    @property
    def length_s(self) -> float:
        return float(self.entity["end_s"] - self.entity["start_s"])

    def metadata(self) -> Row:
        """No value is null, since a loader takes each split's types from its own rows."""
        start_s = self.entity["start_s"]
        events = []
        for finding in self.findings:
            span = {edge: round(finding[edge] - start_s, 3) for edge in ("start_s", "end_s")}
            events.append({"text": finding["text"]} | span)
        caption = self.entity["caption"] or self.findings[0]["text"]
        return {
            "file_name": self.file_name,
            "text": self.entity["description"] or caption,
            "caption": caption,
            "described_by": self.entity["described_by"] if self.entity["description"] else "",
            "events": events,
            "subject": self.entity["subject"] or "something",
            "score": round(self.entity["score"], 3),
            "camera": self.camera,
            "path": self.video["path"],
            "start_s": start_s,
            "end_s": self.entity["end_s"],
            "entity_id": self.entity["entity_id"],
        }


def write_video_text(task: Task) -> list[str]:
    require_folder(task.out)
    examples = _distinct_examples(task)
    splits = split_by_camera({example.camera for example in examples})
    by_folder: dict[str, list[Example]] = {f"{task.out}/{split}": [] for split in SPLITS}
    for example in examples:
        by_folder[f"{task.out}/{splits[example.camera]}"].append(example)

    files = []
    for folder, own in by_folder.items():
        uris = [f"{folder}/{example.file_name}" for example in own]
        if own:
            uris.append(f"{folder}/metadata.jsonl")
        task.targets.reserve_folder(folder, uris, "clips", is_empty=not examples)
        files += uris

    folder_fps = task.selection.index.settings().folder_fps
    for video, of_video in groupby(examples, lambda example: example.video):
        source = SourceVideo.of(video, folder_fps, video["width"] * video["height"])
        for example in of_video:
            target = f"{task.out}/{splits[example.camera]}/{example.file_name}"
            store_mp4(task.targets, target, _frames_following(task, example, source), source.fps)
        task.advance(1)
    for folder, own in by_folder.items():
        if own:
            lines = "".join(f"{json.dumps(example.metadata())}\n" for example in own)
            task.targets.write(f"{folder}/metadata.jsonl", lines.encode(), last=True)
    return files


def split_by_camera(cameras: set[str]) -> dict[str, str]:
    """Returns each camera's split. A single camera is for training, and of several at least one is for testing."""
    shuffled = sorted(cameras, key=lambda camera: digest(camera.encode()))
    tested = math.ceil(TEST_SHARE * len(cameras)) if len(cameras) > 1 else 0
    return {camera: "test" if number < tested else "train" for number, camera in enumerate(shuffled)}


def _distinct_examples(task: Task) -> list[Example]:
    """A copy of a file is left out, and an object that is in several files gets only its longest part."""
    seen_contents = set()
    longest: dict[str, Example] = {}
    for video, findings in task.selection.by_video():
        content = video["content_id"] or video["video_id"], video["stream"] or 0
        if not findings or content in seen_contents:
            continue
        seen_contents.add(content)
        findings_by_entity = defaultdict(list)
        for finding in findings:
            findings_by_entity[finding["entity_id"]].append(finding)
        for entity in task.selection.index.rows_of("entities", video).to_pylist():
            if entity["entity_id"] not in findings_by_entity:
                continue
            example = Example(video, entity, findings_by_entity[entity["entity_id"]])
            object_id = entity["object_id"] or entity["entity_id"]
            if object_id not in longest or example.length_s > longest[object_id].length_s:
                longest[object_id] = example
    return sorted(longest.values(), key=lambda example: (example.video["video_id"], example.entity["start_s"]))


def _frames_following(task: Task, example: Example, source: SourceVideo) -> Iterator[Frame]:
    """Yields a square around the object from each frame of its time."""
    video = example.video
    start_s = example.entity["start_s"]
    end_s = example.entity["end_s"]
    rows = task.selection.index.rows_of("boxes", video, time_s=(start_s, end_s))
    rows = rows.filter(pc.field("entity_id") == example.entity["entity_id"]).sort_by("time_s")
    if not rows:
        raise TcamError(f"The index has no boxes to follow in {video['uri']}. Run `tcam annotate --force`.")
    times_s = rows["time_s"].to_numpy()
    boxes_px = np.column_stack([rows[name] for name in BOX_COLUMNS]).astype(float)
    steady_px = gaussian_filter1d(boxes_px, STEADYING_S / 2 * len(times_s) / example.length_s, axis=0, mode="nearest")
    size = video["width"], video["height"]
    subject_ids = ids_of(example.findings)

    frames = dropwhile(lambda frame: frame.time_s < start_s - SLACK_S, source.frames(start_s))
    for frame in takewhile(lambda frame: frame.time_s < end_s - SLACK_S, frames):
        [box_px] = interpolated(np.array([frame.time_s]), times_s, steady_px)
        scale = min(WINDOW_SCALE, min(size) / boxes.sizes(box_px).max())  # a wider window would be no square
        whole = task.shown(video, frame, subject_ids).image
        image = cut_at(frame.time_s, square_px(box_px, scale, size), size).of(whole)
        method = cv2.INTER_AREA if len(image) > SIDE_PX else cv2.INTER_CUBIC
        yield Frame(max(0.0, frame.time_s - start_s), cv2.resize(image, (SIDE_PX, SIDE_PX), interpolation=method))
