"""What an export is asked to write, and where."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tcam.export.targets import Targets, stems
from tcam.io.storage import is_folder
from tcam.query.selection import Selection
from tcam.types import Row


@dataclass(frozen=True, kw_only=True)
class Task:
    selection: Selection
    out: str
    targets: Targets
    advance: Callable[[float], None]  # counts videos
    pad_s: float = 0.0  # for clips
    draws_box: bool = False
    draws_time: bool = False
    with_pictures: bool = False  # for COCO
    every_s: float = 0.0

    def file(self, default_name: str) -> str:
        return f"{self.out}/{default_name}" if is_folder(self.out) else self.out

    def stems(self) -> dict[str, str]:
        """Returns where each video's files go. All videos have a say, so that no later export takes another's name."""
        return stems([video for video in self.selection.archive if video["status"] == "ok"], self.out)

    def by_video(self) -> Iterator[tuple[Row, list[Row]]]:
        for pair in self.selection.by_video():
            yield pair
            self.advance(1)
