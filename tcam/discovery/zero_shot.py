"""Reads clips with a model that has seen no labelled video: it judges the motion, and the encoder the appearance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from sklearn.cluster import AgglomerativeClustering
from sklearn.feature_extraction.image import grid_to_graph
from torch import Tensor

from tcam.discovery.looks import Looks
from tcam.discovery.naming import SHARPNESS
from tcam.discovery.reading import Grounding, Reading, Sentences, as_tensor
from tcam.discovery.spotting import Spotted, Spotter
from tcam.encoders.types import Encoder
from tcam.extraction import ExtractedClip
from tcam.grounding.grounder import Grounder
from tcam.grounding.query import Query
from tcam.grounding.things import Scene
from tcam.language.motion import without_places
from tcam.model.appearance import patch_embeddings, patch_of_track
from tcam.regions.masks import Masks

AREAS = 8  # into which the picture is split, to find what stands still
MOVING_SHARE = 0.2  # of an area's tracks, above which it is only the surroundings of a mover
STILL_CONFIDENCE = 0.4
CONTRADICTION = 0.01  # the chance that a sentence of motion is about a still thing, or one of rest about a mover
LENIENCE = 1.0  # a sentence may look this much less like a thing than its best noun does, in logits, at even odds


@dataclass(frozen=True)
class ZeroShotReader:
    spotter: Spotter

    @property
    def encoder(self) -> Encoder:
        return self.spotter.encoder

    def sentences(self, texts: list[str], embeddings: np.ndarray) -> Sentences:
        finder = self.spotter.finder
        return Sentences(texts, as_tensor(embeddings, finder.device), finder.read(list(map(without_places, texts))))

    def read(self, clip: ExtractedClip, movers: list[Spotted] | None = None) -> Reading:
        looks = Looks(clip, self.spotter.encoder)
        movers = self.spotter.find(clip, looks) if movers is None else movers
        return _Things(self.spotter, Scene(clip, looks, self.spotter.sift(movers)))

    def follow(
        self, readings: Sequence[Reading], asked: Sequence[tuple[Sentences, int]]
    ) -> Iterator[list[Grounding | None]]:
        grounder = Grounder([each.scene for each in readings if isinstance(each, _Things)], self.spotter)
        for sentences, row in asked:
            embedding = sentences.embeddings[row].cpu().numpy()
            yield grounder.ground(
                Query(sentences.texts[row], embedding, sentences.queries[row], self.spotter.namer, self.spotter.encoder)
            )


@dataclass(frozen=True, kw_only=True)
class _Thing:
    tracks: np.ndarray
    relevance: np.ndarray
    confidence: float
    appearance: np.ndarray  # (E,)
    motion: Tensor | None = None  # of a mover, as are the masks
    masks: Masks | None = None


@dataclass(frozen=True)
class _Things:
    """Holds a whole bank against a clip, so each thing is no more than an appearance and a motion."""

    spotter: Spotter
    scene: Scene

    @cached_property
    def things(self) -> list[_Thing]:
        movers = [
            _Thing(
                tracks=each.mover.tracks,
                relevance=each.mover.relevance,
                confidence=each.trust,
                appearance=each.appearance,
                motion=each.mover.embedding_of(),
                masks=each.masks,
            )
            for each in self.scene.spotted
            if each.appearance is not None
        ]
        return [*movers, *self._still()]

    def _still(self) -> Iterator[_Thing]:
        clip = self.scene.clip
        keyframe = clip.keyframes[len(clip.keyframes) // 2]
        rows, columns, _ = keyframe.tokens.shape
        if not clip.field.tracks.stepped.any() or rows * columns < AREAS:
            return
        patches = patch_embeddings([keyframe], self.spotter.encoder)
        area_of_patch = AgglomerativeClustering(AREAS, connectivity=grid_to_graph(rows, columns)).fit_predict(patches)
        area_of_track = area_of_patch[patch_of_track(clip.field, [keyframe])]
        moving = np.zeros(len(area_of_track), bool)
        for each in self.scene.spotted:
            moving[each.mover.tracks] = True
        for area in range(AREAS):
            tracks, appearance = (
                np.flatnonzero((area_of_track == area) & ~moving),
                patches[area_of_patch == area].mean(0),
            )
            if len(tracks) > (1 - MOVING_SHARE) * np.count_nonzero(area_of_track == area):
                confidence = STILL_CONFIDENCE * (1 - self.spotter.namer.scenery(appearance))
                yield _Thing(
                    tracks=tracks, relevance=np.ones(len(tracks)), confidence=confidence, appearance=appearance
                )

    def similarity(self, sentences: Sentences) -> np.ndarray:
        picture = np.mean([each.embedding for each in self.scene.clip.keyframes], axis=0)
        whole = (sentences.embeddings @ as_tensor(picture, self.spotter.finder.device)).cpu().numpy()
        if not self.things:
            return whole
        looks, moves = self._judge(sentences)
        return (whole + (looks + moves.log() + self._confidences.log()).amax(dim=0).cpu().numpy() / SHARPNESS) / 2

    def fit(self, sentences: Sentences) -> np.ndarray:
        return self.scores(sentences).max(axis=0, initial=0)

    def scores(self, sentences: Sentences) -> np.ndarray:
        if not self.things:
            return np.zeros((0, len(sentences.texts)))
        looks, moves = self._judge(sentences)
        as_named = as_tensor(self.spotter.namer.likeness(self._appearances)[0].max(axis=1), self.spotter.finder.device)
        scores = (looks - as_named[:, None] + LENIENCE).sigmoid() * moves * self._confidences
        # Every patch carries some of the whole picture, so grass looks like the cow on it. An area has to stand out.
        still = [each.motion is None for each in self.things]
        scores[still] *= looks.softmax(dim=0)[still]
        return scores.cpu().numpy()

    def ground(self, sentences: Sentences, rows: np.ndarray, thing: int) -> list[Grounding | None]:
        found, positions = self.things[thing], np.arange(len(self.scene.clip.frames))
        shown = np.isin(positions, list(found.masks) if found.masks else positions).astype(float)
        return [Grounding(tracks=found.tracks, relevance=found.relevance, shown=shown, masks=found.masks)] * len(rows)

    @property
    def _appearances(self) -> np.ndarray:
        return np.stack([each.appearance / np.linalg.norm(each.appearance) for each in self.things])

    @property
    def _confidences(self) -> Tensor:
        return as_tensor(np.array([[max(each.confidence, 1e-6)] for each in self.things]), self.spotter.finder.device)

    def _judge(self, sentences: Sentences) -> tuple[Tensor, Tensor]:
        """Both (things, S): logits of looking like each sentence, and the chance of moving as it says."""
        finder = self.spotter.finder
        stances = torch.from_numpy(sentences.stances).to(finder.device)
        moves = torch.where(stances > 0, CONTRADICTION, 1.0).repeat(len(self.things), 1)
        if motions := [each.motion for each in self.things if each.motion is not None]:  # movers come first
            matches = as_tensor(finder.match(motions, sentences.queries), finder.device)
            unsaid = torch.where(stances < 0, CONTRADICTION, 1.0)
            moves[: len(motions)] = torch.where(stances > 0, matches.clamp(min=CONTRADICTION), unsaid)
        return SHARPNESS * as_tensor(self._appearances, finder.device) @ sentences.embeddings.T, moves
