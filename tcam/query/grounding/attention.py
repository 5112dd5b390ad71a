"""Grounds a sentence as the paper does, by the cross-attention of a model that has learnt from labelled videos."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tcam.devices import best_device
from tcam.index.corrections.reading import corrected
from tcam.paper.outputs import best_span
from tcam.query.grounding.found import Found
from tcam.stages.annotation_config import AnnotationConfig
from tcam.stages.components import Components
from tcam.stages.ground import ground
from tcam.tracking.masks.regions import Refine
from tcam.types import Row


@dataclass(frozen=True)
class _Moment:
    likelihood: float
    end_s: float
    region: Row | None = None
    track_ids: np.ndarray | None = None


def by_attention(
    config: AnnotationConfig, video: Row, text: str, refine: Refine, advance: Callable[[float], None]
) -> Found | None:
    """Returns the one span in which the text holds best, or None if it holds nowhere."""
    index = config.index
    parts = Components(config, best_device(index.device))
    moments = []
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
            likelihood = float(grounding.shown[at]) if row else 0.0
            moments.append(_Moment(likelihood, times_s[at + 1], row, track_ids))
    likelihoods = np.array([moment.likelihood for moment in moments])
    if not likelihoods.any():
        return None
    span = [moments[place] for place in best_span(likelihoods)]
    rows = [moment.region for moment in span if moment.region]
    track_ids = np.unique(np.concatenate([moment.track_ids for moment in span if moment.track_ids is not None]))
    return Found(
        score=float(np.mean([moment.likelihood for moment in span])),
        start_s=rows[0]["time_s"],
        end_s=span[-1].end_s,
        entity_ids=_entities_on(config, video, track_ids),
        track_ids=track_ids.tolist(),
        regions=rows,
    )


def _entities_on(config: AnnotationConfig, video: Row, track_ids: np.ndarray) -> list[str]:
    """Returns the ids of the entities that have a finding most of whose point tracks are among these."""
    expressions = corrected(config.index).rows_of("expressions", video)
    entity_ids = set()
    for entity_id, own in zip(expressions["entity_id"].to_pylist(), expressions["track_ids"], strict=True):
        if 2 * np.isin(own.values.to_numpy(), track_ids).sum() > len(own):
            entity_ids.add(entity_id)
    return sorted(entity_ids)
