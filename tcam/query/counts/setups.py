"""What an areas file says of a camera besides its lines and zones: its ground, and the client's classes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tcam.io.storage import composed
from tcam.query.counts.ground import Ground

_EXAMPLE = "{light: [car, van], heavy: [truck, bus]}"


@dataclass(frozen=True, eq=False)
class Setup:
    ground: Ground | None = None
    classes: Mapping[str, str] = field(default_factory=dict)  # by label, in lower case

    def over(self, general: "Setup") -> "Setup":
        """Returns a camera's own setup, completed with that of all cameras."""
        return Setup(self.ground or general.ground, {**general.classes, **self.classes})


def parse_classes(value: Any) -> dict[str, str]:
    """Turns the labels of each class into the class of each label. A `ValueError` ends a sentence about the classes."""
    if not isinstance(value, Mapping):
        raise ValueError(f"need the labels of each class by its name, as in {_EXAMPLE}")
    classes: dict[str, str] = {}
    for title, labels in value.items():
        name = composed(str(title)).strip()
        # Without the brackets, there would be no telling `car: light` from `light: car`.
        is_list_of_labels = isinstance(labels, list | tuple) and all(isinstance(label, str) for label in labels)
        if not (name and is_list_of_labels):
            raise ValueError(f"need a name and a list of labels in brackets for {name!r}, as in {_EXAMPLE}")
        for label in labels:
            key = composed(label).strip().lower()
            if classes.setdefault(key, name) != name:
                raise ValueError(f"have the label {label!r} in both {classes[key]!r} and {name!r}")
    return classes
