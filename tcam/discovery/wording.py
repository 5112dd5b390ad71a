"""Puts a video's entities and expressions into words, once all of a mover has been seen."""

import re
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from tcam.discovery.bank import Caption, with_article
from tcam.discovery.entities import Entity, Expression
from tcam.discovery.identity import LOOK_BACK_S
from tcam.discovery.naming import Name, Namer
from tcam.discovery.sightings import Relation

RIVAL_SHARE = 0.15  # a colour tells two movers apart if the other has less of it than this
SKIN_LIKE = {"brown", "orange", "pink"}


@dataclass(frozen=True)
class Label:
    name: Name
    colour: str | None = None  # only where it tells this mover from another

    @property
    def text(self) -> str:
        if self.colour is None:
            return self.name.subject
        return (
            f"{self.name.subject} in {self.colour}"
            if self.name.category == "person"
            else f"{self.colour} {self.name.subject}"
        )


class Wording:
    def __init__(self, namer: Namer | None) -> None:
        """Without a namer, a mover is what its best sentence calls it."""
        self._namer = namer
        self._known: dict[str, Entity] = {}
        self._labels: WeakKeyDictionary[Entity, Label] = WeakKeyDictionary()

    def remember(self, entities: list[Entity], now_s: float) -> None:
        """Movers that have ended stay known for a while, as others are told from them."""
        recent = {key: each for key, each in self._known.items() if now_s - each.end_s < 3 * LOOK_BACK_S}
        self._known = recent | {entity.entity_id: entity for entity in entities}
        for entity in entities:
            for expression in entity.expressions:
                if isinstance(expression.said, Relation) and expression.other is None:
                    expression.other = self._known[expression.said.other_id]

    def label(self, entity: Entity) -> Label:
        """Fixed when it is first asked for, so that all expressions agree on what a mover is."""
        if entity not in self._labels:
            label = Label(self._name(entity))
            self._labels[entity] = replace(label, colour=self._telling_colour(entity, label.name))
        return self._labels[entity]

    def words(self, entity: Entity, expression: Expression) -> dict[str, str | None]:
        said, label = expression.said, self.label(entity)
        if isinstance(said, Caption):
            subject = said.subject or label.name.subject
            return {"text": said.text, "subject": subject, "motion": said.motion, "direction": said.direction}
        if isinstance(said, Relation):
            assert expression.other is not None
            motion = f"{said.name} {_object(self.label(expression.other), label)}"
            details: dict[str, str | None] = {"relation": said.name.removesuffix(" with")}
        else:
            motion, action = said.said_of(label.name.subject, label.name.general), None
            if self._namer and entity.appearance is not None and said.direction and _MOVING.search(motion):
                action = self._namer.action(label.name, entity.appearance, expression.sides_per_s)
            motion = _MOVING.sub(lambda found: action or found[0], motion)
            details = {"action": action, "direction": said.direction}
        return {"text": f"{label.text} {motion}", "subject": label.name.subject, "motion": motion, **details}

    def _name(self, entity: Entity) -> Name:
        if entity in self._labels:
            return self._labels[entity].name
        if self._namer:
            return self._namer.name(entity.appearance)
        for expression in sorted(entity.expressions, key=lambda each: -each.score):
            if isinstance(said := expression.said, Caption) and said.subject:
                return Name(said.subject, said.subject, said.category, expression.score)
        return Name()

    def _telling_colour(self, entity: Entity, name: Name) -> str | None:
        colour = entity.palette.name
        if colour is None or name.category is None or (name.category == "person" and colour in SKIN_LIKE):
            return None
        for other in self._known.values():
            near = (
                other.first_view.time_s < entity.end_s + LOOK_BACK_S
                and entity.first_view.time_s < other.end_s + LOOK_BACK_S
            )
            differs = other is not entity and (other.palette.share_of(colour) or 0) < RIVAL_SHARE
            if near and differs and self._name(other).general == name.general:
                return colour
        return None


_MOVING = re.compile(r"\bmoving\b")


def _object(label: Label, subject: Label) -> str:
    if label.name == Name():
        return "something else" if subject.name == Name() else "something"
    return f"another {label.text}" if label.text == subject.text else with_article(label.text)
