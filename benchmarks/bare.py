"""The stages of `light` in one process and one thread, with no Ray and no tables."""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from threadpoolctl import threadpool_limits

from tcam.annotation import Annotator
from tcam.encoders import ENCODERS
from tcam.explore.describe import extract_in_order
from tcam.tables.labelling import Labelling
from tcam.tracking import TRACKERS
from tcam.video.clips import Segment, read_clips
from tcam.video.probe import probe

CALLS = ("decoding and cuts", "tracker", "encoder, on keyframes", "encoder, on movers", "motion model and grouping")


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    def timed(self, stage: str, work: Callable[..., Any]) -> Callable[..., Any]:
        """In CPU time, since decord has a thread of its own. It leaves out the stages inside this one."""

        def run(*arguments: Any) -> Any:
            started, counted = time.process_time(), sum(self.seconds.values())
            result = work(*arguments)
            self.seconds[stage] += time.process_time() - started - (sum(self.seconds.values()) - counted)
            return result

        return run

    def watch(self, stage: str, owner: object, *methods: str) -> None:
        for method in methods:
            setattr(owner, method, self.timed(stage, getattr(owner, method)))


@threadpool_limits.wrap(1)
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
    for path in sorted(videos.iterdir()):
        video = probe(str(path), settings.folder_fps)
        clips = clock.timed(CALLS[0], list)(read_clips(Segment(video, 0, 0, math.inf), settings))
        extracted = clock.timed("camera motion and preview", list)(
            extract_in_order(clips, video, tracker, encoder, settings)
        )
        clock.timed("outlines, words and linking", list)(annotator.annotate(path.stem, str(path), extracted))
    return dict(clock.seconds)
