"""Joins the pieces of a video's chunks into objects, judges each by its whole life, and numbers them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from tcam.tracking.config import MATCHING
from tcam.tracking.matching import Ends, match
from tcam.tracking.movement import moving_probability
from tcam.tracking.pieces import Piece
from tcam.tracking.views import View, best_views
from tcam.types import ObjectTrack


@dataclass(eq=False)
class _Life:
    """The sum of an object's pieces."""

    first_place: tuple[float, ...]  # the time and the box at which it appears
    end_s: float = 0.0
    seen_s: float = 0.0
    labels: Counter[str] = field(default_factory=Counter)
    movement_logits: list[float] = field(default_factory=list)
    carried_s: Counter["_Life"] = field(default_factory=Counter)  # by each mount
    views: list[View] = field(default_factory=list)

    def add(self, piece: Piece, mount: "_Life | None") -> None:
        self.end_s = float(piece.end.times_s[0])
        self.seen_s += piece.length_s
        self.labels.update(piece.labels)
        self.movement_logits += piece.movement_logits
        self.views = best_views(self.views + piece.views)
        if mount:
            self.carried_s.update({mount: piece.length_s})

    @property
    def mount(self) -> "_Life | None":
        """Returns what has carried it for most of its time."""
        for mount, seconds in self.carried_s.most_common(1):
            if seconds > self.seen_s / 2 and moving_probability(mount.movement_logits) > 0.5:
                return mount
        return None

    @property
    def probability(self) -> float:
        own = moving_probability(self.movement_logits)
        return max(own, moving_probability(self.mount.movement_logits)) if self.mount else own


def join(chunks: Iterable[list[Piece]]) -> list[list[ObjectTrack]]:
    """Takes each chunk's pieces in order, and returns the object that each piece belongs to."""
    lives: list[list[_Life]] = []
    waiting: dict[_Life, Piece] = {}  # the last pieces of the objects that may go on
    for pieces in chunks:
        continued = _continued(waiting, pieces)
        own = [continued.get(place) or _Life(_first_place(piece)) for place, piece in enumerate(pieces)]
        for life, piece in zip(own, pieces, strict=True):
            life.add(piece, None if piece.mount is None else own[piece.mount])
            waiting[life] = piece
        lives.append(own)
        now_s = max((life.end_s for life in own), default=0.0)
        waiting = {life: piece for life, piece in waiting.items() if now_s - life.end_s < MATCHING.waiting_s}
    tracks = _numbered(list(dict.fromkeys(life for own in lives for life in own)))
    return [[tracks[life] for life in own] for own in lives]


def _continued(waiting: dict[_Life, Piece], pieces: list[Piece]) -> dict[int, _Life]:
    """Returns the objects that go on, by the places of their next pieces. None goes on over a cut."""
    if not pieces:
        return {}
    shot = pieces[0].shot
    lives = [life for life, piece in waiting.items() if piece.shot == shot]
    if not lives:
        return {}
    ending = Ends.joined([waiting[life].end for life in lives])
    starting = Ends.joined([piece.start for piece in pieces if piece.shot == shot])
    return {place: lives[row] for row, place in match(ending, starting)}


def _first_place(piece: Piece) -> tuple[float, ...]:
    return float(piece.start.times_s[0]), *piece.start.boxes_px[0].tolist()


def _numbered(lives: list[_Life]) -> dict[_Life, ObjectTrack]:
    in_order = sorted(lives, key=lambda life: (life.probability <= 0.5, life.first_place))
    numbers = {life: number for number, life in enumerate(in_order)}
    return {
        life: ObjectTrack(
            number=numbers[life],
            labels=dict(life.labels),
            moving_probability=life.probability,
            end_s=life.end_s,
            carried_by=numbers[life.mount] if life.mount else None,
            view_times_s=[time_s for time_s, _ in life.views],
        )
        for life in lives
    }
