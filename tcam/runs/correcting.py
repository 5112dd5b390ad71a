"""Makes corrections to objects, and undoes them. It takes no lock, so it works while a run is writing.

Each function checks what it is asked against the index as it is with the earlier corrections, and returns an id.
"""

import logging
import math
import unicodedata
from dataclasses import dataclass

from tcam.captioning.labels import find_noun
from tcam.errors import UsageError
from tcam.index.changes import reads_whole
from tcam.index.corrections import store
from tcam.index.corrections.marks import ROUNDING_S, Marks, stored_boxes, track_digest
from tcam.index.corrections.matching import Piece
from tcam.index.corrections.reading import CorrectedIndex, corrected
from tcam.index.reader import Index
from tcam.index.survey import require_sound
from tcam.io.storage import composed
from tcam.stages.annotation_config import AnnotationConfig
from tcam.text.bank import built_in_bank
from tcam.types import Row

MAX_LABEL_CHARACTERS = 100
MAX_CAPTION_CHARACTERS = 1000
_WHERE_IDS_ARE = "`tcam count --events` and `tcam search --json` give ids, and ids change when a video is tracked anew."


def correct(
    index: Index,
    entity_id: str,
    *,
    reject: bool = False,
    label: str | None = None,
    caption: str | None = None,
    merge: str | None = None,
    split: float | None = None,
    undo: bool = False,
) -> str:
    """Makes one correction to the object that an entity belongs to.

    Args:
        index: The index.
        entity_id: The entity. With `undo`, the id of a correction will do as well.
        reject: The object is not there, or is not wanted.
        label: The noun that the object should have.
        caption: The sentence that the object should have.
        merge: The id of another entity that is the same object.
        split: The time in the entity's video, in seconds, from which its track follows another object.
        undo: Take back the object's latest correction.

    Returns:
        The id of the correction that has been made, or undone.

    Example:
        correct(index, "1fa71e15916da366-1", label="van")
    """
    asked = [reject, undo, *(value is not None for value in (label, caption, merge, split))]
    if sum(map(bool, asked)) != 1:
        raise UsageError("Give exactly one of reject, label, caption, merge, split and undo.")
    entity_id = entity_id.strip()

    @reads_whole
    def prepare(index: Index) -> tuple[CorrectedIndex, list[Row]]:
        index = corrected(Index(index.root))  # the caller's may have the corrections of an earlier moment
        if undo:
            return index, [_undoing(index, entity_id)]
        target = _Target.of(index, entity_id)
        if label is not None:
            return index, [target.row(store.LABEL) | label_columns(index, label)]
        if caption is not None:
            return index, [target.row(store.CAPTION) | {"text": _tidy(caption, "caption", MAX_CAPTION_CHARACTERS)}]
        if merge is not None:
            return index, _merging(target, _Target.of(index, merge.strip()))
        if split is not None:
            return index, [_splitting(target, split)]
        return index, [target.row(store.REJECT)]

    current, rows = prepare(index)
    correction_id = store.save_correction(index, rows, current.corrections.records)
    return rows[0]["undoes"] if undo else correction_id


def label_columns(index: Index, label: str) -> Row:
    """Returns the `text` and the `category` of a label. A noun of the bank gets the bank's spelling."""
    label = _tidy(label, "label", MAX_LABEL_CHARACTERS)
    nouns = built_in_bank().nouns
    if "labelling" in index.manifest():
        nouns = nouns + AnnotationConfig.of(index).read_lexicon().nouns
    subjects = {subject.noun.lower(): subject for subject in nouns}
    if label.lower() in subjects:
        subject = subjects[label.lower()]
        return {"text": subject.noun, "category": subject.category}
    kind = find_noun(label.lower(), subjects)
    if kind is None:
        logging.getLogger(__name__).warning("The bank has no noun %r, so that label has no category.", label)
    return {"text": label, "category": subjects[kind].category if kind else None}


def _tidy(text: str, name: str, max_characters: int) -> str:
    text = " ".join(composed(text).split())
    if not text:
        raise UsageError(f"The {name} is empty.")
    if len(text) > max_characters:
        raise UsageError(f"A {name} can have up to {max_characters:,} characters, and this has {len(text):,}.")
    for character in text:
        if unicodedata.category(character) in ("Cc", "Cs"):
            raise UsageError(f"The {name} has {character!r}, which is no text.")
    return text


