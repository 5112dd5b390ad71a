"""Training on labelled videos."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import safetensors.numpy
import torch

from tcam.config.settings import Settings
from tcam.errors import UsageError
from tcam.io.storage import digest, read_array, read_bytes
from tcam.models.motion.inputs import mirror
from tcam.paper.network import AlignedModel
from tcam.simulation.descriptions import VOCABULARY
from tcam.text.motion import mirrored
from tcam.training.labelled_objective import LabelledObjective
from tcam.training.preparation import UNKNOWN
from tcam.training.types import Example, epoch_order, in_groups, padded

ASKED = 8  # sentences that a clip has to ground in one step; all of its sentences count in Eq. 5


@dataclass(frozen=True)
class PreparedClip:
    uri: str
    sentences: np.ndarray  # (2, sentences) rows of the bank: as they are, and in the mirror


def training_bank(sentences: Sequence[str], mirroring: bool) -> list[str]:
    """Returns the distinct sentences, sorted, with their mirror images if `mirroring`."""
    texts = set(sentences)
    if mirroring:
        texts.update(mirrored(text) for text in sentences)
    return sorted(texts)


def held_out_videos(names: Sequence[str], share: float) -> set[str]:
    """Chooses the videos to validate on. It goes by their names, so that every seed and setting holds out the same."""
    if len(names) < 2:
        raise UsageError("Training needs two videos at least: one to learn from, and one to validate on.")
    shuffled = sorted(names, key=lambda name: digest(name.encode()))
    count = max(1, round(share * len(names)))
    return set(shuffled[:count])


@dataclass(frozen=True, kw_only=True)
class LabelledData:
    settings: Settings
    bank: list[str]
    embeddings_uri: str
    training: list[PreparedClip]
    validation: list[PreparedClip]
    most_sentences: int  # the most that any one video has

    @property
    def clips_per_epoch(self) -> int:
        return len(self.training)

    def objective(self) -> LabelledObjective:
        embeddings = torch.from_numpy(read_array(self.embeddings_uri)).float()
        model = AlignedModel(self.settings.model, VOCABULARY, embeddings.shape[1])
        model.note_bank(embeddings)
        return LabelledObjective(model, self.settings.train, self.bank, embeddings)

    def examples_for(self, clips: int) -> int:
        return clips

    def example(self, number: int) -> Example:
        seed = self.settings.train.seed
        epoch, place = divmod(number, len(self.training))
        order = epoch_order(seed, epoch, len(self.training))
        rng = np.random.default_rng((seed, number, 1))
        in_mirror = self.settings.train.mirror and rng.random() < 0.5
        return self._load(self.training[order[place]], in_mirror, rng)

    def batches(self, examples: Iterator[Example], size: int, rng: np.random.Generator) -> Iterator[list[Example]]:
        return in_groups(examples, size)

    def held_out(self, first: int, every: int) -> Iterator[Example]:
        return (self._load(clip, False, np.random.default_rng(0)) for clip in self.validation[first::every])

    def _load(self, clip: PreparedClip, in_mirror: bool, rng: np.random.Generator) -> Example:
        """Reads a prepared clip, samples its anchor tracks and the sentences to ground, and pads them."""
        stored = safetensors.numpy.load(read_bytes(clip.uri))
        anchors = self.settings.model.anchors
        rows = rng.permutation(len(stored["tracks"]))[:anchors]
        is_labelled = (stored["shown"] != UNKNOWN).any(axis=1)
        labelled = rng.permutation(np.flatnonzero(is_labelled))
        asked = labelled[:ASKED]
        true = labelled[(stored["shown"][labelled] == 1).any(axis=1)]
        bank_rows = clip.sentences[1] if in_mirror else clip.sentences[0]

        target = padded(stored["target"][asked][:, rows], ASKED, UNKNOWN)
        example = {
            "tracks": padded(stored["tracks"][rows], anchors),
            "frames": stored["frames"],
            "true": padded(bank_rows[true], self.most_sentences, UNKNOWN),
            "asked": padded(bank_rows[asked], ASKED),
            "target": padded(target, anchors, UNKNOWN, axis=1),
            "shown": padded(stored["shown"][asked], ASKED, UNKNOWN),
        }
        if "patches" in stored:
            used, patch_of_track = np.unique(stored["patch_of_track"][rows], return_inverse=True)
            example["patches"] = padded(stored["patches"][used], anchors)
            example["patch_of_track"] = padded(patch_of_track, anchors)
        if "motion_map" in stored:
            example["motion_map"] = mirror(stored["motion_map"][:, :, ::-1]) if in_mirror else stored["motion_map"]
        if in_mirror:
            # Embeddings stay as they are, since encoders barely notice a mirror.
            example["tracks"] = mirror(example["tracks"])
        return example
