"""Scores sentences with a model that has seen no labelled video. It judges the motion, and the encoder the rest."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from tcam.captioning.classifier import ZeroShotClassifier
from tcam.captioning.features import ClipFeatures
from tcam.captioning.motion_encoder import MotionEncoder
from tcam.grounding.config import STILL_OBJECTS
from tcam.grounding.scorer import EncodedClip, Grounding, Sentences, as_tensor
from tcam.models.encoders import Encoder
from tcam.models.motion.appearance import patch_embeddings, patch_of_track
from tcam.text.motion import without_places
from tcam.text.scoring import FLAT_SCORER, LOGIT_SCALE
from tcam.types import ExtractedClip, Instance


class ZeroShotScorer:
    def __init__(self, motion: MotionEncoder, classifier: ZeroShotClassifier, encoder: Encoder) -> None:
        self.motion = motion
        self.classifier = classifier
        self.encoder = encoder

    def sentences(self, texts: list[str], embeddings: np.ndarray) -> Sentences:
        phrases = self.motion.embed_phrases(list(map(without_places, texts)))
        return Sentences(texts, as_tensor(embeddings, self.motion.device), phrases)

    def encode(self, features: ClipFeatures, instances: list[Instance]) -> EncodedClip:
        return _Objects(self, features.clip, instances)


@dataclass(frozen=True)
class _Objects:
    """Meets a whole bank, so each object is no more than an appearance and a motion."""

    scorer: ZeroShotScorer
    clip: ExtractedClip
    instances: list[Instance]

    @cached_property
    def objects(self) -> list[Instance]:
        """Returns the instances that move, and then the still areas, which have no masks."""
        moving = (instance for instance in self.instances if instance.moves and instance.appearance is not None)
        return [*moving, *self._still_areas()]

    def _still_areas(self) -> Iterator[Instance]:
        from sklearn.cluster import AgglomerativeClustering  # slow to import, and only a flat bank needs it
        from sklearn.feature_extraction.image import grid_to_graph

        clip = self.clip
        areas = STILL_OBJECTS.areas
        keyframe = clip.keyframes[len(clip.keyframes) // 2]
        rows, columns, _ = keyframe.tokens.shape
        if not clip.field.tracks.stepped.any() or rows * columns < areas:
            return
        patches = patch_embeddings([keyframe], self.scorer.encoder)
        area_of_patch = AgglomerativeClustering(areas, connectivity=grid_to_graph(rows, columns)).fit_predict(patches)
        area_of_track = area_of_patch[patch_of_track(clip.field, [keyframe])]
        moving = np.zeros(len(area_of_track), bool)
        for instance in self.instances:
            moving[instance.track_rows] |= instance.moves
        for area in range(areas):
            tracks = np.flatnonzero((area_of_track == area) & ~moving)
            appearance = patches[area_of_patch == area].mean(0)
            if len(tracks) > (1 - STILL_OBJECTS.moving_share) * np.count_nonzero(area_of_track == area):
                confidence = STILL_OBJECTS.confidence * (1 - self.scorer.classifier.stuff(appearance))
                yield Instance.of(clip, tracks, {}, confidence=confidence, appearance=appearance)

    def similarity(self, sentences: Sentences) -> np.ndarray:
        whole = self._cosines(np.mean([keyframe.embedding for keyframe in self.clip.keyframes], axis=0), sentences)
        if not self.objects:
            return whole
        logits, motion, confidence = self._evidence(sentences)
        return (whole + (logits + np.log(motion * confidence)).max(axis=0) / LOGIT_SCALE) / 2

    def fit(self, sentences: Sentences) -> np.ndarray:
        return self.scores(sentences).max(axis=0, initial=0)

    def scores(self, sentences: Sentences) -> np.ndarray:
        if not self.objects:
            return np.zeros((0, len(sentences.texts)))
        logits, motion, confidence = self._evidence(sentences)
        best_noun = self.scorer.classifier.noun_logits(self._appearances).max(axis=1, keepdims=True)
        appearance = FLAT_SCORER.appearance(logits, best_noun)
        # Every patch carries some of the whole picture, so grass looks like the cow on it. An area has to stand out.
        still = [not instance.masks for instance in self.objects]
        appearance[still] *= softmax(logits, axis=0)[still]
        return FLAT_SCORER.score(appearance, motion, confidence)

    def ground(self, sentences: Sentences, rows: np.ndarray, number: int) -> list[Grounding | None]:
        one = self.objects[number]
        positions = np.arange(len(self.clip.frames))
        shown = np.isin(positions, list(one.masks) or positions).astype(float)
        grounding = Grounding(
            tracks=one.track_rows,
            relevance=one.relevance,
            shown=shown,
            masks=one.masks,
            boxes_px=one.boxes_px,
            instance=one if one.track else None,
        )
        return [grounding] * len(rows)

    @property
    def _appearances(self) -> np.ndarray:
        appearances = np.array([instance.appearance for instance in self.objects])
        return appearances / np.linalg.norm(appearances, axis=1, keepdims=True)

    def _cosines(self, embeddings: np.ndarray, sentences: Sentences) -> np.ndarray:
        return (as_tensor(embeddings, self.scorer.motion.device) @ sentences.embeddings.T).cpu().numpy()

    def _evidence(self, sentences: Sentences) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns each object's logits of looking like each sentence, its chances of moving so, and its confidence."""
        encoder = self.scorer.motion
        matches = np.zeros((len(self.objects), len(sentences.texts)), np.float32)
        moving = [encoder.embed(instance) for instance in self.objects if instance.masks]
        if moving:
            matches[: len(moving)] = encoder.match(moving, sentences.queries)
        rests = np.array([[not instance.masks] for instance in self.objects], np.float32)
        confidence = np.array([[max(instance.confidence, 1e-6)] for instance in self.objects], np.float32)
        motion = FLAT_SCORER.motion(sentences.stances, matches, rests)
        return LOGIT_SCALE * self._cosines(self._appearances, sentences), motion, confidence
