"""Goes back to an indexed video's own file."""

from collections.abc import Iterator
from dataclasses import dataclass

from tcam.archive.content import content_id
from tcam.archive.listing import named_video
from tcam.errors import TcamError
from tcam.types import Row
from tcam.video.probe import DECODERS, probe
from tcam.video.types import Frame, VideoInfo


class SourceGoneError(TcamError):
    """The findings are about pictures that can no longer be had."""


@dataclass(frozen=True)
class SourceVideo:
    info: VideoInfo
    size: tuple[int, int]  # even, as H.264 needs

    @classmethod
    def of(cls, video: Row, folder_fps: float, max_pixels: int) -> "SourceVideo":
        # Copying an archive changes its times, so those are not compared.
        is_other = (now := named_video(video["uri"], video["uri"])).problem or now.size_bytes != video["size_bytes"]
        if is_other or video["content_id"] not in (None, content_id(video["uri"])):
            raise SourceGoneError(f"{video['uri']} is gone, or has changed since it was indexed.")
        width, height = (info := probe(video["uri"], folder_fps)).shrunk_to(max_pixels)
        return cls(info, (width + width % 2, height + height % 2))

    @property
    def fps(self) -> float:
        return 1 / self.info.frame_interval_s

    def frames(self, start_s: float = 0.0) -> Iterator[Frame]:
        """Earlier ones may come first."""
        return DECODERS[self.info.decoder](self.info, self.size, min(start_s, self.info.seekable_s))