@dataclass(frozen=True)
class _Target:
    """The entity that a user has named: a stored one, or a piece of one that has been split."""

    index: CorrectedIndex
    video: Row
    stored: Row
    piece: Piece
    object_id: str

    @classmethod
    def of(cls, index: CorrectedIndex, entity_id: str) -> "_Target":
        objects = index.corrections.objects
        member = objects.members.get(entity_id) if objects else None
        piece = member.piece if member else Piece(entity_id)
        video, stored = _stored_entity(index, piece.stored_id)
        object_id = objects.object_of(member) if objects and member else stored["object_id"] or entity_id
        if objects and objects.verdict(object_id, store.REJECT):
            raise UsageError(f"{entity_id} has been rejected. Undo that first.")
        return cls(index, video, stored, piece, object_id)

    def marks(self, piece: Piece) -> Marks:
        boxes = stored_boxes(self.index, self.video, self.stored["start_s"] - ROUNDING_S, self.stored["end_s"])
        is_own = boxes.entity_ids == piece.stored_id
        own = boxes[is_own & piece.holds(boxes.times_s)]
        if not len(own.times_s):
            raise UsageError(f"{piece.entity_id} has no boxes to tie a correction to. Run `tcam annotate --force`.")
        return Marks.on(own, boxes[~is_own])

    def row(self, kind: str) -> Row:
        # A split is matched before the track is divided, so it marks all of it.
        marked = Piece(self.piece.stored_id) if kind == store.SPLIT else self.piece
        return {
            "kind": kind,
            "video_id": self.video["video_id"],
            "path": self.video["path"],
            "entity_id": self.piece.stored_id,
            "marks": self.marks(marked).as_rows(),
            "track_digest": track_digest(self.stored),
        }


def _stored_entity(index: Index, entity_id: str) -> tuple[Row, Row]:
    """Returns the rows of an entity's video and of the entity. An entity's id starts with that of its video."""
    video_id, _, _ = entity_id.rpartition("-")
    video = index.videos_by_id([video_id]).get(video_id)
    if video:
        require_sound(index, ["entities", "boxes"], [video["shard"]])
        for entity in index.stored_rows_of("entities", video).to_pylist():
            if entity["entity_id"] == entity_id:
                return video, entity
    raise UsageError(f"The index has no entity {entity_id!r}. {_WHERE_IDS_ARE}")


def _merging(target: _Target, other: _Target) -> list[Row]:
    if target.object_id == other.object_id:
        raise UsageError(f"{target.piece.entity_id} and {other.piece.entity_id} are one object already.")
    return [target.row(store.MERGE), other.row(store.MERGE)]


def _splitting(target: _Target, asked_s: float) -> Row:
    """Splits at the first box from this time on."""
    entity_id = target.piece.entity_id
    times_s = target.marks(target.piece).times_s
    later_s = times_s[times_s >= asked_s - ROUNDING_S]
    goes_on_from_before = target.stored["object_id"] not in (None, entity_id) and math.isinf(target.piece.from_s)
    is_linked = goes_on_from_before and target.object_id != entity_id
    if not len(later_s) or asked_s < 0 or (later_s[0] == times_s[0] and not is_linked):
        raise UsageError(
            f"{entity_id} is seen from {times_s[0]:.2f} to {times_s[-1]:.2f} s of {target.video['path']}, "
            f"so it cannot be split at {asked_s:g} s. Give a time in between."
        )
    return target.row(store.SPLIT) | {"time_s": float(later_s[0])}


def _undoing(index: CorrectedIndex, name: str) -> Row:
    """Returns the row that undoes a correction, given its id or that of an entity of its object."""
    in_force = {row["correction_id"]: row for row in index.corrections.in_force}
    if name not in in_force and name in index.corrections.records["correction_id"].to_pylist():
        raise UsageError(f"The correction {name} has been undone already.")
    undone = in_force.get(name) or _latest_correction(index, name)

    objects = index.corrections.objects
    if objects and undone["kind"] == store.SPLIT:
        # A correction of one part would then hold for the whole.
        parts = objects.concerned_by(undone["correction_id"])
        for correction_id, row in reversed(in_force.items()):
            is_later = row["made_at"] > undone["made_at"] and row["kind"] != store.SPLIT
            if is_later and parts & objects.concerned_by(correction_id):
                raise UsageError(f"A part of that split has the later correction {correction_id}. Undo that first.")
    return {
        "kind": store.UNDO,
        "video_id": undone["video_id"],
        "path": undone["path"],
        "undoes": undone["correction_id"],
    }


def _latest_correction(index: CorrectedIndex, entity_id: str) -> Row:
    objects = index.corrections.objects
    if objects and entity_id in objects.members:
        object_id = objects.object_of(objects.members[entity_id])
        for row in reversed(index.corrections.in_force):
            if object_id in objects.concerned_by(row["correction_id"]):
                return row
    raise UsageError(
        f"{entity_id!r} has no correction to undo. `tcam correct INDEX --list` shows them all, with their ids."
    )
