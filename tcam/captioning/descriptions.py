"""Asks a video-language model for one sentence about an object, and holds its answer against the track."""

import re
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from tcam import boxes
from tcam.captioning.config import CROPS, DESCRIPTIONS
from tcam.captioning.pixels import cut_at, square_px
from tcam.text.bank import built_in_bank
from tcam.text.english import lemmas, words_of
from tcam.text.padding import first_sentence
from tcam.text.scoring import LOGIT_SCALE
from tcam.types import Row
from tcam.video.types import Cut

WAYS = {
    "left": "to the left",
    "right": "to the right",
    "up": "up the picture",
    "down": "down the picture",
    "toward": "toward the camera",
    "away": "away from the camera",
}
OPPOSITES = {"left": "right", "right": "left", "toward": "away", "away": "toward"}
_SAID_WAYS = {
    "left": re.compile(r"\b(?:to|towards?) (?:the )?left\b|ing left\b|\bleftwards?\b"),
    "right": re.compile(r"\b(?:to|towards?) (?:the )?right\b|ing right\b|\brightwards?\b"),
    "toward": re.compile(r"\b(?:towards?|approach\w*) the (?:camera|viewer)\b"),
    "away": re.compile(r"\baway from the (?:camera|viewer)\b"),
}
_SAID_AT_REST = re.compile(
    r"\b(?:parked|stationary|motionless|(?:is|are) (?:standing|stopped)|stands|standing still)\b"
)
_OF_THE_PICTURE = re.compile(r"\b(?:images?|photo(?:graph)?s?|pictures?|videos?|frames?|blurry|blurred|pixelated)\b")
_MORE_PEOPLE = dict.fromkeys(("people", "individual", "player", "lady", "athlete", "rider", "couple"), "person")


@dataclass(frozen=True, kw_only=True)
class MeasuredObject:
    """What the tables know of an entity."""

    category: str | None
    directions: list[str]  # of its expressions, in the order of time
    rests: bool  # at some time
    times_s: np.ndarray
    boxes_px: np.ndarray  # (times, 4)

    def cuts(self, size: tuple[int, int]) -> list[Cut]:
        """For an entity with no crops. Returns a view of its largest whole box in each equal part of its time."""
        is_cut_off = boxes.cut_sides(self.boxes_px, size).any(axis=(1, 2))
        clarity = boxes.sides(self.boxes_px) * np.where(is_cut_off, DESCRIPTIONS.cut_off_share, 1)
        cuts = []
        for rows in np.array_split(np.arange(len(clarity)), min(DESCRIPTIONS.frames, len(clarity))):
            # Neighbouring parts would otherwise often choose the two frames at which they meet.
            row = rows[(clarity[rows] * np.hanning(len(rows) + 2)[1:-1] ** 0.5).argmax()]
            cuts.append(cut_at(self.times_s[row], square_px(self.boxes_px[row], CROPS.view_scale, size), size))
        return cuts

    @property
    def prompt(self) -> str:
        """It names only the kind of the object, since a model repeats any finer word, right or wrong."""
        kind = self.category if self.category in ("person", "animal", "vehicle") else "object"
        ways = [WAYS[direction] for direction, _ in groupby(self.directions)][: DESCRIPTIONS.told_directions]
        motion = f"moves {', then '.join(ways)}" if ways else "stays in one place"
        # Asked for more than a short caption, a small model invents details.
        return f"Write a very short caption for the {kind} in the centre, which {motion}."

    def description(self, answer: str) -> str | None:
        """Returns the model's answer without its padding, or None if it says nothing or contradicts the track."""
        sentence = first_sentence(answer)
        if sentence is None:
            return None
        said = sentence.lower()
        if _OF_THE_PICTURE.search(said) or self._goes_another_way(said) or self._is_of_another_kind(said):
            return None
        if _SAID_AT_REST.search(said) and self.directions and not self.rests:
            return None
        return sentence

    def _goes_another_way(self, said: str) -> bool:
        for direction, pattern in _SAID_WAYS.items():
            if pattern.search(said) and direction not in self.directions and OPPOSITES[direction] in self.directions:
                return True
        return False

    def _is_of_another_kind(self, said: str) -> bool:
        """A detector is seldom wrong that something is a person or a vehicle, so a sentence with none is of another."""
        categories = _MORE_PEOPLE | {subject.noun: subject.category for subject in built_in_bank().nouns}
        named = {categories.get(lemmas(word).get("NOUN", word)) for word in words_of(said)} - {None}
        return self.category in ("person", "vehicle") and bool(named) and self.category not in named


def fits_appearance(embedding: np.ndarray, appearance: Row) -> bool:
    """Says whether a sentence fits an entity's row of `appearances` nearly as well as the best plain noun does."""
    vector = np.frombuffer(appearance["vector"], np.int8) * appearance["scale"]
    return bool(LOGIT_SCALE * (embedding @ vector - appearance["baseline"]) > DESCRIPTIONS.least_lead_logits)
