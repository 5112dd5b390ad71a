"""Joins a video's tables with its labels, once, into a file for each clip that training can read quickly."""

import json
from collections import defaultdict
from dataclasses import asdict, is_dataclass
from typing import Any

import numpy as np
import safetensors.numpy

from tcam.config.settings import ModelSettings, Settings
from tcam.datasets.labels import LabelledVideo, ReferringExpression, union_of
from tcam.index.reader import Index
from tcam.io.storage import digest, replace_bytes
from tcam.io.text import read_json
from tcam.models.encoders import load_encoder
from tcam.models.motion.inputs import Kinematics, bin_middles_s
from tcam.paper.network import clip_arrays
from tcam.paper.outputs import among, tracks_at, with_source_frames
from tcam.types import ExtractedClip, Row

VERSION = 1  # of what is stored here, which is only a cache
SPARE_ANCHORS = 4  # this many times the anchors are kept, so that each epoch sees other tracks
UNKNOWN = -1


def examples_folder(index: Index, settings: ModelSettings) -> str:
    shape = settings.model_dump(include={"time_bins", "anchors", "surroundings", "track_appearance"})
    return f"{index.root}/examples/{digest(json.dumps([VERSION, shape]).encode())}"


def video_key(video: LabelledVideo) -> str:
    """Changes with the pictures and with the labels."""

    def plain(value: Any) -> Any:
        return asdict(value) if is_dataclass(value) and not isinstance(value, type) else np.asarray(value).tolist()

    content = [video.entry.path, video.entry.fingerprint, video.expressions, video.masks]
    return digest(json.dumps(content, default=plain).encode())


def prepared_clips(folder: str, key: str) -> list[str]:
    return [f"{folder}/{key}-{clip_id}.safetensors" for clip_id in read_json(f"{folder}/{key}.json")]


class Prepare:
    def __init__(self, index: Index, settings: Settings, device: str) -> None:
        self.index, self.settings, self.encoder = index, settings.model, load_encoder(settings, device)

    def __call__(self, job: tuple[LabelledVideo, Row]) -> list[str]:
        video, row = job
        stem, clip_ids = f"{examples_folder(self.index, self.settings)}/{video_key(video)}", []
        for clip, source in with_source_frames(self.index.clips_of(row), row["n_frames"]):
            if arrays := self._example(video, clip, source):
                replace_bytes(f"{stem}-{clip.clip_id}.safetensors", safetensors.numpy.save(arrays))
                clip_ids.append(clip.clip_id)
        replace_bytes(f"{stem}.json", json.dumps(clip_ids).encode())
        return [stem]

    def _example(self, video: LabelledVideo, clip: ExtractedClip, source: range) -> dict[str, np.ndarray]:
        """`target` is (sentences, tracks) and `shown` (sentences, bins). Each holds 1, 0 or UNKNOWN."""
        inside, seen, showing = _count(video, clip, source)
        if not clip.field.tracks.stepped.any():
            return {}
        middles = np.interp(bin_middles_s(clip.field.times_s, self.settings.time_bins), clip.field.times_s, clip.frames)
        shown = np.array([_shown(*pair, middles) for pair in zip(video.expressions, showing, strict=True)], np.int8)
        if (shown == UNKNOWN).all():
            return {}
        inputs = Kinematics(clip.field).clip_inputs(self.settings.time_bins)
        rows = inputs.sample(SPARE_ANCHORS * self.settings.anchors, np.random.default_rng(0))
        arrays = clip_arrays(clip, inputs, rows, self.settings, self.encoder)
        arrays = {name: each.astype(np.float16) if each.dtype.kind == "f" else each for name, each in arrays.items()}
        target = np.where(seen > 0, 2 * inside > seen, UNKNOWN)[:, rows].astype(np.int8, order="C")
        return arrays | {"target": target, "shown": shown}


def _count(
    video: LabelledVideo, clip: ExtractedClip, source: range
) -> tuple[np.ndarray, np.ndarray, list[dict[int, bool]]]:
    """For each sentence: on how many labelled frames each track is inside and is seen, and if its object shows."""
    askers = defaultdict(list)
    for number, expression in enumerate(video.expressions):
        for frame in among(expression.frames, source).tolist():
            askers[frame].append(number)
    inside, seen = np.zeros((2, len(video.expressions), len(clip.track_ids)), np.int32)
    showing: list[dict[int, bool]] = [{} for _ in video.expressions]
    size, tracks = clip.field.size, tracks_at(clip, np.array(list(askers), np.int64))
    for column, (frame, numbers) in enumerate(askers.items()):
        xy, visible = tracks.xy_px[:, column], tracks.visible[:, column]
        x, y = xy.astype(int).clip(0, np.subtract(size, 1)).T
        masks, void = video.masks_on(frame, *size)
        for number in numbers:
            expression = video.expressions[number]
            if expression.tube is not None:
                box = expression.tube.boxes_px(*size)[frame - expression.frames[0]]
                within = ((xy >= box[:2]) & (xy < box[2:])).all(axis=1)
            else:
                mask = union_of(masks, expression.objects or (), void)
                within, showing[number][frame] = mask[y, x], bool(mask.any())
            counted = visible & ~void[y, x]
            inside[number] += within & counted
            seen[number] += counted
    return inside, seen, showing


def _shown(expression: ReferringExpression, showing: dict[int, bool], frames: np.ndarray) -> np.ndarray:
    if expression.tube is not None:
        window = expression.tube.window
        sought = (frames >= window.start) & (frames < window.stop) if window else True
        return np.where(sought, (frames >= expression.frames[0]) & (frames < expression.frames[-1] + 1), UNKNOWN)
    if not showing:
        return np.full(len(frames), UNKNOWN)
    return np.array(list(showing.values()))[np.abs(frames[:, None] - list(showing)).argmin(axis=1)]
