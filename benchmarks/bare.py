"""The stages of `light` in one process and one thread, with no Ray and no tables."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from tcam.annotation import Annotator
from tcam.encoders import ENCODERS
from tcam.extraction import encode_keyframes, track_clip
from tcam.tables.labelling import Labelling
from tcam.tracking import TRACKERS
from tcam.video.clips import plan_segments, read_clips
from tcam.video.probe import probe

CALLS = ("decoding and cuts", "tracker", "encoder, on keyframes", "encoder, on movers", "motion model and grouping")


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: Counter[str] = Counter()

    def timed(self, stage: str, work: Callable[..., Any]) -> Callable[..., Any]:
        """A stage's time leaves out that of the stages inside it."""

        def run(*arguments: Any) -> Any:
            started, counted = time.perf_counter(), self.seconds.total()
            result = work(*arguments)
            self.seconds[stage] += time.perf_counter() - started - (self.seconds.total() - counted)  # type: ignore[assignment]
            return result

        return run

    def watch(self, stage: str, owner: object, *methods: str) -> None:
        for method in methods:
            setattr(owner, method, self.timed(stage, getattr(owner, method)))


def seconds_by_stage(videos: Path, labelling: Labelling) -> dict[str, float]:
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    settings, annotator, clock = labelling.settings, Annotator.of(labelling, "cpu"), Stopwatch()
    assert annotator.outliner
    tracker, encoder = TRACKERS[settings.tracker](settings, "cpu"), ENCODERS[settings.encoder](settings, "cpu")
    for each in (encoder, annotator.outliner.encoder):
        each.encode_images(np.zeros((1, 8, 8, 3), np.uint8))  # loads the weights
    clock.watch(CALLS[1], tracker, "track")
    clock.watch(CALLS[2], encoder, "encode_images")
    clock.watch(CALLS[3], annotator.outliner.encoder, "encode_images", "pool")
    clock.watch(CALLS[4], annotator.outliner.finder, "find", "match")
    decode, track = clock.timed(CALLS[0], next), clock.timed("camera motion and preview", track_clip)
    for path in sorted(videos.iterdir()):
        video, clips = probe(str(path), settings.folder_fps), []
        for segment in plan_segments(video, settings.segment_s):
            decoded = read_clips(segment, settings)
            while clip := decode(decoded, None):
                clips += encode_keyframes(encoder, [track(tracker, clip, video, settings, len(clips))])
        shots = np.cumsum([clip.shot for clip in clips]).tolist()
        numbered = (replace(clip, shot=shot) for clip, shot in zip(clips, shots, strict=True))
        clock.timed("outlines, words and linking", list)(annotator.annotate(path.stem, str(path), numbered))
    return dict(clock.seconds)
