"""Puts a video's entities and expressions into words, once all of an entity has been seen."""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from tcam.captioning.attributes import Attributes
from tcam.captioning.captioner import Captioner
from tcam.captioning.classifier import Name
from tcam.captioning.config import CAPTIONS, ENTITIES
from tcam.captioning.entities import Entity
from tcam.captioning.expressions import Expression
from tcam.captioning.sightings import Relation
from tcam.text.bank import Caption, Motion
from tcam.text.english import with_article


@dataclass(frozen=True)
class Label:
    name: Name
    colour: str | None = None  # only where it tells this entity from another, or goes with a garment

    @property
    def text(self) -> str:
        text = self.name.subject
        if self.name.category != "person":
            return f"{self.colour} {text}" if self.colour else text
        attributes = self.name.attributes or Attributes()
        if self.colour and attributes.garment:
            text += f" in {with_article(self.colour)} {attributes.garment}"
        elif self.colour:
            text += f" in {self.colour}"
        if attributes.carrying:
            text += f" with {with_article(attributes.carrying)}"
        return text


def attributes_of(entity: Entity, name: Name) -> Attributes:
    """Where the encoder has read none, the colour is that of most of its pixels."""
    return name.attributes or Attributes(colour=entity.colours.name)


class CaptionTemplate:
    def __init__(self, captioner: Captioner) -> None:
        self._captioner = captioner
        self._known: dict[str, Entity] = {}
        self._others: WeakKeyDictionary[Expression, Entity] = WeakKeyDictionary()  # of the relations
        self._labels: WeakKeyDictionary[Entity, Label] = WeakKeyDictionary()

    def remember(self, entities: list[Entity], now_s: float) -> None:
        """Entities that have ended stay known for a while, as others are told from them."""
        recent = {key: entity for key, entity in self._known.items() if now_s - entity.end_s < 3 * ENTITIES.company_s}
        self._known = recent | {entity.entity_id: entity for entity in entities}
        for entity in entities:
            for expression in entity.expressions:
                if isinstance(expression.phrase, Relation) and expression not in self._others:
                    self._others[expression] = self._known[expression.phrase.other_id]

    def label(self, entity: Entity) -> Label:
        """Returns the entity's label, which is fixed when first asked for so that all expressions agree on it."""
        if entity not in self._labels:
            label = Label(self._name(entity))
            self._labels[entity] = replace(label, colour=self._telling_colour(entity, label.name))
        return self._labels[entity]

    def words(self, entity: Entity, expression: Expression) -> dict[str, str | None]:
        phrase = expression.phrase
        label = self.label(entity)
        if isinstance(phrase, Caption):
            subject = phrase.subject or label.name.subject
            return {"text": phrase.text, "subject": subject, "motion": phrase.motion, "direction": phrase.direction}
        if isinstance(phrase, Relation):
            motion = f"{phrase.name} {_object(self.label(self._others[expression]), label)}"
            details: dict[str, str | None] = {"relation": phrase.name.removesuffix(" with")}
        else:
            motion = phrase.text
            details = {"action": expression.action, "direction": phrase.direction}
        return {"text": f"{label.text} {motion}", "subject": label.name.subject, "motion": motion, **details}

    def narration(self, entity: Entity) -> str:
        """Returns all that the entity does, in order: "woman in a red coat running left, then bending down"."""
        if not entity.expressions:
            return self.label(entity).text
        own = [expression for expression in entity.expressions if isinstance(expression.phrase, Motion)]
        if not own:
            best = max(entity.expressions, key=lambda expression: expression.score)
            return str(self.words(entity, best)["text"])
        told: list[Expression] = []
        for expression in sorted(own, key=lambda expression: expression.start_s):
            if not (told and _is_more_of(told[-1], expression)):
                told.append(expression)
            elif expression.action and not told[-1].action:
                told[-1] = expression
        texts = [str(self.words(entity, expression)["motion"]) for expression in told]
        story = ", then ".join(texts[: CAPTIONS.narrated_stretches])
        if len(texts) > CAPTIONS.narrated_stretches:
            story += ", …"
        return f"{self.label(entity).text} {story}"

    def _name(self, entity: Entity) -> Name:
        return self._labels[entity].name if entity in self._labels else self._captioner.name(entity)

    def _telling_colour(self, entity: Entity, name: Name) -> str | None:
        attributes = attributes_of(entity, name)
        colour = attributes.colour
        if colour is None or name.category is None:
            return None
        if attributes.garment:
            return colour
        for other in self._known.values():
            gap_s = max(other.first_observation.time_s - entity.end_s, entity.first_observation.time_s - other.end_s)
            differs = other is not entity and (other.colours.share_of(colour) or 0) < CAPTIONS.telling_colour_share
            if gap_s < ENTITIES.company_s and differs and self._name(other).general == name.general:
                return colour
        return None


def _is_more_of(first: Expression, second: Expression) -> bool:
    """Returns whether the second continues the first, as "moving left" does after "walking left"."""
    assert isinstance(first.phrase, Motion) and isinstance(second.phrase, Motion)
    is_same_way = first.phrase.direction is not None and first.phrase.direction == second.phrase.direction
    return first.phrase == second.phrase or (is_same_way and len({first.action, second.action} - {None}) < 2)


def _object(label: Label, subject: Label) -> str:
    if label.name == Name():
        return "something else" if subject.name == Name() else "something"
    return f"another {label.text}" if label.text == subject.text else with_article(label.text)
