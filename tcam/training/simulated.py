"""Training on the simulator."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tcam.config.settings import ModelSettings, Settings
from tcam.models.motion.inputs import TIMELINE_BINS, TIMELINE_CHANNELS, VISIBILITY, Kinematics, bin_overlaps_s
from tcam.models.motion.network import MotionModel
from tcam.simulation.descriptions import VOCABULARY
from tcam.simulation.simulator import simulate
from tcam.simulation.types import LabelledClip
from tcam.training.simulated_objective import SimulatedObjective
from tcam.training.types import TRAINING, VALIDATION, Example, padded, replayed

MAX_MOVERS = 5
PAIRS = 384
REPLAY_CLIPS = 1500


@dataclass(frozen=True)
class SimulatedData:
    """An endless `TrainingData` of simulated clips, each of which is used about `train.reuse` times."""

    settings: Settings
    clips_per_epoch = None

    def objective(self) -> SimulatedObjective:
        return SimulatedObjective(MotionModel(self.settings.model, VOCABULARY), self.settings.train)

    def examples_for(self, clips: int) -> int:
        return math.ceil(clips / self.settings.train.reuse)

    def example(self, number: int, part: int = TRAINING) -> Example:
        seed = (self.settings.train.seed, part, number)
        return make_example(simulate(*seed), self.settings.model, np.random.default_rng((*seed, 1)))

    def batches(self, examples: Iterator[Example], size: int, rng: np.random.Generator) -> Iterator[list[Example]]:
        for batch in replayed(examples, size, self.settings.train.reuse, range(20 * size, REPLAY_CLIPS), rng):
            yield [_with_luck(example, rng) for example in batch]

    def held_out(self, first: int, every: int) -> Iterator[Example]:
        for number in range(first, self.settings.train.validation_clips, every):
            yield _with_luck(self.example(number, VALIDATION), np.random.default_rng(number))


def _with_luck(example: Example, rng: np.random.Generator) -> Example:
    """Adds the objective's random draws to the example, so that they do not depend on which worker gets it."""
    return example | {
        "track_luck": rng.random(example["mover_of_track"].shape, np.float32),
        "phrase_luck": rng.random(example["truth"].shape, np.float32),
    }


def make_example(clip: LabelledClip, settings: ModelSettings, rng: np.random.Generator) -> Example:
    """Turns a clip into arrays of fixed shape.

    Only the anchors go through the network. The motion map and the timelines come from all tracks.
    """
    kinematics = Kinematics(clip.field)
    inputs = kinematics.clip_inputs(settings.time_bins)
    chosen = inputs.sample(settings.anchors, rng)
    movers = min(MAX_MOVERS, len(clip.truth))
    timelines = np.zeros((MAX_MOVERS, TIMELINE_BINS, TIMELINE_CHANNELS), np.float32)
    for mover in range(movers):
        timelines[mover] = kinematics.timeline(_as_grouped(kinematics, clip.mover_of_track == mover, rng))
    overlaps_s = bin_overlaps_s(clip.field.times_s, TIMELINE_BINS)
    active_share = clip.active[:movers] @ overlaps_s / overlaps_s.sum(axis=0)
    return {
        "tracks": padded(inputs.tracks[chosen], settings.anchors).astype(np.float16),
        "motion_map": inputs.motion_map.astype(np.float16),
        "mover_of_track": padded(clip.mover_of_track[chosen], settings.anchors, -1),
        "timelines": timelines,
        "truth": padded(clip.truth[:movers], MAX_MOVERS),
        "active": padded(active_share, MAX_MOVERS).astype(np.float32),
        "pairs": padded(_pairs(inputs.tracks[chosen], clip.mover_of_track[chosen], rng), PAIRS),
    }


def _as_grouped(kinematics: Kinematics, own: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Returns a mover's tracks as grouping would find them: some are missed, and some of the scene comes along."""
    steps = kinematics.seen.sum(axis=0, where=own[:, None])
    centre = kinematics.place[own].sum(axis=0) / np.maximum(steps, 1)[:, None]
    together = kinematics.seen & (steps > 0)
    shared_steps = np.maximum(together.sum(axis=1), 1)
    offset = ((kinematics.place - centre) * together[..., None]).sum(axis=1) / shared_steps[:, None]
    distance = np.linalg.norm(offset, axis=1)
    near = together.any(axis=1) & (distance < 1.3 * distance[own].max())
    kept = own & (rng.random(len(own)) < rng.uniform(0.6, 1.2))
    strays = near & (rng.random(len(own)) < rng.uniform(-0.1, 0.1))
    found = kept | strays
    return np.flatnonzero(found if found.any() else own)


def _pairs(tracks: np.ndarray, mover_of_track: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draws pairs of moving tracks that are seen together. Pairs across movers are rare, so they are favoured."""
    moving = np.flatnonzero(mover_of_track >= 0)
    seen = tracks[moving][..., VISIBILITY][..., 0]
    pairs = moving[np.argwhere(np.triu(seen @ seen.T, 1) > 0)]
    across = mover_of_track[pairs[:, 0]] != mover_of_track[pairs[:, 1]]
    order = np.argsort(rng.exponential(size=len(pairs)) / (1 + across))
    return pairs[order[:PAIRS]]
