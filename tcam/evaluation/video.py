"""All that evaluation does with one video."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tcam.datasets.labels import LabelledVideo
from tcam.errors import UsageError
from tcam.evaluation.metrics.discovery import Discovered
from tcam.evaluation.predictions import MaskPrediction, Outlined, Prediction, kind_of_prediction
from tcam.grounding.scorer import Sentences
from tcam.io.storage import read_array
from tcam.paper.discovery import discover
from tcam.paper.outputs import among, with_source_frames
from tcam.query.grounding.choosing import choose
from tcam.query.grounding.outlines import Outlines
from tcam.query.matching.context import Context
from tcam.stages.annotation_config import AnnotationConfig
from tcam.stages.components import Components
from tcam.stages.ground import encode, ground, windows_of
from tcam.tracking.masks.regions import Refine
from tcam.types import ExtractedClip, Row

RANDOM_DRAWS = 10
ON_THE_OBJECT = 0.3  # a found sentence is on the right object from this J or vIoU upwards

_OutlinedClip = tuple[ExtractedClip, list[Outlined | None]]  # with what each sentence refers to in it


@dataclass(frozen=True, kw_only=True)
class VideoResult:
    similarity: np.ndarray  # to every sentence of the split
    fit: np.ndarray
    own: np.ndarray  # the rows of its own sentences
    grounding: list[dict[str, float]]  # for each expression
    discovered: Discovered | None
    by_chance: list[Discovered]
    seconds: float  # in the model and the search of the bank


@dataclass(kw_only=True)
class _FirstPass:
    """What the model makes of a video before it is told the video's own sentences."""

    similarity: np.ndarray  # to every sentence of the split
    fit: np.ndarray
    bank_scores: np.ndarray
    seconds: float = 0.0
    source_frames: dict[int, range] = field(default_factory=dict)  # by clip


