"""Finds the tracks that corrections mark, among those that the index has now. docs/cookbook.md has the same in SQL.

Splits are matched first, since the other corrections may mark only one piece of a track.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from tcam.index.corrections.lookup import Lookup, is_among
from tcam.index.corrections.marks import Boxes, Marks, track_digest
from tcam.index.corrections.store import SPLIT
from tcam.index.descriptions import TRACK_COLUMNS
from tcam.index.schemas import BOX_COLUMNS
from tcam.types import Row


@dataclass(frozen=True)
class Piece:
    """A stored entity, or the part of it between two splits."""

    stored_id: str
    from_s: float = -math.inf
    to_s: float = math.inf

    @property
    def suffix(self) -> str:
        """What is added to the ids of the entity and of its expressions. The first piece keeps them as they are."""
        return "" if math.isinf(self.from_s) else f".{round(1000 * self.from_s)}"

    @property
    def entity_id(self) -> str:
        return self.stored_id + self.suffix

    @property
    def is_whole(self) -> bool:
        return math.isinf(self.from_s) and math.isinf(self.to_s)

    def holds(self, times_s: np.ndarray) -> np.ndarray:
        return (self.from_s <= times_s) & (times_s < self.to_s)


@dataclass
class Matches:
    """The pieces that each row of `corrections` marks. A split marks the piece that starts a new object."""

    rows: list[Row]
    pieces: dict[int, list[Piece]] = field(default_factory=dict)  # by the row's position. An unmatched row has none
    _cuts_s: dict[str, set[float]] = field(default_factory=lambda: defaultdict(set))

    @classmethod
    def of(cls, lookup: Lookup, rows: list[Row]) -> "Matches":
        matches = cls(rows)
        videos = lookup.videos(row["video_id"] for row in rows)
        named = is_among("entity_id", (row["entity_id"] for row in rows))
        entities = lookup.rows("entities", ["video_id", "entity_id", *TRACK_COLUMNS], videos.values(), named)
        unchanged = {track_digest(entity) for entity in entities}

        numbers_by_video = defaultdict(list)
        for number, row in enumerate(rows):
            numbers_by_video[row["video_id"]].append(number)
        tracked_anew = []
        for video_id, video in videos.items():
            if all(rows[number]["track_digest"] in unchanged for number in numbers_by_video[video_id]):
                matches._match(numbers_by_video[video_id], unchanged, None)
            else:
                tracked_anew.append(video)
        for video, boxes in lookup.by_video("boxes", ["video_id", "entity_id", "time_s", *BOX_COLUMNS], tracked_anew):
            matches._match(numbers_by_video[video["video_id"]], unchanged, Boxes.of(boxes))
        return matches

    def pieces_of(self, stored_id: str) -> list[Piece]:
        edges_s = sorted({-math.inf, *self._cuts_s.get(stored_id, ()), math.inf})
        return [Piece(stored_id, from_s, to_s) for from_s, to_s in pairwise(edges_s)]

    def _match(self, numbers: list[int], unchanged: set[str], boxes: Boxes | None) -> None:
        """Matches the rows of one video. Its boxes are needed only for rows whose tracks have changed."""

        def boxes_for(row: Row) -> Boxes | None:
            return None if row["track_digest"] in unchanged else boxes

        cuts = {}
        for number in numbers:
            row = self.rows[number]
            cut = _find_cut(row, boxes_for(row)) if row["kind"] == SPLIT else None
            if cut:
                cuts[number] = cut
                self._cuts_s[cut.stored_id].add(cut.from_s)
        for number, cut in cuts.items():
            self.pieces[number] = [piece for piece in self.pieces_of(cut.stored_id) if piece.from_s == cut.from_s]

        for number in numbers:
            row = self.rows[number]
            pieces = [] if row["kind"] == SPLIT else self._find_pieces(row, boxes_for(row))
            if pieces:
                self.pieces[number] = pieces

    def _find_pieces(self, row: Row, boxes: Boxes | None) -> list[Piece]:
        """Returns the pieces of which most boxes are on the row's marks."""
        marks = Marks.of(row["marks"])
        if boxes is None:
            return [piece for piece in self.pieces_of(row["entity_id"]) if piece.holds(marks.times_s).any()]
        marked = marks.under(boxes)
        pieces = []
        for stored_id in sorted(set(marked.entity_ids)):
            pieces += [piece for piece in self.pieces_of(stored_id) if _is_mostly_marked(piece, marked, boxes)]
        return pieces


def _find_cut(row: Row, boxes: Boxes | None) -> Piece | None:
    """Returns the part of a track from a split on.

    The track has to follow the marks on both sides. One that leaves them at the split has no need of it any more.
    """
    marks = Marks.of(row["marks"])
    # A split at a track's first box parts the whole of it from the object's earlier files.
    cut_s = row["time_s"] if row["time_s"] > marks.times_s[0] else -math.inf
    if boxes is None:
        return Piece(row["entity_id"], cut_s)
    marked = marks.under(boxes)
    for stored_id in dict.fromkeys(marked.entity_ids):
        before = Piece(stored_id, to_s=cut_s)
        after = Piece(stored_id, cut_s)
        if _is_mostly_marked(after, marked, boxes) and (after.is_whole or _is_mostly_marked(before, marked, boxes)):
            return after
    return None


def _is_mostly_marked(piece: Piece, marked: Boxes, boxes: Boxes) -> bool:
    def count(among: Boxes) -> int:
        return int(piece.holds(among.times_s[among.entity_ids == piece.stored_id]).sum())

    return 2 * count(marked) > count(boxes)
