"""All that evaluation does with one video."""

import time
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from tcam.datasets.labels import LabelledVideo
from tcam.discovery.reading import PASSAGE_CLIPS, Reader, Reading, Sentences
from tcam.discovery.strategies import discover
from tcam.evaluation.predictions import MaskPrediction, Outlined, Prediction, kind_of_prediction
from tcam.metrics.discovery import Discovered
from tcam.regions.heads import among, with_source_frames
from tcam.regions.makers import MaskMaker
from tcam.settings import Settings
from tcam.tables.index import Index, Row

RANDOM_DRAWS = 10
ON_THE_OBJECT = 0.3  # J, or vIoU


@dataclass(frozen=True, kw_only=True)
class VideoResult:
    similarity: np.ndarray  # to every sentence of the split
    fit: np.ndarray
    own: np.ndarray  # the rows of its own sentences
    grounding: list[dict[str, float]]  # for each referral
    discovered: Discovered | None
    by_chance: list[Discovered]
    seconds: float  # in the model and the search of the bank


@dataclass(frozen=True)
class Evaluator:
    index: Index
    reader: Reader
    split: Sentences
    bank: Sentences | None
    masks: MaskMaker
    settings: Settings
    export: str | None

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {text: row for row, text in enumerate(self.split.texts)}

    def evaluate(self, video: LabelledVideo, row: Row) -> VideoResult:
        """The first pass sees no sentence of this video. The second grounds its own, and those that were found."""
        own, seed = np.array([self._row_of[each.text] for each in video.referrals]), int(row["video_id"], 16)
        similarity, fit = np.zeros((2, len(self.split.texts)), np.float32)
        scores, seconds = np.zeros(len(self.bank.texts) if self.bank else 0), 0.0
        readings: dict[int, Reading] = {}
        for clip, source in with_source_frames(self.index.clips_of(row), row["n_frames"]):
            started = time.perf_counter()
            reading = self.reader.read(clip)
            if self.bank:
                scores = np.maximum(scores, reading.scores(self.bank).max(axis=0, initial=0))
            seconds += time.perf_counter() - started
            similarity += reading.similarity(self.split) * len(source) / row["n_frames"]
            fit = np.maximum(fit, reading.fit(self.split))
            if len(readings) < PASSAGE_CLIPS:
                readings[clip.clip_id] = reading

        found = discover(scores, self.bank, self.settings.discovery, seed) if self.bank else np.zeros(0, np.int64)
        pairs = np.argwhere(self._matches(found, own).semantic) if self.bank else np.zeros((0, 2), np.int64)
        has_truth = all(each.has_truth for each in video.referrals)
        pairs = pairs if has_truth else pairs[:0]
        given = [kind_of_prediction(each)(video, each, self.export) for each in video.referrals]
        checked = [kind_of_prediction(each)(video, each, None) for each in (video.referrals[n] for n in pairs[:, 1])]
        jobs = [(self.split, *job) for job in zip(own.tolist(), given, strict=True)]
        jobs += [(self.bank, *job) for job in zip(found[pairs[:, 0]].tolist(), checked, strict=True) if self.bank]
        self._ground(video, row, readings, jobs)

        on_object = [
            figures.get("J", figures.get("m_vIoU", 0)) >= ON_THE_OBJECT
            for figures in (each.figures() for each in checked)
        ]
        grounded = len(set(pairs[on_object, 0].tolist())) if has_truth else None
        rng = np.random.default_rng(seed)
        draws = [rng.choice(len(scores), len(found), replace=False) for _ in range(RANDOM_DRAWS if self.bank else 0)]
        return VideoResult(
            similarity=similarity,
            fit=fit,
            own=own,
            grounding=[each.figures() for each in given],
            discovered=self._matches(found, own, grounded) if self.bank else None,
            by_chance=[self._matches(rows, own) for rows in draws],
            seconds=seconds,
        )

    def _matches(self, found: np.ndarray, own: np.ndarray, grounded: int | None = None) -> Discovered:
        assert self.bank is not None
        theirs = np.array([self.split.texts[row] for row in own], object)
        return Discovered(
            exact=np.array([self.bank.texts[row] for row in found], object)[:, None] == theirs,
            semantic=self.bank.paraphrases(found, self.split, own),
            likeness=self.bank.likeness(self.bank.embeddings[found], self.bank.embeddings[found]),
            grounded=grounded,
        )

    def _ground(
        self,
        video: LabelledVideo,
        row: Row,
        readings: dict[int, Reading],
        jobs: list[tuple[Sentences, int, Prediction]],
    ) -> None:
        clips, refine = with_source_frames(self.index.clips_of(row), row["n_frames"]), self.masks.for_video(row["uri"])
        while passage := list(islice(clips, PASSAGE_CLIPS)):
            read = [readings.get(clip.clip_id) or self.reader.read(clip) for clip, _ in passage]
            readings.clear()
            followed = list(self.reader.follow(read, [(sentences, number) for sentences, number, _ in jobs]))
            for place, (clip, source) in enumerate(passage):
                waiting = defaultdict(list)
                for (*_, prediction), groundings in zip(jobs, followed, strict=True):
                    grounding = groundings[place]
                    prediction.add(clip, source, Outlined.of(clip, grounding, refine) if grounding else None)
                    if isinstance(prediction, MaskPrediction):
                        for frame in among(prediction.referral.frames, source).tolist():
                            waiting[frame].append(prediction)
                for frame, on_frame in waiting.items():
                    truth = video.masks_on(frame, *clip.field.size)
                    for each in on_frame:
                        each.score_frame(frame, truth)
