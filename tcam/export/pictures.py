"""Writes the pictures of a COCO export, with the `metadata.jsonl` that Hugging Face's `datasets` reads."""

import json
import posixpath
from collections.abc import Iterator
from io import BytesIO
from itertools import groupby

from PIL import Image

from tcam.errors import TcamError, UsageError
from tcam.export.source import SourceVideo
from tcam.export.task import Task
from tcam.index.reader import visible_files
from tcam.io.record import name_of, read_entries
from tcam.types import Row
from tcam.video.types import Frame

QUALITY = 92

Labelled = tuple[Row, Row, list[Row]]  # a video, one of its images, and that image's annotations


def picture_name(video: Row, frame: int) -> str:
    return f"tcam-{video['video_id']}-{frame:06d}.jpg"


class Pictures:
    """The folder holds the pictures of one export and no others, since a loader takes whatever it finds there."""

    def __init__(self, task: Task, names: list[str]) -> None:
        """Checks that the pictures of these names can be written, and that their sources are there."""
        self._targets = task.targets
        self._folder = f"{task.out}/images"
        self._metadata = f"{self._folder}/metadata.jsonl"
        uris = [self._metadata]
        uris += [f"{self._folder}/{name}" for name in names]
        others = set(visible_files(self._folder, "")) - set(uris)
        self._remove_others(sorted(others), is_empty=not names)
        self._targets.require_free(uris)

        folder_fps = task.selection.index.settings().folder_fps
        self._sources: dict[str, SourceVideo] = {}
        for video, findings in task.selection.by_video():
            if findings:
                n_pixels = video["width"] * video["height"]
                self._sources[video["video_id"]] = SourceVideo.of(video, folder_fps, n_pixels)

    def _remove_others(self, others: list[str], is_empty: bool) -> None:
        """Removes the pictures of an earlier export, but only where the user asks for that."""
        recorded = {entry.name for entry in read_entries(self._folder)}
        for uri in others:
            if posixpath.dirname(uri) != self._folder or name_of(uri) not in recorded:
                raise UsageError(f"{self._folder} has files that are not TCAM's, such as {uri}. Name a new folder.")
        if others and is_empty:
            raise UsageError(f"Nothing is selected, so {self._folder} is left as it was. Check the condition.")
        if others and not self._targets.overwrite:
            raise UsageError(
                f"{self._folder} has pictures of an earlier export that this one leaves out ({len(others):,}). "
                "Name a new folder, or pass --overwrite to replace that export."
            )
        self._targets.remove(others)

    def written(self, labelled: Iterator[Labelled]) -> Iterator[Labelled]:
        """Writes each image, and passes it on with the name of its file."""
        with self._targets.open(self._metadata, last=True) as metadata:
            for video_id, video_images in groupby(labelled, _video_id):
                frames = enumerate(self._sources[video_id].frames_as_shown())
                for video, image, annotations in video_images:
                    frame = _advance_to(frames, image["frame_id"], video)
                    name = picture_name(video, image["frame_id"])
                    self._write_picture(name, frame)
                    line = json.dumps(_metadata(name, video, image, annotations))
                    metadata.write(f"{line}\n".encode())
                    yield video, image | {"file_name": name}, annotations

    def _write_picture(self, name: str, frame: Frame) -> None:
        picture = BytesIO()
        Image.fromarray(frame.image).save(picture, "JPEG", quality=QUALITY)
        self._targets.write(f"{self._folder}/{name}", picture.getvalue())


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
