"""A labelled clip as arrays of fixed shape, so that clips stack into batches."""

import numpy as np

from tcam.datasets.types import LabelledClip
from tcam.model.inputs import TIMELINE_BINS, TIMELINE_CHANNELS, VISIBILITY, Kinematics, bin_overlaps_s
from tcam.settings import ModelSettings

MAX_MOVERS = 5
PAIRS = 384


def make_example(clip: LabelledClip, settings: ModelSettings, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Only the anchors go through the network; the motion map and the timelines come from all tracks."""
    kinematics = Kinematics(clip.field)
    inputs = kinematics.clip_inputs(settings.time_bins)
    chosen = inputs.sample(settings.anchors, rng)
    movers = min(MAX_MOVERS, len(clip.truth))
    timelines = np.zeros((MAX_MOVERS, TIMELINE_BINS, TIMELINE_CHANNELS), np.float32)
    for mover in range(movers):
        timelines[mover] = kinematics.timeline(_as_grouped(kinematics, clip.mover_of_track == mover, rng))
    overlaps_s = bin_overlaps_s(clip.field.times_s, TIMELINE_BINS)
    return {
        "tracks": _pad(inputs.tracks[chosen], settings.anchors).astype(np.float16),
        "motion_map": inputs.motion_map.astype(np.float16),
        "mover_of_track": _pad(clip.mover_of_track[chosen], settings.anchors, -1),
        "timelines": timelines,
        "truth": _pad(clip.truth[:movers], MAX_MOVERS),
        "active": _pad(clip.active[:movers] @ overlaps_s / overlaps_s.sum(axis=0), MAX_MOVERS).astype(np.float32),
        "pairs": _pad(_pairs(inputs.tracks[chosen], clip.mover_of_track[chosen], rng), PAIRS),
    }


def _as_grouped(kinematics: Kinematics, own: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A mover's tracks as grouping would find them: some are missed, and some of the scene comes along."""
    steps = kinematics.seen.sum(axis=0, where=own[:, None])
    centre = kinematics.place[own].sum(axis=0) / np.maximum(steps, 1)[:, None]
    together = kinematics.seen & (steps > 0)
    offset = ((kinematics.place - centre) * together[..., None]).sum(axis=1) / np.maximum(together.sum(axis=1), 1)[
        :, None
    ]
    distance = np.linalg.norm(offset, axis=1)
    near = together.any(axis=1) & (distance < 1.3 * distance[own].max())
    found = (own & (rng.random(len(own)) < rng.uniform(0.6, 1.2))) | (
        near & (rng.random(len(own)) < rng.uniform(-0.1, 0.1))
    )
    return np.flatnonzero(found if found.any() else own)


def _pairs(tracks: np.ndarray, mover_of_track: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Tracks on movers that are seen together. Pairs across movers are rare, and matter most when close."""
    moving = np.flatnonzero(mover_of_track >= 0)
    seen = tracks[moving][..., VISIBILITY][..., 0]
    pairs = moving[np.argwhere(np.triu(seen @ seen.T, 1) > 0)]
    across = mover_of_track[pairs[:, 0]] != mover_of_track[pairs[:, 1]]
    return pairs[np.argsort(rng.exponential(size=len(pairs)) / (1 + across))[:PAIRS]]


def _pad(values: np.ndarray, length: int, fill: int = 0) -> np.ndarray:
    return np.concatenate([values, np.full((length - len(values), *values.shape[1:]), fill, values.dtype)])
