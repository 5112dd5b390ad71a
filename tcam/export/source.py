"""Reads the original file of an indexed video."""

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
    """A video's file is gone or has changed, so the frames that its findings describe cannot be read."""


@dataclass(frozen=True)
class SourceVideo:
    """The file of an indexed video, and the size at which an export decodes it."""

    info: VideoInfo
    size: tuple[int, int]  # even, as H.264 needs

    @classmethod
    def of(cls, video: Row, folder_fps: float, max_pixels: int) -> "SourceVideo":
        """Returns the source of a row of `videos`, with a size of about `max_pixels` at most."""
        if not unchanged_source(video):
            raise SourceGoneError(f"{video['uri']} is gone, or has changed since it was indexed.")
        info = probe(video["uri"], folder_fps, video["stream"] or 0)
        width, height = info.shrunk_to(max_pixels)
        return cls(info, (width + width % 2, height + height % 2))

    @property
    def fps(self) -> float:
        return 1 / self.info.frame_interval_s

    def frames(self, start_s: float = 0.0) -> Iterator[Frame]:
        """Returns the frames from this time on. Seeking is not exact, so earlier frames may come first."""
        decode = DECODERS[self.info.decoder]
        return decode(self.info, self.size, min(start_s, self.info.seekable_s))

    def frames_as_shown(self) -> Iterator[Frame]:
        """Returns all frames, at the picture's own size."""
        decode = DECODERS[self.info.decoder]
        return decode(self.info, (self.info.width, self.info.height), 0.0)

    def sound(self, start_s: float, end_s: float) -> Iterator[np.ndarray]:
        """Returns the sound of a span, in parts. A folder of frames has none."""
        if self.info.decoder == "folder":
            return iter(())
        return read_sound(self.info, start_s, end_s)

    def sha256(self) -> str:
        """Returns the hash of the file, or of a folder's frames one after another."""
        if self.info.decoder == "folder":
            uris = [f"{self.info.uri}/{name}" for name in list_frames(self.info.uri)]
        else:
            uris = [self.info.uri]
        hasher = hashlib.sha256()
        for uri in uris:
            with open_binary(uri) as file:
                while part := file.read(2**23):
                    hasher.update(part)
        return hasher.hexdigest()
