"""All that evaluation does with one video."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from tcam.datasets.labels import LabelledVideo
from tcam.evaluation.metrics.discovery import Discovered
from tcam.evaluation.predictions import MaskPrediction, Outlined, Prediction, kind_of_prediction
from tcam.grounding.scorer import EncodedClip
from tcam.io.storage import read_array
from tcam.paper.discovery import discover
from tcam.paper.outputs import among, with_source_frames
from tcam.stages.annotate import WINDOW_CLIPS, encode, ground
from tcam.stages.annotation_config import AnnotationConfig
from tcam.stages.components import Components
from tcam.types import ExtractedClip, Row

RANDOM_DRAWS = 10
ON_THE_OBJECT = 0.3  # J, or vIoU


@dataclass(frozen=True, kw_only=True)
class VideoResult:
    similarity: np.ndarray  # to every sentence of the split
    fit: np.ndarray
    own: np.ndarray  # the rows of its own sentences
    grounding: list[dict[str, float]]  # for each expression
    discovered: Discovered | None
    by_chance: list[Discovered]
    seconds: float  # in the model and the search of the bank


class Evaluate:
    def __init__(
        self,
        config: AnnotationConfig,
        texts: list[str],
        embeddings_uri: str,
        has_bank: bool,
        export: str | None,
        device: str,
    ) -> None:
        """`texts` are the sentences of the split."""
        self.parts, self.index, self.export = Components(config, device), config.index, export
        self.split = self.parts.scorer.sentences(texts, read_array(embeddings_uri))
        self.bank = self.parts.sentences if has_bank else None
        self._row_of = {text: row for row, text in enumerate(texts)}

    def __call__(self, job: tuple[LabelledVideo, Row]) -> Iterator[VideoResult]:
        """The first pass sees no sentence of this video. The second grounds its own, and those that were found."""
        video, row = job
        own, seed = np.array([self._row_of[each.text] for each in video.expressions]), int(row["video_id"], 16)
        similarity, fit = np.zeros((2, len(self.split.texts)), np.float32)
        scores, seconds = np.zeros(len(self.bank.texts) if self.bank else 0), 0.0
        kept: dict[int, EncodedClip] = {}
        sources: dict[int, range] = {}
        for clip, source in with_source_frames(self.index.clips_of(row), row["n_frames"]):
            started = time.perf_counter()
            encoded, sources[clip.clip_id] = encode(self.parts, clip), source
            if self.bank:
                scores = np.maximum(scores, encoded.scores(self.bank).max(axis=0, initial=0))
            seconds += time.perf_counter() - started
            similarity += encoded.similarity(self.split) * len(source) / row["n_frames"]
            fit = np.maximum(fit, encoded.fit(self.split))
            if len(kept) < WINDOW_CLIPS:
                kept[clip.clip_id] = encoded

        found = discover(scores, self.bank, self.parts.settings.discovery, seed) if self.bank else np.zeros(0, np.int64)
        pairs = np.argwhere(self._matches(found, own).semantic) if self.bank else np.zeros((0, 2), np.int64)
        has_truth = all(each.has_truth for each in video.expressions)
        pairs = pairs if has_truth else pairs[:0]
        given = [kind_of_prediction(each)(video, each, self.export) for each in video.expressions]
        checked = [kind_of_prediction(each)(video, each, None) for each in (video.expressions[n] for n in pairs[:, 1])]
        asked = [(self.split, number) for number in own.tolist()]
        asked += [(self.bank, number) for number in found[pairs[:, 0]].tolist() if self.bank]
        refine = self.parts.refiner.for_video(row)
        for clip, groundings in ground(self.parts, self.index.clips_of(row), asked, kept):
            outlined = (Outlined.of(clip, each, refine) if each else None for each in groundings)
            _score_clip(video, clip, sources[clip.clip_id], zip([*given, *checked], outlined, strict=True))

        figures = [each.figures() for each in checked]
        on_object = [each.get("J", each.get("m_vIoU", 0)) >= ON_THE_OBJECT for each in figures]
        grounded = len(set(pairs[on_object, 0].tolist())) if has_truth else None
        rng = np.random.default_rng(seed)
        draws = [rng.choice(len(scores), len(found), replace=False) for _ in range(RANDOM_DRAWS if self.bank else 0)]
        yield VideoResult(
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


def _score_clip(
    video: LabelledVideo, clip: ExtractedClip, source: range, found: Iterable[tuple[Prediction, Outlined | None]]
) -> None:
    waiting = defaultdict(list)
    for prediction, outlined in found:
        prediction.add(clip, source, outlined)
        if isinstance(prediction, MaskPrediction):
            for frame in among(prediction.expression.frames, source).tolist():
                waiting[frame].append(prediction)
    for frame, on_frame in waiting.items():
        truth = video.masks_on(frame, *clip.field.size)
        for each in on_frame:
            each.score_frame(frame, truth)