class Evaluate:
    """The stage that scores one labelled video. `texts` are all the sentences of its split."""

    def __init__(
        self,
        config: AnnotationConfig,
        texts: list[str],
        embeddings_uri: str,
        has_bank: bool,
        export: str | None,
        device: str,
    ) -> None:
        self.parts = Components(config, device)
        self.index = config.index
        self.export = export
        self.split = self.parts.scorer.sentences(texts, read_array(embeddings_uri))
        self.bank = self.parts.sentences if has_bank else None
        self._row_of = {text: row for row, text in enumerate(texts)}

    def __call__(self, job: tuple[LabelledVideo, Row]) -> Iterator[VideoResult]:
        """The first pass sees no sentence of this video. The second grounds its own, and those that were found."""
        video, row = job
        own = np.array([self._row_of[expression.text] for expression in video.expressions])
        seed = int(row["video_id"], 16)
        has_truth = all(expression.has_truth for expression in video.expressions)
        first_pass = self._first_pass(row)

        found = np.zeros(0, np.int64)
        matches = []  # pairs of a found sentence's row in the bank, and the expression that it paraphrases
        if self.bank:
            found = discover(first_pass.bank_scores, self.bank, self.parts.settings.discovery, seed)
            if has_truth:
                for found_number, own_number in np.argwhere(self._matches(found, own).semantic):
                    matches.append((int(found[found_number]), video.expressions[own_number]))

        given = [kind_of_prediction(expression)(video, expression, self.export) for expression in video.expressions]
        checked = [kind_of_prediction(expression)(video, expression, None) for _, expression in matches]
        queries = [(self.split, split_row) for split_row in own.tolist()]
        if self.bank:
            queries += [(self.bank, bank_row) for bank_row, _ in matches]
        self._second_pass(video, row, queries, [*given, *checked], first_pass)

        on_object = set()
        for (bank_row, _), prediction in zip(matches, checked, strict=True):
            figures = prediction.figures()
            if figures.get("J", figures.get("m_vIoU", 0)) >= ON_THE_OBJECT:
                on_object.add(bank_row)
        grounded = len(on_object) if has_truth else None
        yield VideoResult(
            similarity=first_pass.similarity,
            fit=first_pass.fit,
            own=own,
            grounding=[prediction.figures() for prediction in given],
            discovered=self._matches(found, own, grounded) if self.bank else None,
            by_chance=self._by_chance(len(found), own, seed),
            seconds=first_pass.seconds,
        )

    def _first_pass(self, row: Row) -> _FirstPass:
        """Scores the video against every sentence of the split and of the bank."""
        result = _FirstPass(
            similarity=np.zeros(len(self.split.texts), np.float32),
            fit=np.zeros(len(self.split.texts), np.float32),
            bank_scores=np.zeros(len(self.bank.texts) if self.bank else 0),
        )
        for window in windows_of(with_source_frames(self.index.clips_of(row), row["n_frames"])):
            started = time.perf_counter()
            encoded_clips = encode(self.parts, [clip for clip, _ in window])
            for encoded in encoded_clips:
                if self.bank:
                    clip_scores = encoded.scores(self.bank).max(axis=0, initial=0)
                    result.bank_scores = np.maximum(result.bank_scores, clip_scores)
            result.seconds += time.perf_counter() - started
            for (clip, source), encoded in zip(window, encoded_clips, strict=True):
                result.similarity += encoded.similarity(self.split) * len(source) / row["n_frames"]
                result.fit = np.maximum(result.fit, encoded.fit(self.split))
                result.source_frames[clip.clip_id] = source
        return result

    def _second_pass(
        self,
        video: LabelledVideo,
        row: Row,
        queries: list[tuple[Sentences, int]],
        predictions: list[Prediction],
        first_pass: _FirstPass,
    ) -> None:
        """Grounds each query in every clip, and hands the result to its prediction."""
        refine = self.parts.refiner.for_video(row)
        if self.parts.config.files.model_encoder:
            by_clip = self._by_attention(row, queries, refine)
        else:
            by_clip = self._from_tables(row, [sentences.texts[number] for sentences, number in queries], refine)
        for clip, outlines in by_clip:
            _score_clip(video, clip, first_pass.source_frames[clip.clip_id], zip(predictions, outlines, strict=True))

    def _by_attention(self, row: Row, queries: list[tuple[Sentences, int]], refine: Refine) -> Iterator[_OutlinedClip]:
        for clip, groundings in ground(self.parts, self.index.clips_of(row), queries):
            yield clip, [Outlined.of(clip, grounding, refine) if grounding else None for grounding in groundings]

    def _from_tables(self, row: Row, texts: list[str], refine: Refine) -> Iterator[_OutlinedClip]:
        """Grounds as `tcam ground` does, but outlines an object for as long as it is in sight."""
        choices = []
        for text in texts:
            try:
                choices.append(choose(self._context.asking(text), row))
            except UsageError:  # a sentence that `tcam ground` would refuse finds nothing
                choices.append(None)
        all_outlines = [Outlines(self.index, row, choice, refine) if choice else None for choice in choices]
        for clip in self.index.clips_of(row):
            outlined = []
            for choice, outlines in zip(choices, all_outlines, strict=True):
                regions = outlines.in_clip(clip) if outlines else {}
                outlined.append(
                    Outlined.during(clip, regions, choice.start_s, choice.end_s) if choice and regions else None
                )
            yield clip, outlined

    @cached_property
    def _context(self) -> Context:
        return Context.of(replace(self.index, device=self.parts.device), "anything", names_cameras=False)

    def _by_chance(self, count: int, own: np.ndarray, seed: int) -> list[Discovered]:
        """Returns how well random sentences of the bank match, as a baseline for `count` found ones."""
        if not self.bank:
            return []
        rng = np.random.default_rng(seed)
        results = []
        for _ in range(RANDOM_DRAWS):
            rows = rng.choice(len(self.bank.texts), count, replace=False)
            results.append(self._matches(rows, own))
        return results

    def _matches(self, found: np.ndarray, own: np.ndarray, grounded: int | None = None) -> Discovered:
        """Compares the bank's rows `found` with the split's rows `own`."""
        assert self.bank is not None
        found_texts = np.array([self.bank.texts[row] for row in found], object)
        own_texts = np.array([self.split.texts[row] for row in own], object)
        return Discovered(
            exact=found_texts[:, None] == own_texts,
            semantic=self.bank.paraphrases(found, self.split, own),
            likeness=self.bank.likeness(self.bank.embeddings[found], self.bank.embeddings[found]),
            grounded=grounded,
        )


def _score_clip(
    video: LabelledVideo, clip: ExtractedClip, source: range, found: Iterable[tuple[Prediction, Outlined | None]]
) -> None:
    """Adds a clip to every prediction, and then scores the masks a frame at a time, so each is decoded only once."""
    predictions_by_frame = defaultdict(list)
    for prediction, outlined in found:
        prediction.add(clip, source, outlined)
        if isinstance(prediction, MaskPrediction):
            for frame in among(prediction.expression.frames, source).tolist():
                predictions_by_frame[frame].append(prediction)
    for frame, mask_predictions in predictions_by_frame.items():
        truth = video.masks_on(frame, *clip.field.size)
        for mask_prediction in mask_predictions:
            mask_prediction.score_frame(frame, truth)
