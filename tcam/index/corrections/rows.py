"""Turns corrected objects into changes: for each stored row that is concerned, the rows that take its place.

A change has the row's `stored_id`, the span from `from_s` to `to_s` that it holds for, `is_gone`, and the new values.
"""

import math
import re
from collections import defaultdict

import numpy as np

from tcam import boxes
from tcam.index.corrections.lookup import Lookup, is_among
from tcam.index.corrections.marks import Marks
from tcam.index.corrections.matching import Piece
from tcam.index.corrections.objects import Member, Objects
from tcam.index.corrections.store import CAPTION, LABEL, REJECT
from tcam.index.schemas import SCHEMAS
from tcam.types import Row

BY_A_PERSON = "correction"  # the value of `described_by`
_EXPRESSION_COLUMNS = [
    "video_id",
    "expression_id",
    "entity_id",
    "other_entity_ids",
    "subject",
    "text",
    "motion",
    "start_s",
    "end_s",
]
_TRAVEL_COLUMNS = ("heading_deg", "displacement_px", "speed_px_s", "speed_sides_s")


def changes_of(lookup: Lookup, objects: Objects) -> dict[str, list[Row]]:
    """Returns the changes to `entities`, `expressions` and `still_objects`. The other tables follow the first two."""
    rejected_ids = set()
    for entity_id, member in objects.members.items():
        if objects.verdict(objects.object_of(member), REJECT):
            rejected_ids.add(entity_id)

    expressions = _expression_changes(lookup, objects, rejected_ids)
    expressions_by_entity = defaultdict(list)
    for expression in expressions:
        expressions_by_entity[expression["entity_id"]].append(expression)
    entities = []
    for entity_id, member in objects.members.items():
        entity = _corrected_entity(objects, member, expressions_by_entity[entity_id])
        entities.append(entity | _change(member.piece, is_gone=entity_id in rejected_ids))
    entities += _riders(lookup, objects, rejected_ids)
    for entity in entities:
        if entity["carried_by"] in rejected_ids:
            entity["carried_by"] = None
    return {"entities": entities, "expressions": expressions, "still_objects": _still_changes(objects)}


def _change(piece: Piece, is_gone: bool) -> Row:
    return {"stored_id": piece.stored_id, "from_s": piece.from_s, "to_s": piece.to_s, "is_gone": is_gone}


def _corrected_entity(objects: Objects, member: Member, expressions: list[Row]) -> Row:
    object_id = objects.object_of(member)
    entity = member.stored | {"entity_id": member.piece.entity_id, "object_id": object_id}
    if not member.piece.is_whole:
        # The words for the whole track may be about the other object.
        entity |= {"start_s": member.start_s, "end_s": member.end_s, "description": None, "described_by": None}
        entity |= _measures(member, objects.split_marks[member.piece.stored_id])
        entity["caption"] = _narration(expressions) or entity["subject"]
    label = objects.verdict(object_id, LABEL)
    if label:
        entity["caption"] = _renamed(entity["caption"], entity["subject"], label["text"])
        entity |= {"label": label["text"], "subject": label["text"], "category": label["category"]}
        entity["subject_score"] = 1.0
    caption = objects.verdict(object_id, CAPTION)
    if caption:
        entity |= {"caption": caption["text"], "description": caption["text"], "described_by": BY_A_PERSON}
    return entity


def _measures(member: Member, marks: Marks) -> Row:
    """Measures a piece of a track. The marks are in the picture, so they show no travel if the camera moves."""
    is_own = member.piece.holds(marks.times_s)
    if not is_own.any():
        return {}
    corners_px = marks.corners_px[is_own]
    centres_px = boxes.centres(corners_px)
    measures: Row = dict.fromkeys(_TRAVEL_COLUMNS)
    measures["first_x"], measures["first_y"] = centres_px[0]
    measures["last_x"], measures["last_y"] = centres_px[-1]
    measures["area_share"] = boxes.areas(corners_px).mean() / (member.video["width"] * member.video["height"])

    seen_s = np.ptp(marks.times_s[is_own])
    if seen_s and not member.video["camera_moves"]:
        right_px, down_px = centres_px[-1] - centres_px[0]
        steps_px = np.linalg.norm(np.diff(centres_px, axis=0), axis=1)
        measures["heading_deg"] = round(math.degrees(math.atan2(-down_px, right_px)), 1) % 360
        measures["displacement_px"] = math.hypot(right_px, down_px)
        measures["speed_px_s"] = steps_px.sum() / seen_s
        measures["speed_sides_s"] = (steps_px / boxes.sides(corners_px[1:])).sum() / seen_s
    return measures


