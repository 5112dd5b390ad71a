"""Finds what given sentences refer to in a video's clips, for `tcam ground` and for evaluation."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from tcam.captioning.features import ClipFeatures
from tcam.grounding.scorer import Asked, EncodedClip, Grounding
from tcam.stages.components import Components
from tcam.stages.track import track_in_memory
from tcam.types import ExtractedClip, Instance

WINDOW_CLIPS = 12  # are held at once, and an object is followed through them


Clip = TypeVar("Clip")


def windows_of(clips: Iterable[Clip]) -> Iterator[list[Clip]]:
    remaining = iter(clips)
    while window := list(islice(remaining, WINDOW_CLIPS)):
        yield window


def encode(parts: Components, window: Sequence[ExtractedClip]) -> list[EncodedClip]:
    """Makes consecutive clips ready for any sentence. A model that has learnt sentences takes each clip whole."""
    instances: list[list[Instance]] = [[] for _ in window]
    if not parts.config.files.model_encoder:
        instances = track_in_memory(parts.segmenter, window)
    encoded = []
    for clip, own in zip(window, instances, strict=True):
        features = ClipFeatures(clip, parts.encoder)
        encoded.append(parts.scorer.encode(features, parts.look_at(own, features)))
    return encoded


def ground(
    parts: Components, clips: Iterable[ExtractedClip], asked: Asked, first_window: list[EncodedClip] | None = None
) -> Iterator[tuple[ExtractedClip, Sequence[Grounding | None]]]:
    """Yields each clip with what each sentence refers to in it. `first_window` may have been encoded already."""
    for window in windows_of(clips):
        by_sentence = parts.scorer.ground(first_window or encode(parts, window), asked)
        first_window = None
        yield from zip(window, zip(*by_sentence, strict=True), strict=True)
