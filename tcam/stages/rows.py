"""Entities and their expressions as rows of the tables."""

import math
from bisect import bisect_right
from collections import defaultdict, deque
from itertools import takewhile
from operator import itemgetter

import numpy as np

from tcam.captioning.classifier import Name
from tcam.captioning.config import CAPTIONS, ENTITIES
from tcam.captioning.entities import Entity
from tcam.captioning.expressions import Expression, Extension
from tcam.captioning.search_embeddings import stored_vector
from tcam.captioning.sightings import Observation, Relation, Sighting
from tcam.captioning.template import attributes_of
from tcam.index.schemas import BOX_COLUMNS
from tcam.tracking.classes import likeliest, likeliest_mover
from tcam.tracking.config import MATCHING
from tcam.tracking.paths import interpolated
from tcam.types import ExtractedClip, Row


class BoxRows:
    """Makes an entity's rows of `boxes`. It fills the frames on which it was hidden between two chunks."""

    def __init__(self, video: Row) -> None:
        self._video = video
        self._frames: deque[tuple[int, float]] = deque()  # the recent ones, with their times

    def add_clip(self, clip: ExtractedClip) -> None:
        while self._frames and self._frames[0][1] < clip.field.times_s[0] - MATCHING.waiting_s:
            self._frames.popleft()
        self._frames.extend(zip(clip.frames.tolist(), clip.field.times_s.tolist(), strict=True))

    def leading_to(self, entity: Entity, sighting: Sighting) -> list[Row]:
        """Returns the rows from the entity's last box to the end of a sighting that it has not taken in yet."""
        known = entity.recent[-1:] + sighting.observations
        first = known[0].frame + 1 if entity.recent else known[0].frame
        since = list(takewhile(lambda timed: timed[0] >= first, reversed(self._frames)))
        frames, times_s = zip(*(timed for timed in reversed(since) if timed[0] <= known[-1].frame), strict=True)
        known_s = np.array([observation.time_s for observation in known])
        boxes_px = interpolated(np.array(times_s), known_s, np.array([observation.box_px for observation in known]))
        ids = {"video_id": self._video["video_id"], "entity_id": entity.entity_id}
        return [
            ids | {"frame": frame, "time_s": time_s} | dict(zip(BOX_COLUMNS, box_px, strict=True))
            for frame, time_s, box_px in zip(frames, times_s, boxes_px.tolist(), strict=True)
        ]


class StillBoxes:
    """Keeps some of the boxes of each still object, and always its first and its last."""

    def __init__(self) -> None:
        self._kept: dict[str, list[Observation]] = defaultdict(list)

    def add(self, entity: Entity, sighting: Sighting) -> None:
        kept = self._kept[entity.entity_id]
        for observation in sighting.observations:
            if not kept or observation.time_s - kept[-1].time_s >= ENTITIES.still_box_s:
                kept.append(observation)

    def take(self, entity: Entity) -> Row:
        kept = self._kept.pop(entity.entity_id)
        if kept[-1] is not entity.recent[-1]:
            kept.append(entity.recent[-1])
        return {
            "times_s": [observation.time_s for observation in kept],
            "boxes": np.ravel([observation.box_px for observation in kept]),
        }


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
    rows = []
    for extension in extensions:
        ids = {"video_id": video_id, "expression_id": extension.expression.expression_id}
        for observation in extension.observations:
            if observation.region:
                place = {"frame": observation.frame, "time_s": observation.time_s}
                rows.append(ids | place | observation.region.columns())
    return rows


def action_rows(video_id: str, entity: Entity, extensions: list[Extension]) -> list[Row]:
    rows = []
    for extension in extensions:
        ids = {"video_id": video_id, "entity_id": entity.entity_id, "expression_id": extension.expression.expression_id}
        for scores in entity.action_scores:
            own = [seen for seen in extension.observations if scores.first_s <= seen.time_s <= scores.last_s]
            if own:
                row: Row = {**ids, "start_s": own[0].time_s, "end_s": own[-1].end_s, "baseline": scores.baseline}
                row |= {"actions": list(scores.probabilities), "probabilities": list(scores.probabilities.values())}
                rows.append(row | stored_vector(scores.view))
    return rows


def crop_rows(video_id: str, entity: Entity, sighting: Sighting) -> list[Row]:
    by_position = {observation.position: observation for observation in sighting.observations}
    rows = []
    for crop in sighting.crops:
        observation = by_position[crop.position]
        row: Row = {"video_id": video_id, "entity_id": entity.entity_id}
        row |= {"frame": observation.frame, "time_s": observation.time_s}
        row |= dict(zip(BOX_COLUMNS, crop.window_px, strict=True))
        rows.append(row | {"jpeg": crop.jpeg, "from_source": crop.from_source})
    return rows


def entity_row(entity: Entity, name: Name) -> Row:
    first_x, first_y = entity.first_observation.centre_px
    last_x, last_y = entity.recent[-1].centre_px
    right_px, down_px = entity.displacement_px
    attributes = attributes_of(entity, name)
    return {
        "subject": name.subject,
        "label": name.label,
        "category": name.category,
        "detected_as": likeliest_mover(entity.labels),
        "moving_probability": entity.track.moving_probability if entity.track else None,
        "colour": attributes.colour,
        "upper_colour": attributes.upper_colour,
        "lower_colour": attributes.lower_colour,
        "carrying": attributes.carrying,
        "subject_score": name.probability,
        "score": max((expression.score for expression in entity.expressions), default=0.0),
        "shot": entity.shot,
        "start_s": entity.first_observation.time_s,
        "end_s": entity.end_s,
        "heading_deg": round(math.degrees(math.atan2(-down_px, right_px)), 1) % 360,
        "speed_px_s": entity.distance_px / entity.seen_s,
        "speed_sides_s": entity.distance_sides / entity.seen_s,
        "displacement_px": math.hypot(right_px, down_px),
        "area_share": entity.area_s / entity.seen_s,
        "first_x": first_x,
        "first_y": first_y,
        "last_x": last_x,
        "last_y": last_y,
    }


def still_row(entity: Entity) -> Row:
    """Its score is that which it would have as an entity at rest."""
    assert entity.track is not None
    return {
        "label": likeliest(entity.labels),
        "colour": entity.colours.name,
        "score": CAPTIONS.rest_score_share * entity.last.confidence,
        "moving_probability": entity.track.moving_probability,
        "start_s": entity.first_observation.time_s,
        "end_s": entity.end_s,
        **dict(zip(BOX_COLUMNS, entity.recent[-1].box_px.tolist(), strict=True)),
    }


def expression_row(expression: Expression) -> Row:
    return {
        "expression_id": expression.expression_id,
        "other_entity_ids": [expression.phrase.other_id] if isinstance(expression.phrase, Relation) else [],
        "moving": expression.moving,
        "score": expression.score,
        "start_s": expression.start_s,
        "end_s": expression.end_s,
        "track_ids": list(expression.relevance),
        "relevance": list(expression.relevance.values()),
    }