def _narration(expressions: list[Row]) -> str | None:
    """Joins what a piece does by itself, in order, as an entity's `caption` does."""
    own = [expression for expression in expressions if not expression["other_entity_ids"]]
    if not own:
        return None
    first, *later = sorted(own, key=lambda expression: expression["start_s"])
    parts = [first["stored_text"], *(expression["motion"] for expression in later)]
    return ", then ".join(filter(None, parts))


def _renamed(text: str | None, old_noun: str | None, new_noun: str) -> str | None:
    """Puts a noun in place of the subject of a text."""
    if not (text and old_noun):
        return text
    return re.sub(rf"\b{re.escape(old_noun)}\b", lambda _: new_noun, text, count=1)


def _expression_changes(lookup: Lookup, objects: Objects, rejected_ids: set[str]) -> list[Row]:
    members_by_stored_id = defaultdict(list)
    for member in objects.members.values():
        members_by_stored_id[member.piece.stored_id].append(member)

    changes = []
    for stored in lookup.expressions_about(members_by_stored_id, _EXPRESSION_COLUMNS, objects.videos.values()):
        # A relation to something that is not there is no finding either.
        middle_s = np.array((stored["start_s"] + stored["end_s"]) / 2)
        other_ids = []
        for other_id in stored["other_entity_ids"] or ():
            pieces = [member.piece for member in members_by_stored_id.get(other_id, ())] or [Piece(other_id)]
            other_ids += [piece.entity_id for piece in pieces if piece.holds(middle_s)]
        has_lost_other = not rejected_ids.isdisjoint(other_ids)
        expression = stored | {"other_entity_ids": other_ids, "stored_text": stored["text"]}

        members = members_by_stored_id.get(stored["entity_id"])
        if not members:
            changes.append(expression | _change(Piece(stored["expression_id"]), is_gone=has_lost_other))
            continue
        for member in members:
            piece = Piece(stored["expression_id"], member.piece.from_s, member.piece.to_s)
            is_in_piece = stored["start_s"] < piece.to_s and stored["end_s"] > piece.from_s
            is_gone = has_lost_other or member.piece.entity_id in rejected_ids
            if is_in_piece:
                changes.append(_corrected_expression(objects, member, expression) | _change(piece, is_gone))
    return changes


def _corrected_expression(objects: Objects, member: Member, stored: Row) -> Row:
    expression = stored | {
        "expression_id": stored["expression_id"] + member.piece.suffix,
        "entity_id": member.piece.entity_id,
        "start_s": max(stored["start_s"], member.piece.from_s),
        "end_s": min(stored["end_s"], member.piece.to_s),
    }
    object_id = objects.object_of(member)
    label = objects.verdict(object_id, LABEL)
    if label:
        expression["text"] = _renamed(stored["text"], stored["subject"], label["text"])
        expression["subject"] = label["text"]
    caption = objects.verdict(object_id, CAPTION)
    if caption:
        expression["text"] = caption["text"]
    return expression


def _riders(lookup: Lookup, objects: Objects, rejected_ids: set[str]) -> list[Row]:
    """Returns the other entities that a rejected one carries. They now travel, and are counted, by themselves."""
    video_ids = {objects.members[entity_id].video["video_id"] for entity_id in rejected_ids}
    videos = [objects.videos[video_id] for video_id in video_ids]
    riders = lookup.rows("entities", SCHEMAS["entities"].names, videos, is_among("carried_by", rejected_ids))
    others = [rider for rider in riders if rider["entity_id"] not in objects.members]
    return [rider | _change(Piece(rider["entity_id"]), is_gone=False) for rider in others]


def _still_changes(objects: Objects) -> list[Row]:
    changes = {}
    for still in objects.stills:
        video = objects.videos[still["video_id"]]
        object_id = objects.object_at(still["object_id"], video, still["start_s"], still["end_s"])
        label = objects.verdict(object_id, LABEL)
        corrected = still | {"object_id": object_id, "label": label["text"] if label else still["label"]}
        is_gone = objects.verdict(object_id, REJECT) is not None
        changes[still["video_id"], still["object_id"]] = corrected | _change(Piece(still["object_id"]), is_gone)
    return list(changes.values())
