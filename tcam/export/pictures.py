"""Writes the pictures of a COCO export, with the `metadata.jsonl` that Hugging Face's `datasets` reads."""

import json
from collections.abc import Iterator
from itertools import groupby

from tcam.errors import TcamError
from tcam.export.source import SourceVideo
from tcam.export.task import Task
from tcam.export.tracks import ObjectIds, ids_of
from tcam.types import Row
from tcam.video.jpeg import encode_jpeg
from tcam.video.types import Frame

Labelled = tuple[Row, Row, list[Row]]  # a video, one of its images, and that image's annotations


def picture_name(video: Row, frame: int) -> str:
    return f"tcam-{video['video_id']}-{frame:06d}.jpg"


class Pictures:
    """The folder holds the pictures of one export and no others, since a loader takes whatever it finds there."""

    def __init__(self, task: Task, names: list[str]) -> None:
        """Checks that the pictures of these names can be written, and that their sources are there."""
        self._task = task
        self._targets = task.targets
        self._folder = f"{task.out}/images"
        self._metadata = f"{self._folder}/metadata.jsonl"
        uris = [self._metadata]
        uris += [f"{self._folder}/{name}" for name in names]
        self._targets.reserve_folder(self._folder, uris, "pictures", is_empty=not names)

        folder_fps = task.selection.index.settings().folder_fps
        self._sources: dict[str, SourceVideo] = {}
        self._subject_ids: dict[str, ObjectIds] = {}
        for video, findings in task.selection.by_video():
            if findings:
                self._sources[video["video_id"]] = SourceVideo.as_shown(video, folder_fps)
                self._subject_ids[video["video_id"]] = ids_of(findings)

    def written(self, labelled: Iterator[Labelled]) -> Iterator[Labelled]:
        """Writes each image, and passes it on with the name of its file."""
        with self._targets.open(self._metadata, last=True) as metadata:
            for video_id, video_images in groupby(labelled, _video_id):
                frames = enumerate(self._sources[video_id].frames())
                for video, image, annotations in video_images:
                    frame = _advance_to(frames, image["frame_id"], video)
                    frame = self._task.shown(video, frame, self._subject_ids[video_id])
                    name = picture_name(video, image["frame_id"])
                    self._targets.write(f"{self._folder}/{name}", encode_jpeg(frame.image))
                    line = json.dumps(_metadata(name, video, image, annotations))
                    metadata.write(f"{line}\n".encode())
                    yield video, image | {"file_name": name}, annotations


def _video_id(labelled: Labelled) -> str:
    video, _, _ = labelled
    return video["video_id"]


def _advance_to(frames: Iterator[tuple[int, Frame]], wanted: int, video: Row) -> Frame:
    """Consumes numbered frames up to the wanted one, and returns it."""
    for number, frame in frames:
        if number == wanted:
            return frame
    raise TcamError(f"Frame {wanted} of {video['uri']} no longer decodes.")


def _metadata(name: str, video: Row, image: Row, annotations: list[Row]) -> Row:
    """Returns a picture's line of `metadata.jsonl`, which has one list for each field of the annotations."""
    objects = {}
    for key in ("bbox", "category_name", "category_id", "track_id", "caption", "score"):
        objects[key] = [annotation[key] for annotation in annotations]
    return {"file_name": name, "video": video["path"], "time_s": image["time_s"], "objects": objects}
