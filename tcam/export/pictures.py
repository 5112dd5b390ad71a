"""The pictures of a COCO export, with the `metadata.jsonl` that Hugging Face's `datasets` reads."""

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

QUALITY = 92

Labelled = tuple[Row, Row, list[Row]]  # a video, one of its images, and the annotations of that


def picture_name(video: Row, frame: int) -> str:
    return f"tcam-{video['video_id']}-{frame:06d}.jpg"


class Pictures:
    """The folder holds the pictures of one export and no others, since a loader takes whatever it finds there."""

    def __init__(self, task: Task, names: list[str]) -> None:
        self._targets = task.targets
        self._folder = f"{task.out}/images"
        self._metadata = f"{self._folder}/metadata.jsonl"
        uris = [self._metadata, *(f"{self._folder}/{name}" for name in names)]
        self._remove_others(sorted(set(visible_files(self._folder, "")) - set(uris)), is_empty=not names)
        self._targets.require_free(uris)
        folder_fps = task.selection.index.settings().folder_fps
        self._sources = {
            video["video_id"]: SourceVideo.of(video, folder_fps, video["width"] * video["height"])
            for video, findings in task.selection.by_video()
            if findings
        }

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
            for video_id, own in groupby(labelled, lambda item: item[0]["video_id"]):
                frames = enumerate(self._sources[video_id].frames_as_shown())
                for video, image, annotations in own:
                    frame = next((frame for number, frame in frames if number == image["frame_id"]), None)
                    if frame is None:
                        raise TcamError(f"Frame {image['frame_id']} of {video['uri']} no longer decodes.")
                    name = picture_name(video, image["frame_id"])
                    picture = BytesIO()
                    Image.fromarray(frame.image).save(picture, "JPEG", quality=QUALITY)
                    self._targets.write(f"{self._folder}/{name}", picture.getvalue())
                    metadata.write(f"{json.dumps(_metadata(name, video, image, annotations))}\n".encode())
                    yield video, image | {"file_name": name}, annotations


def _metadata(name: str, video: Row, image: Row, annotations: list[Row]) -> Row:
    objects = {
        key: [each[key] for each in annotations]
        for key in ("bbox", "category_name", "category_id", "track_id", "caption", "score")
    }
    return {"file_name": name, "video": video["path"], "time_s": image["time_s"], "objects": objects}
