"""Clips of textured rectangles with real flow tracks, and with the detections that a test dictates."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from tcam.config.settings import Settings
from tcam.models.motion.header import ModelFile
from tcam.models.points import TRACKERS
from tcam.models.points.camera import scene_steps_px
from tcam.stages.clips import track_clip
from tcam.stages.model_files import load_model
from tcam.tracking.segmenter import MotionSegmenter
from tcam.types import Detections
from tcam.video.types import Clip, VideoInfo

WIDTH, HEIGHT = 320, 192


def texture(width, height, seed, colour=(120, 120, 120), contrast=35):
    coarse = np.random.default_rng(seed).normal(0, contrast, (height // 3 + 1, width // 3 + 1, 1)) + colour
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def going(x, y, right_px_s, down_px_s=0, size=(20, 44)):
    """A box at each time."""
    return lambda t: np.array([0, 0, *size]) + np.tile([x + right_px_s * t, y + down_px_s * t], 2)


def pictures(ways, times_s, ground=None):
    """Later objects are in front."""
    colours = np.random.default_rng(1).integers(30, 225, (len(ways), 3))
    ground, image = texture(WIDTH, HEIGHT, 0) if ground is None else ground, np.zeros((HEIGHT + 400, WIDTH + 400, 3))
    for time_s in times_s:
        image[200:-200, 200:-200] = ground
        for number, way in enumerate(ways):
            x0, y0, x1, y1 = np.rint(way(time_s)).astype(int) + 200
            image[y0:y1, x0:x1] = texture(x1 - x0, y1 - y0, number + 1, colours[number])
        yield image[200:-200, 200:-200].copy()


def tracked(images, times_s):
    images, frames = np.stack([each.clip(0, 255).astype(np.uint8) for each in images]), np.arange(len(times_s))
    known = {"stop_frame": len(frames), "end_s": times_s[-1] + times_s[1], "after_cut": False, "stills": {}}
    clip = Clip(frames=frames, times_s=times_s, pictured=range(len(frames)), images=images, **known)
    video = VideoInfo(uri="", decoder="", width=WIDTH, height=HEIGHT, frame_interval_s=1, seekable_s=1, duration_s=1)
    return track_clip(TRACKERS["flow"](Settings(), "cpu"), clip, video, Settings(), 0).clip


def detected(ways, seconds=3.0, fps=12, is_seen=lambda number, time_s: True, labels=None):
    """Returns a clip with each object's true box four times a second. Unless `labels` is given, all are people."""
    times_s = np.arange(round(seconds * fps) + 1) / fps
    labels = np.array(labels or ["person"] * len(ways))
    detections = {}
    for at in range(0, len(times_s), max(1, fps // 4)):
        everything = Detections(np.array([way(times_s[at]) for way in ways], float), labels, np.full(len(ways), 0.99))
        detections[at] = everything[np.array([bool(is_seen(number, times_s[at])) for number in range(len(ways))])]
    return replace(tracked(pictures(ways, times_s), times_s), detections=detections)


def moving_tracks(clip):
    return np.linalg.norm(scene_steps_px(clip.field).sum(axis=1), axis=1) > 2


@cache
def segmenter():
    return MotionSegmenter(load_model(ModelFile.at("starter")))
