"""Finds what any sentence refers to in one indexed video."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tcam.archive.identity import unchanged_source
from tcam.devices import best_device
from tcam.errors import UsageError
from tcam.index.changes import require_current
from tcam.index.reader import Index, require_annotated
from tcam.paper.outputs import best_span
from tcam.stages.annotation_config import AnnotationConfig
from tcam.stages.components import Components
from tcam.stages.ground import ground
from tcam.text.sentences import tidy
from tcam.tracking.masks.refiners import as_tracked
from tcam.types import Row


@dataclass(frozen=True, kw_only=True)
class Found:
    score: float
    start_s: float
    end_s: float
    track_ids: list[int]
    regions: list[Row]


@dataclass(frozen=True)
class _Moment:
    likelihood: float
    end_s: float
    region: Row | None = None
    track_ids: np.ndarray | None = None


def ground_text(index: Index, video: Row, text: str, advance: Callable[[float], None] = lambda _: None) -> Found | None:
    """Returns the one span in which the text holds best, or None if it holds nowhere."""
    text = tidy(text)
    if not text:
        raise UsageError("Say what to look for, such as 'the dog on the left'.")
    require_annotated(video)
    parts = Components(AnnotationConfig.of(index), best_device(index.device))
    moments = []
    refine = parts.refiner.for_video(video) if unchanged_source(video) else as_tracked
    sentences = parts.scorer.sentences([text], parts.encoder.encode_texts([text]))
    for clip, [grounding] in ground(parts, index.clips_of(video), [(sentences, 0)]):
        times_s = [*clip.field.times_s.tolist(), clip.end_s]
        advance(times_s[-1] - times_s[0])
        if grounding is None:
            moments += [_Moment(0.0, end_s) for end_s in times_s[1:]]
            continue
        regions = refine(clip, grounding.masks_in(clip), grounding.boxes_px)
        for at, frame in enumerate(clip.frames.tolist()):
            row = {"frame": frame, "time_s": times_s[at]} | regions[at].columns() if at in regions else None
            track_ids = clip.track_ids[grounding.tracks[clip.field.tracks.visible[grounding.tracks, at]]]
            likelihood = float(grounding.weight * grounding.shown[at]) if row else 0.0
            moments.append(_Moment(likelihood, times_s[at + 1], row, track_ids))
    require_current(index, [video])
    likelihoods = np.array([moment.likelihood for moment in moments])
    if not likelihoods.any():
        return None
    span = [moments[place] for place in best_span(likelihoods)]
    rows = [moment.region for moment in span if moment.region]
    span_track_ids = [moment.track_ids for moment in span if moment.track_ids is not None]
    return Found(
        score=float(np.mean([moment.likelihood for moment in span])),
        start_s=rows[0]["time_s"],
        end_s=span[-1].end_s,
        track_ids=np.unique(np.concatenate(span_track_ids)).tolist(),
        regions=rows,
    )
