"""Reads clips with a model that has seen no labelled video: it judges the motion, and the encoder the appearance."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.cluster import AgglomerativeClustering
from sklearn.feature_extraction.image import grid_to_graph
from torch import Tensor

from tcam.discovery.movers import Mover, MoverFinder
from tcam.discovery.naming import SHARPNESS, Namer
from tcam.discovery.reading import Grounding, Reading, Sentences, as_tensor
from tcam.discovery.sightings import RELEVANT_ABOVE
from tcam.encoders.types import Encoder
from tcam.extraction import ExtractedClip
from tcam.language.motion import without_places
from tcam.model.appearance import patch_embeddings, patch_of_track
from tcam.model.network import MotionModel
from tcam.regions.masks import regions_from_tracks

AREAS = 8  # into which the picture is split, to find what stands still
MOVING_SHARE = 0.2  # of an area's tracks, above which it is only the surroundings of a mover
STILL_CONFIDENCE = 0.4
CONFIDENCE_POWER = 4  # a speck can look like anything, so appearance alone must not choose it
CONTRADICTION = 0.01  # the chance that a sentence of motion is about a still thing, or one of rest about a mover
LENIENCE = 1.0  # a sentence may look this much less like a thing than its best noun does, in logits, at even odds


@dataclass(frozen=True, kw_only=True)
class _Thing:
    tracks: np.ndarray
    relevance: np.ndarray
    positions: np.ndarray
    confidence: float
    appearance: np.ndarray  # (E,)
    motion: Tensor | None  # None for what stands still


class ZeroShotReader:
    def __init__(self, model: MotionModel, namer: Namer, encoder: Encoder, device: str) -> None:
        self.finder = MoverFinder(model, ["moving"], device)
        self.model, self.namer, self.encoder, self.device = model, namer, encoder, device

    @torch.inference_mode()
    def sentences(self, texts: list[str], embeddings: np.ndarray) -> Sentences:
        return Sentences(texts, as_tensor(embeddings, self.device), self.model.text(list(map(without_places, texts))))

    def read(self, clip: ExtractedClip) -> Reading:
        movers = self.finder.find(clip.field)
        things = [*self._moving(clip, movers), *self._still(clip, movers)]
        return _Things(self, things, np.mean([each.embedding for each in clip.keyframes], axis=0), len(clip.frames))

    def _moving(self, clip: ExtractedClip, movers: list[Mover]) -> Iterator[_Thing]:
        for mover in movers:
            relevant = mover.relevance[0] > RELEVANT_ABOVE
            chosen = np.isin(np.arange(len(clip.track_ids)), mover.tracks[relevant])
            # A mover that misses every keyframe was near this place on the nearest one.
            nearest = {int(np.clip(each.position, *mover.positions[[0, -1]])): each for each in clip.keyframes}
            on_keyframes = {at: each for at, each in nearest.items() if at == each.position} or nearest
            regions = regions_from_tracks(clip.field.tracks, clip.field.size, chosen, np.array(list(on_keyframes)))
            appearance = self.namer.appearance(
                clip.keyframes, {on_keyframes[at].position: regions[at] for at in regions}
            )
            if appearance is not None:
                yield _Thing(
                    tracks=mover.tracks[relevant],
                    relevance=mover.relevance[0, relevant],
                    positions=mover.positions,
                    confidence=mover.confidence * (1 - self.namer.scenery(appearance) ** 2),
                    appearance=appearance,
                    motion=mover.embedding,
                )

    def _still(self, clip: ExtractedClip, movers: list[Mover]) -> Iterator[_Thing]:
        keyframe = clip.keyframes[len(clip.keyframes) // 2]
        rows, columns, _ = keyframe.tokens.shape
        if not clip.field.tracks.stepped.any() or rows * columns < AREAS:
            return
        patches = patch_embeddings([keyframe], self.encoder)
        area_of_patch = AgglomerativeClustering(AREAS, connectivity=grid_to_graph(rows, columns)).fit_predict(patches)
        area_of_track = area_of_patch[patch_of_track(clip.field, [keyframe])]
        moving = np.isin(np.arange(len(area_of_track)), [row for mover in movers for row in mover.tracks.tolist()])
        for area in range(AREAS):
            tracks, appearance = (
                np.flatnonzero((area_of_track == area) & ~moving),
                patches[area_of_patch == area].mean(0),
            )
            if len(tracks) > (1 - MOVING_SHARE) * np.count_nonzero(area_of_track == area):
                yield _Thing(
                    tracks=tracks,
                    relevance=np.ones(len(tracks), np.float32),
                    positions=np.arange(len(clip.frames)),
                    confidence=STILL_CONFIDENCE * (1 - self.namer.scenery(appearance)),
                    appearance=appearance,
                    motion=None,
                )


@dataclass(frozen=True)
class _Things:
    reader: ZeroShotReader
    things: list[_Thing]
    embedding: np.ndarray  # of the whole picture
    frames: int

    def similarity(self, sentences: Sentences) -> np.ndarray:
        whole = (sentences.embeddings @ as_tensor(self.embedding, self.reader.device)).cpu().numpy()
        return (whole + self._judge(sentences, slice(None))[0].max(axis=0) / SHARPNESS) / 2 if self.things else whole

    def fit(self, sentences: Sentences) -> np.ndarray:
        return self.scores(sentences).max(axis=0, initial=0)

    def scores(self, sentences: Sentences) -> np.ndarray:
        return self._judge(sentences, slice(None))[1] if self.things else np.zeros((0, len(sentences.texts)))

    def ground(self, sentences: Sentences, rows: np.ndarray, thing: int | None = None) -> list[Grounding | None]:
        if not self.things:
            return [None] * len(rows)
        evidence, scores = self._judge(sentences, rows)
        return [
            Grounding(
                tracks=self.things[number].tracks,
                relevance=self.things[number].relevance,
                shown=np.isin(np.arange(self.frames), self.things[number].positions).astype(float),
                weight=float(scores[number, column]),
            )
            for column, number in enumerate(evidence.argmax(axis=0).tolist() if thing is None else [thing] * len(rows))
        ]

    @torch.inference_mode()
    def _judge(self, sentences: Sentences, rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        """Both (things, rows): logits that a true sentence means this thing, and the chance that it is true of it."""
        device, things = self.reader.device, self.things
        appearances = np.stack([each.appearance / np.linalg.norm(each.appearance) for each in things])
        looks = SHARPNESS * as_tensor(appearances, device) @ sentences.embeddings[rows].T
        as_named = SHARPNESS * as_tensor(self.reader.namer.best_cosines(appearances), device)[:, None]
        confidences = as_tensor(np.array([each.confidence for each in things]), device)[:, None]
        stances = torch.from_numpy(sentences.stances[rows]).to(device)

        moves = torch.where(stances > 0, CONTRADICTION, 1.0).repeat(len(things), 1)
        motions = [each.motion for each in things if each.motion is not None]  # movers come first
        if motions:
            matches = self.reader.model.match(torch.stack(motions), sentences.queries[rows]).sigmoid()
            unsaid = torch.where(stances < 0, CONTRADICTION, 1.0)
            moves[: len(motions)] = torch.where(stances > 0, matches.clamp(min=CONTRADICTION), unsaid)
        scores = (looks - as_named + LENIENCE).sigmoid() * moves * confidences
        # Every patch carries some of the whole picture, so grass looks like the cow on it. An area has to stand out.
        scores[len(motions) :] *= looks.softmax(dim=0)[len(motions) :]
        evidence = looks + moves.log() + CONFIDENCE_POWER * confidences.clamp(min=1e-6).log()
        return evidence.cpu().numpy(), scores.cpu().numpy()
