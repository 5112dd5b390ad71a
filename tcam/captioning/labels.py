"""Matches a detector's class with a noun of a bank."""

from collections.abc import Mapping

from tcam.text.bank import Subject

# Names for one class. RT-DETR and D-FINE spell COCO's classes as Pascal VOC does.
SYNONYMS = [
    ("motorcycle", "motorbike"),
    ("airplane", "aeroplane"),
    ("couch", "sofa"),
    ("tv", "tvmonitor"),
    ("dining table", "diningtable"),
    ("potted plant", "pottedplant"),
]
# Classes of COCO and Objects365 that are not what their words say in a bank.
PLAIN_NAMES = {"mouse": "computer mouse", "wild bird": "bird", "other fish": "fish"}
FALSE_COMPOUNDS = {"computer mouse", "hot dog", "teddy bear", "baseball bat"}


def find_noun(label: str, subjects: Mapping[str, Subject]) -> str | None:
    """Returns the noun in `subjects` that names this class, or else its kind, as "ball" does for "sports ball"."""
    label = label.replace("_", " ")
    label = PLAIN_NAMES.get(label, label)
    names = [label, *next((group for group in SYNONYMS if label in group), ())]
    for name in names:
        if name in subjects:
            return name
    if label in FALSE_COMPOUNDS:
        return None
    for name in names:
        kind = subjects.get(name.rpartition(" ")[2])
        # Animals lend their names to too much else, such as a sea lion, a guinea pig or a rocking horse.
        if kind and kind.category != "animal":
            return kind.noun
    return None
