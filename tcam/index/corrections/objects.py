"""Works out what the matched corrections make of the stored objects: splits first, then merges, and then the rest."""

from collections import defaultdict
from dataclasses import dataclass

from tcam.index.corrections.lookup import Lookup, is_among, start_of
from tcam.index.corrections.marks import Marks
from tcam.index.corrections.matching import Matches, Piece
from tcam.index.corrections.store import MERGE, SPLIT
from tcam.index.schemas import SCHEMAS
from tcam.types import Row

_STILL_COLUMNS = ["video_id", "object_id", "label", "start_s", "end_s"]


@dataclass(frozen=True)
class Member:
    """A piece of an entity, with its stored row and its video."""

    piece: Piece
    stored: Row
    video: Row

    @property
    def stored_object_id(self) -> str:
        return self.stored["object_id"] or self.stored["entity_id"]

    @property
    def start_s(self) -> float:
        return max(self.piece.from_s, self.stored["start_s"])

    @property
    def end_s(self) -> float:
        return min(self.piece.to_s, self.stored["end_s"])

    @property
    def middle_s(self) -> float:
        """The middle of its span, in seconds since 1970."""
        return start_of(self.video) + (self.start_s + self.end_s) / 2


def _nearest_pieces(members: list[Member], others: list[Member]) -> list[Member]:
    """Keeps one piece of each entity on one side of a merge, or else the merge would undo a later split."""
    other_s = sum(other.middle_s for other in others) / len(others)
    nearest: dict[str, Member] = {}
    for member in sorted(members, key=lambda member: abs(member.middle_s - other_s)):
        nearest.setdefault(member.piece.stored_id, member)
    return list(nearest.values())


class Objects:
    """The objects that corrections are about, in all the files that show them.

    A correction marks one entity, and holds for the whole object that the entity belongs to.
    """

    def __init__(self, lookup: Lookup, matches: Matches) -> None:
        self._matches = matches
        self.videos: dict[str, Row] = {}
        self.members: dict[str, Member] = {}  # by their new `entity_id`
        self.stills: list[Row] = []
        self._read(lookup)

        # By correction: for each of its rows, the members that it marks. All of its rows have to match.
        marked_by_row: dict[str, list[list[Member]]] = defaultdict(list)
        for number, row in enumerate(matches.rows):
            pieces = matches.pieces.get(number, [])
            marked_by_row[row["correction_id"]].append([self.members[piece.entity_id] for piece in pieces])
        self.marked: dict[str, list[Member]] = {}
        for correction_id, by_row in marked_by_row.items():
            if not all(by_row):
                continue
            if len(by_row) == 1:
                self.marked[correction_id] = by_row[0]
            else:
                first, second = by_row
                self.marked[correction_id] = _nearest_pieces(first, second) + _nearest_pieces(second, first)
        self._corrections = {row["correction_id"]: row for row in matches.rows if row["correction_id"] in self.marked}

        self.split_marks: dict[str, Marks] = {}  # by the id of a stored entity that has been split
        self._beginnings: dict[str, list[tuple[float, str]]] = defaultdict(list)  # of the objects that splits make
        self._merged_into: dict[str, str] = {}
        self._verdicts: dict[tuple[str, str], Row] = {}
        self._split()
        self._merge()
        self._judge()

    def object_of(self, member: Member) -> str:
        return self.object_at(member.stored_object_id, member.video, member.start_s, member.end_s)

    def object_at(self, stored_object_id: str, video: Row, start_s: float, end_s: float) -> str:
        """Returns the id that a stored object has now, in a span of one of its videos."""
        middle_s = start_of(video) + (start_s + end_s) / 2
        return self._after_merges(self._after_splits(stored_object_id, middle_s))

    def verdict(self, object_id: str, kind: str) -> Row | None:
        """Returns the object's latest correction of a kind, which is to reject, to label or to caption it."""
        return self._verdicts.get((object_id, kind))

    def concerned_by(self, correction_id: str) -> set[str]:
        """Returns the objects that a correction holds for. For a split, those are all parts of the stored object."""
        members = self.marked.get(correction_id, [])
        if members and self._corrections[correction_id]["kind"] == SPLIT:
            stored_object_id = members[0].stored_object_id
            members = [member for member in self.members.values() if member.stored_object_id == stored_object_id]
        return {self.object_of(member) for member in members}

    def merged_parts(self) -> list[list[list[Member]]]:
        """Returns each merged object as the members of each of the objects that it was made from."""
        merged = {self._after_merges(object_id) for object_id in self._merged_into}
        parts: dict[str, dict[str, list[Member]]] = {object_id: defaultdict(list) for object_id in merged}
        for member in self.members.values():
            part_id = self._after_splits(member.stored_object_id, member.middle_s)
            if self._after_merges(part_id) in merged:
                parts[self._after_merges(part_id)][part_id].append(member)
        return [list(by_id.values()) for by_id in parts.values()]

    def _read(self, lookup: Lookup) -> None:
        marked_ids: set[str] = set()
        for pieces in self._matches.pieces.values():
            marked_ids.update(piece.stored_id for piece in pieces)
        videos = lookup.videos(self._matches.rows[number]["video_id"] for number in self._matches.pieces)
        is_marked = is_among("entity_id", marked_ids)
        marked = lookup.rows("entities", ["video_id", "entity_id", "object_id"], videos.values(), is_marked)
        object_ids = {entity["object_id"] for entity in marked} - {None}

        self.videos = lookup.videos_of_objects(object_ids, videos)
        is_of_objects = is_among("object_id", object_ids)
        self.stills = lookup.rows("still_objects", _STILL_COLUMNS, self.videos.values(), is_of_objects)
        for entity in lookup.rows(
            "entities", SCHEMAS["entities"].names, self.videos.values(), is_marked | is_of_objects
        ):
            for piece in self._matches.pieces_of(entity["entity_id"]):
                self.members[piece.entity_id] = Member(piece, entity, self.videos[entity["video_id"]])

    def _split(self) -> None:
        for correction_id, row in self._corrections.items():
            if row["kind"] == SPLIT:
                [member] = self.marked[correction_id]
                beginnings = self._beginnings[member.stored_object_id]
                beginnings.append((start_of(member.video) + member.start_s, member.piece.entity_id))
                beginnings.sort()
                self.split_marks[member.piece.stored_id] = Marks.of(row["marks"])

    def _merge(self) -> None:
        for correction_id, row in self._corrections.items():
            if row["kind"] == MERGE:
                kept_id, *other_ids = sorted(self.concerned_by(correction_id))
                self._merged_into |= dict.fromkeys(other_ids, kept_id)

    def _judge(self) -> None:
        for correction_id, row in self._corrections.items():
            if row["kind"] not in (SPLIT, MERGE):
                for object_id in self.concerned_by(correction_id):
                    self._verdicts[object_id, row["kind"]] = row

    def _after_splits(self, stored_object_id: str, moment_s: float) -> str:
        object_id = stored_object_id
        for beginning_s, new_id in self._beginnings.get(stored_object_id, ()):
            if beginning_s <= moment_s:
                object_id = new_id
        return object_id

    def _after_merges(self, object_id: str) -> str:
        while object_id in self._merged_into:
            object_id = self._merged_into[object_id]
        return object_id
