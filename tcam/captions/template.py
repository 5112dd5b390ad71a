"""Puts a video's entities and expressions into words, once all of an entity has been seen."""

import re
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from tcam.association.config import ASSOCIATION
from tcam.association.entities import Entity, Expression
from tcam.association.tracklets import Relation
from tcam.captions import Captioner
from tcam.captions.config import CAPTIONS
from tcam.instances.classifier import Name
from tcam.text.bank import Caption, with_article

SKIN_LIKE = {"brown", "orange", "pink"}


@dataclass(frozen=True)
class Label:
    name: Name
    colour: str | None = None  # only where it tells this entity from another

    @property
    def text(self) -> str:
        if self.colour is None:
            return self.name.subject
        subject = self.name.subject
        return f"{subject} in {self.colour}" if self.name.category == "person" else f"{self.colour} {subject}"


class CaptionTemplate:
    def __init__(self, captioner: Captioner) -> None:
        self._captioner = captioner
        self._known: dict[str, Entity] = {}
        self._labels: WeakKeyDictionary[Entity, Label] = WeakKeyDictionary()

    def remember(self, entities: list[Entity], now_s: float) -> None:
        """Entities that have ended stay known for a while, as others are told from them."""
        recent = {key: each for key, each in self._known.items() if now_s - each.end_s < 3 * ASSOCIATION.look_back_s}
        self._known = recent | {entity.entity_id: entity for entity in entities}
        for entity in entities:
            for expression in entity.expressions:
                if isinstance(expression.phrase, Relation) and expression.other is None:
                    expression.other = self._known[expression.phrase.other_id]

    def label(self, entity: Entity) -> Label:
        """Fixed when it is first asked for, so that all expressions agree on what an entity is."""
        if entity not in self._labels:
            label = Label(self._name(entity))
            self._labels[entity] = replace(label, colour=self._telling_colour(entity, label.name))
        return self._labels[entity]

    def words(self, entity: Entity, expression: Expression) -> dict[str, str | None]:
        phrase, label = expression.phrase, self.label(entity)
        if isinstance(phrase, Caption):
            subject = phrase.subject or label.name.subject
            return {"text": phrase.text, "subject": subject, "motion": phrase.motion, "direction": phrase.direction}
        if isinstance(phrase, Relation):
            assert expression.other is not None
            motion = f"{phrase.name} {_object(self.label(expression.other), label)}"
            details: dict[str, str | None] = {"relation": phrase.name.removesuffix(" with")}
        else:
            motion, action = phrase.said_of(label.name.subject, label.name.general), None
            if phrase.direction and _MOVING.search(motion):
                action = self._captioner.action(entity, label.name, expression)
            motion = _MOVING.sub(lambda found: action or found[0], motion)
            details = {"action": action, "direction": phrase.direction}
        return {"text": f"{label.text} {motion}", "subject": label.name.subject, "motion": motion, **details}

    def _name(self, entity: Entity) -> Name:
        return self._labels[entity].name if entity in self._labels else self._captioner.name(entity)

    def _telling_colour(self, entity: Entity, name: Name) -> str | None:
        colour = entity.histogram.name
        if colour is None or name.category is None or (name.category == "person" and colour in SKIN_LIKE):
            return None
        for other in self._known.values():
            gap_s = max(other.first_observation.time_s - entity.end_s, entity.first_observation.time_s - other.end_s)
            differs = other is not entity and (other.histogram.share_of(colour) or 0) < CAPTIONS.telling_colour_share
            if gap_s < ASSOCIATION.look_back_s and differs and self._name(other).general == name.general:
                return colour
        return None


_MOVING = re.compile(r"\bmoving\b")


def _object(label: Label, subject: Label) -> str:
    if label.name == Name():
        return "something else" if subject.name == Name() else "something"
    return f"another {label.text}" if label.text == subject.text else with_article(label.text)
