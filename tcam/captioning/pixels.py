"""Cuts objects out of a video's source, or out of its preview if the source has gone."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import groupby

import numpy as np

from tcam import boxes
from tcam.archive.identity import unchanged_source
from tcam.config.settings import Settings
from tcam.index.clips import read_clips
from tcam.index.parquet import rows_of_video
from tcam.index.schemas import schema_of
from tcam.types import Row
from tcam.video.isolated import DecoderProcess
from tcam.video.stills import read_crops
from tcam.video.types import Cut

CLIP_STARTS = schema_of("clips", ["video_id", "start_s"])


def square_px(box_px: np.ndarray, scale: float, size: tuple[int, int]) -> np.ndarray:
    """Returns a square that is `scale` times as long as the box, moved and narrowed to lie inside the picture."""
    sides_px = np.minimum(scale * boxes.sizes(box_px).max(), size)
    corner_px = (boxes.centres(box_px) - sides_px / 2).clip(0, size - sides_px)
    return np.concatenate([corner_px, corner_px + sides_px])


def cut_at(time_s: float, window_px: np.ndarray, size: tuple[int, int], longest_px: int | None = None) -> Cut:
    return Cut(float(time_s), tuple((window_px / np.tile(size, 2)).tolist()), longest_px)


class VideoPixels:
    def __init__(
        self, video: Row, file_of: Callable[[str, Row], str], settings: Settings, decoder: DecoderProcess
    ) -> None:
        self._video = video
        self._file_of = file_of
        self._settings = settings
        self._decoder = decoder

    @cached_property
    def has_source(self) -> bool:
        return unchanged_source(self._video) is not None

    def cut(self, cuts: Sequence[Cut]) -> list[np.ndarray]:
        """Returns a picture for each cut. Their times are those of tracked frames, in any order."""
        in_order = sorted(set(cuts), key=lambda cut: cut.time_s)
        images = self._from_source(in_order) if self.has_source else self._from_preview(in_order)
        by_cut = dict(zip(in_order, images, strict=True))
        return [by_cut[cut] for cut in cuts]

    def _from_source(self, cuts: list[Cut]) -> list[np.ndarray]:
        arguments = self._video["uri"], self._settings.folder_fps, self._video["stream"] or 0, cuts
        return list(self._decoder.stream(self._settings.decode_timeout_s, read_crops, *arguments))

    def _from_preview(self, cuts: list[Cut]) -> list[np.ndarray]:
        starts = rows_of_video(self._file_of("clips", self._video), CLIP_STARTS, self._video["video_id"])
        starts_s = np.concatenate([part["start_s"].to_numpy() for part in starts])

        def clip_start_s(cut: Cut) -> float:
            return float(starts_s[np.searchsorted(starts_s, cut.time_s, "right") - 1])

        images = []
        for start_s, own in groupby(cuts, clip_start_s):
            [clip] = read_clips(self._file_of, self._video, start_s, np.nextafter(start_s, np.inf))
            for cut in own:
                position = np.abs(clip.field.times_s - cut.time_s).argmin()
                images.append(cut.of(clip.preview.images[position]))
        return images
