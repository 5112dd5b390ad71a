"""The phrases into which the grammar divides a question. Those that need no subject are conditions already."""

from dataclasses import dataclass
from enum import Enum

from tcam.query.language.conditions import Condition


@dataclass(frozen=True)
class Bounds:
    least: float | None = None
    most: float | None = None


@dataclass(frozen=True)
class Duration(Bounds):
    """It is in seconds."""


@dataclass(frozen=True)
class NounPhrase:
    words: tuple[str, ...]  # the modifiers, and then the head
    determiner: str | None = None
    number: Bounds | None = None

    @property
    def is_denied(self) -> bool:
        return self.determiner == "no"

    def __str__(self) -> str:
        return " ".join(filter(None, [self.determiner, *self.words]))


@dataclass(frozen=True)
class VerbPhrase:
    verb: str  # its lemma
    particle: str | None = None  # "down" in "sit down"
    object: NounPhrase | None = None


@dataclass(frozen=True)
class PrepositionalPhrase:
    preposition: str
    object: NounPhrase

    def __str__(self) -> str:
        return f"{self.preposition} {self.object}"


@dataclass(frozen=True)
class Unused:
    words: str


class Link(Enum):
    OR = "or"
    AND = "and"
    COMMA = ","
    THEN = "then"
    AFTER = "after"
    NOT = "not"
    IS = "is"


Phrase = NounPhrase | VerbPhrase | PrepositionalPhrase | Duration | Condition | Link | Unused
