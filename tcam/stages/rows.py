"""Entities and their expressions as rows of the tables."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from operator import itemgetter

from tcam.association.config import ASSOCIATION
from tcam.association.entities import Entity, Expression, Extension
from tcam.association.paths import TimedBox
from tcam.association.search_embeddings import stored_vector
from tcam.association.tracklets import Tracklet
from tcam.boxes import clipped
from tcam.index.schemas import BOX_COLUMNS
from tcam.instances.classifier import Name
from tcam.types import ExtractedClip, Row


class CameraHistory:
    """How the camera has moved through a video's clips."""

    def __init__(self) -> None:
        self._spans: list[tuple[float, float, str]] = []

    def add(self, clip: ExtractedClip) -> None:
        self._spans.append((float(clip.field.times_s[0]), clip.end_s, clip.camera_motion.words))

    def added_to(self, row: Row) -> Row:
        """The motion that takes up the most of the row's span."""
        seconds, first = defaultdict[str, float](float), bisect_right(self._spans, row["start_s"], key=itemgetter(1))
        later = (self._spans[number] for number in range(first, len(self._spans)))
        for start_s, end_s, words in takewhile(lambda span: span[0] < row["end_s"], later):
            seconds[words] += min(end_s, row["end_s"]) - max(start_s, row["start_s"])
        return row | {"camera_motion": max(seconds, key=seconds.__getitem__, default=None)}


def region_rows(video_id: str, extensions: list[Extension]) -> list[Row]:
    return [
        {
            "video_id": video_id,
            "expression_id": expression.expression_id,
            "frame": observation.frame,
            "time_s": observation.time_s,
            **observation.region.columns(),
        }
        for expression, observations in extensions
        for observation in observations
        if observation.region
    ]


def action_rows(ids: Row, tracklet: Tracklet, extensions: list[Extension]) -> list[Row]:
    """For the expressions that this tracklet has extended."""
    return [
        ids
        | {"expression_id": expression.expression_id, "start_s": own[0].time_s, "end_s": own[-1].end_s}
        | {"actions": list(scores.probabilities), "probabilities": list(scores.probabilities.values())}
        | stored_vector(scores.view)
        | {"baseline": scores.baseline}
        for expression, observations in extensions
        for scores in tracklet.action_scores
        if (own := [each for each in observations if scores.first <= each.position < scores.stop])
    ]


def box_rows(video: Row, entity: Entity, path: Iterable[TimedBox]) -> list[Row]:
    ids, size = {"video_id": video["video_id"], "entity_id": entity.entity_id}, (video["width"], video["height"])
    return [
        ids | {"frame": frame, "time_s": time_s} | dict(zip(BOX_COLUMNS, clipped(box_px, size).tolist(), strict=True))
        for frame, time_s, box_px in path
    ]


def entity_row(entity: Entity, name: Name) -> Row:
    (first_x, first_y), (last_x, last_y) = entity.first_observation.centre_px, entity.recent[-1].centre_px
    right_px, down_px = entity.displacement_px
    return {
        "subject": name.subject,
        "label": name.label,
        "category": name.category,
        "colour": entity.histogram.name,
        "subject_score": name.probability,
        "score": max(expression.score for expression in entity.expressions),
        "shot": entity.first_shot,
        "start_s": min(expression.start_s for expression in entity.expressions),
        "end_s": max(expression.end_s for expression in entity.expressions),
        "heading_deg": round(math.degrees(math.atan2(-down_px, right_px)), 1) % 360,
        "speed_px_s": entity.distance_px / entity.seen_s,
        "displacement_px": math.hypot(right_px, down_px),
        "area_share": entity.area_s / entity.seen_s,
        "first_x": first_x,
        "first_y": first_y,
        "last_x": last_x,
        "last_y": last_y,
    }


def still_row(entity: Entity) -> Row:
    """Its score is that which it would have as an entity at rest."""
    span = {"start_s": entity.first_observation.time_s, "end_s": entity.end_s}
    box = dict(zip(BOX_COLUMNS, entity.recent[-1].box_px.tolist(), strict=True))
    return {"label": entity.label, "score": ASSOCIATION.rest_score_share * entity.last.confidence} | span | box


def expression_row(expression: Expression) -> Row:
    return {
        "expression_id": expression.expression_id,
        "other_entity_ids": [expression.other.entity_id] if expression.other else [],
        "moving": expression.moving,
        "score": expression.score,
        "start_s": expression.start_s,
        "end_s": expression.end_s,
        "track_ids": list(expression.relevance),
        "relevance": list(expression.relevance.values()),
    }
