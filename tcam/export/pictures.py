"""The pictures of a COCO export, with the `metadata.jsonl` that Hugging Face's `datasets` reads."""

import json
from collections.abc import Iterator
from io import BytesIO
from itertools import groupby

from PIL import Image

from tcam.errors import TcamError, UsageError
from tcam.export.source import SourceVideo
from tcam.export.targets import starting_with
from tcam.export.task import Task
from tcam.index.reader import visible_files
from tcam.io.storage import in_parallel, read_range, remove, replacing, write_bytes
from tcam.types import Row

COMMENT, QUALITY = b"Written by TCAM", 92
METADATA_START = b'{"file_name": "tcam-'

Labelled = tuple[Row, Row, list[Row]]  # a video, one of its images, and the annotations of that


class Pictures:
    """The folder ends with just this export's, since a loader takes whatever it finds there."""

    def __init__(self, task: Task) -> None:
        self._folder, folder_fps = f"{task.out}/images", task.selection.index.settings().folder_fps
        self._metadata = f"{self._folder}/metadata.jsonl"
        task.targets.require_free([self._metadata], starting_with(METADATA_START))
        self._earlier = [uri for uri in visible_files(self._folder, "") if uri != self._metadata]
        if not all(in_parallel(lambda uri: COMMENT in read_range(uri, 0, 100), self._earlier)):
            raise UsageError(f"{self._folder} has files that are not TCAM's. Name a new folder.")
        wanted = set(task.selection.findings["video_id"].to_pylist())
        videos = [video for video in task.selection.videos if video["video_id"] in wanted]
        self._sources = {
            each["video_id"]: SourceVideo.of(each, folder_fps, each["width"] * each["height"]) for each in videos
        }

    def written(self, labelled: Iterator[Labelled]) -> Iterator[Labelled]:
        """Each image gets the name of its file."""
        stale = set(self._earlier)
        with replacing(self._metadata) as metadata:
            for video_id, own in groupby(labelled, lambda each: each[0]["video_id"]):
                frames = enumerate(self._sources[video_id].frames_as_shown())
                for video, image, annotations in own:
                    frame = next((each for number, each in frames if number == image["frame_id"]), None)
                    if frame is None:
                        raise TcamError(f"Frame {image['frame_id']} of {video['uri']} no longer decodes.")
                    name = f"tcam-{video_id}-{image['frame_id']:06d}.jpg"
                    Image.fromarray(frame.image).save(picture := BytesIO(), "JPEG", quality=QUALITY, comment=COMMENT)
                    write_bytes(uri := f"{self._folder}/{name}", picture.getvalue())
                    stale.discard(uri)
                    metadata.write(f"{json.dumps(_metadata(name, video, image, annotations))}\n".encode())
                    yield video, image | {"file_name": name}, annotations
        in_parallel(remove, sorted(stale))


def _metadata(name: str, video: Row, image: Row, annotations: list[Row]) -> Row:
    objects = {
        key: [each[key] for each in annotations]
        for key in ("bbox", "category_name", "category_id", "track_id", "caption", "score")
    }
    return {"file_name": name, "video": video["path"], "time_s": image["time_s"], "objects": objects}
