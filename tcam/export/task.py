"""What an export is asked to write, and where."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tcam.export.blur import Blur
from tcam.export.targets import Targets, stems
from tcam.export.tracks import ObjectIds
from tcam.io.storage import is_folder
from tcam.query.selection import Selection
from tcam.types import Row
from tcam.video.types import Frame


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of the formats, named as the flags of `tcam export` are."""

    pad_s: float | None = None  # for clips, as are the next three
    box: bool = False
    caption: bool = True
    time: bool = False
    pictures: bool = False  # for COCO, as is the next
    every_s: float = 0.0
    blur: bool = False  # for all that shows footage


@dataclass(frozen=True, kw_only=True)
class Task:
    """One export: the findings, the place to write them, and the options of the formats."""

    selection: Selection
    out: str
    targets: Targets
    options: Options
    blur: Blur | None
    advance: Callable[[float], None]  # reports progress, in videos

    def shown(self, video: Row, frame: Frame, subject_ids: ObjectIds) -> Frame:
        """Returns a frame of a video as this export may show it."""
        return self.blur.apply(video, frame, subject_ids) if self.blur else frame

    def file(self, default_name: str) -> str:
        """Returns the file to write: `out` itself, or the file of this name inside it if `out` is a folder."""
        return f"{self.out}/{default_name}" if is_folder(self.out) else self.out

    def stems(self) -> dict[str, str]:
        """Returns, by video id, where the video's files go, without an extension."""
        # Names are chosen among all videos of the archive, so that a later export never takes another video's name.
        videos = [video for video in self.selection.archive if video["status"] == "ok"]
        return stems(videos, self.out)

    def files(self, extension: str) -> dict[str, str]:
        """Returns, by video id, a file with this extension for each selected video."""
        video_stems = self.stems()
        return {video["video_id"]: video_stems[video["video_id"]] + extension for video in self.selection.videos}

    def by_video(self) -> Iterator[tuple[Row, list[Row]]]:
        """Yields each selected video with its findings, and reports the progress."""
        for video, findings in self.selection.by_video():
            yield video, findings
            self.advance(1)
