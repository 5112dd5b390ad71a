"""Makes the frames of a report's copy of a video. The copy has all of the video, or excerpts one after another."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import cv2

from tcam.errors import BadVideoError
from tcam.export.source import SLACK_S, SourceVideo
from tcam.index.reader import Index
from tcam.types import Row
from tcam.video.types import Frame

PAD_S = 2.0  # of footage before and after a finding

Retouch = Callable[[Frame], Frame]  # changes a frame of the source, which still has its own time


@dataclass(frozen=True)
class Excerpt:
    """A span of the source that the copy shows."""

    start_s: float  # in the source
    end_s: float
    film_s: float = 0.0  # where it starts in the copy

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


def excerpts_around(findings: list[Row], duration_s: float) -> list[Excerpt]:
    """Returns the padded spans of the findings in order, joined where they touch."""
    spans: list[list[float]] = []
    for finding in sorted(findings, key=lambda finding: finding["start_s"]):
        start_s = max(0.0, finding["start_s"] - PAD_S)
        end_s = min(duration_s, finding["end_s"] + PAD_S)
        if spans and start_s <= spans[-1][1]:
            spans[-1][1] = max(spans[-1][1], end_s)
        else:
            spans.append([start_s, end_s])
    excerpts = []
    film_s = 0.0
    for start_s, end_s in spans:
        excerpts.append(Excerpt(start_s, end_s, film_s))
        film_s += end_s - start_s
    return excerpts


def source_film(source: SourceVideo, excerpts: Sequence[Excerpt], retouch: Retouch) -> Iterator[Frame]:
    """Yields the frames of the copy from the source. Where it can, it jumps over what lies between the excerpts."""
    if not source.info.seekable_s:
        yield from spliced(source.frames(), excerpts, retouch)
        return
    for excerpt in excerpts:
        yield from spliced(source.frames(excerpt.start_s), [excerpt], retouch)


def preview_film(index: Index, video: Row, excerpts: Sequence[Excerpt], retouch: Retouch) -> Iterator[Frame]:
    """Yields the frames of the copy from the small pictures that the index keeps."""

    def previews() -> Iterator[Frame]:
        for clip in index.clips_during(video, excerpts[0].start_s, excerpts[-1].end_s):
            size = [side + side % 2 for side in clip.preview.size]  # even, as H.264 needs
            for time_s, image in zip(clip.field.times_s.tolist(), clip.preview.images, strict=True):
                yield Frame(time_s, cv2.resize(image, size))

    return spliced(previews(), excerpts, retouch)


def spliced(
    frames: Iterator[Frame], excerpts: Sequence[Excerpt], retouch: Retouch = lambda frame: frame
) -> Iterator[Frame]:
    """Yields the frames that show during the excerpts, with their times in the copy."""
    splicer = Splicer(frames, retouch)
    for excerpt in excerpts:
        yield from splicer.frames_of(excerpt)


class Splicer:
    """Cuts excerpts out of one stream of frames, in order."""

    def __init__(self, frames: Iterator[Frame], retouch: Retouch = lambda frame: frame) -> None:
        first = next(frames, None)
        if first is None:
            raise BadVideoError("no frame of the video can be decoded")
        self.shown = first
        self._upcoming = next(frames, None)
        self._frames = frames
        self._retouch = retouch

    def frames_of(self, excerpt: Excerpt) -> Iterator[Frame]:
        # An excerpt opens with the frame that is on screen at its start.
        while self._upcoming and self._upcoming.time_s <= excerpt.start_s + SLACK_S:
            self._advance(self._upcoming)
        yield Frame(excerpt.film_s, self._retouch(self.shown).image)
        while self._upcoming and self._upcoming.time_s < excerpt.end_s - SLACK_S:
            self._advance(self._upcoming)
            yield Frame(excerpt.film_s + self.shown.time_s - excerpt.start_s, self._retouch(self.shown).image)

    def _advance(self, upcoming: Frame) -> None:
        self.shown = upcoming
        self._upcoming = next(self._frames, None)
