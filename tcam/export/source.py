"""Goes back to an indexed video's own file."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tcam.archive.identity import unchanged_source
from tcam.errors import TcamError
from tcam.io.storage import open_binary
from tcam.types import Row
from tcam.video.folder import list_frames
from tcam.video.probe import DECODERS, probe
from tcam.video.sound import read_sound
from tcam.video.types import Frame, VideoInfo


class SourceGoneError(TcamError):
    """The findings are about pictures that can no longer be had."""


@dataclass(frozen=True)
class SourceVideo:
    info: VideoInfo
    size: tuple[int, int]  # even, as H.264 needs

    @classmethod
    def of(cls, video: Row, folder_fps: float, max_pixels: int) -> "SourceVideo":
        if not unchanged_source(video):
            raise SourceGoneError(f"{video['uri']} is gone, or has changed since it was indexed.")
        info = probe(video["uri"], folder_fps, video["stream"] or 0)
        width, height = info.shrunk_to(max_pixels)
        return cls(info, (width + width % 2, height + height % 2))

    @property
    def fps(self) -> float:
        return 1 / self.info.frame_interval_s

    def frames(self, start_s: float = 0.0) -> Iterator[Frame]:
        """Earlier ones may come first."""
        return DECODERS[self.info.decoder](self.info, self.size, min(start_s, self.info.seekable_s))

    def frames_as_shown(self) -> Iterator[Frame]:
        """All of them, at the picture's own size."""
        return DECODERS[self.info.decoder](self.info, (self.info.width, self.info.height), 0.0)

    def sound(self, start_s: float, end_s: float) -> Iterator[np.ndarray]:
        return iter(()) if self.info.decoder == "folder" else read_sound(self.info, start_s, end_s)

    def sha256(self) -> str:
        """Of the file, or of a folder's frames one after another."""
        uris, hashed = [self.info.uri], hashlib.sha256()
        if self.info.decoder == "folder":
            uris = [f"{self.info.uri}/{name}" for name in list_frames(self.info.uri)]
        for uri in uris:
            with open_binary(uri) as file:
                while part := file.read(2**23):
                    hashed.update(part)
        return hashed.hexdigest()
