"""What tracking assumes of a detector's classes. It is fixed, so that no bank changes which objects there are.

The names are COCO's, with the spellings of Pascal VOC and Objects365. Any other class is tracked with no assumption.
"""

from collections.abc import Mapping

from tcam.tracking.config import TRACKING

PERSON = "person"
ANIMALS = frozenset({"bird", "cat", "dog", "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe"})
VEHICLES = frozenset(
    {
        "bicycle",
        "motorcycle",
        "motorbike",
        "car",
        "suv",
        "van",
        "truck",
        "bus",
        "train",
        "boat",
        "airplane",
        "aeroplane",
    }
)
MOUNTS = VEHICLES | {"horse", "elephant"}


def moves_by_itself(label: str | None) -> bool:
    return label == PERSON or label in ANIMALS or label in VEHICLES


def is_rider_and_mount(first: str | None, second: str | None) -> bool:
    return (first == PERSON and second in MOUNTS) or (second == PERSON and first in MOUNTS)


def kind_of(label: str | None) -> str:
    """Returns what a detector seldom gets wrong, although it calls one van now a car and now a truck."""
    if label is None:
        return ""
    if label == PERSON:
        return PERSON
    if label in VEHICLES:
        return "vehicle"
    return "animal" if label in ANIMALS else "thing"


def likeliest(labels: Mapping[str, float]) -> str | None:
    """Takes the sum of the scores for each class, over a whole track."""
    return max(labels, key=labels.__getitem__, default=None)


def likeliest_mover(labels: Mapping[str, float]) -> str | None:
    """The same, for an object that is known to move. Seen from above, a walker is as often a bird or an umbrella."""
    odds = {PERSON: TRACKING.person_odds, "thing": 1 / TRACKING.person_odds}
    return likeliest({label: votes * odds.get(kind_of(label), 1.0) for label, votes in labels.items()})
