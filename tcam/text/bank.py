"""The factored text bank. It lists subjects and motions apart, and any subject combines with any motion."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from typing import Annotated, Literal, get_args

import yaml
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from tcam.errors import UsageError
from tcam.io.text import parse_yaml
from tcam.text.attributes import EMPTY_HANDED, LOWER_COLOURS, PAINTS, UPPER_COLOURS, Choices
from tcam.text.english import GOING, Clause, lemmas, with_article, words_of

BUILT_IN = "built-in"
BUILT_IN_BANK = files("tcam") / "assets" / "bank.yaml"
UNRELATED = "others"  # heads a list of subjects that have no general word

# What Motion Field Attention tells apart on a person. An action model's outputs are in this order.
BodyMotion = Literal[
    "still", "other", "walk", "run", "jump", "bend", "sit", "stand up", "fall", "wave", "clap", "kick", "throw", "punch"
]
BODY_MOTIONS: tuple[BodyMotion, ...] = get_args(BodyMotion)

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Motion(BaseModel):
    """The part of a caption that follows its subject, such as "moving left"."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    text: Text
    direction: Literal["left", "right", "up", "down", "toward", "away"] | None = None
    tells: frozenset[Text] = frozenset()  # two motions that tell the same aspect are never said together
    worded_for: dict[Text, Text] = {}  # other words for some subjects, or families of them

    def said_of(self, *nouns: str) -> str:
        """Returns the wording for the first of the nouns that has its own, or else the usual text."""
        for noun in nouns:
            if noun in self.worded_for:
                return self.worded_for[noun]
        return self.text


AT_REST = Motion(text="standing still")
WAITING = Motion(text="waiting")
UNDER_WAY = Motion(text="moving")


class Action(BaseModel):
    """Something that a subject does, such as "waving" or "kicking a ball"."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    text: Text
    of: list[Text]  # subjects, families or categories
    looks: list[Text] = []  # descriptions of pictures of it, for when its own text is a poor prompt
    body: list[BodyMotion] = []  # the body motions that fit it. If the list is empty, all of them fit
    also: list[Text] = []  # other words by which search finds it
    common: bool = False  # an uncommon action needs stronger evidence
    slowest: float = 0.0  # in sides of the mover's box a second
    fastest: float | None = None
    longest_s: float | None = None

    @cached_property
    def clause(self) -> Clause:
        return action_clause(self.text)

    @cached_property
    def is_gait(self) -> bool:
        """Whether this is a way to get about, which can replace "moving" in "moving left"."""
        has_speed = self.slowest > 0 or self.fastest is not None
        return not self.clause.words and (self.clause.verb in GOING or has_speed)

    @property
    def pictures(self) -> list[str]:
        """Descriptions of pictures that show the action, such as "a person waving"."""
        if self.looks:
            return self.looks
        if not self.of:
            return []
        return [f"{with_article(self.of[0])} {self.text}"]


NO_ACTION = "moving"  # the text of an action that is only a rival, so that no other wins by default


def action_clause(text: str) -> Clause:
    """Returns the clause of a text that starts with its verb. The verb may be in any form."""
    verb, *words = words_of(text.lower()) or [text]
    lemma = lemmas(verb).get("VERB", verb)
    return Clause(lemma, tuple(words))


@dataclass(frozen=True)
class Caption:
    """A whole sentence about an object, with its subject and its motion."""

    text: str
    subject: str | None
    category: str | None
    motion: str
    direction: str | None


@dataclass(frozen=True)
class Subject:
    """A noun of the bank, with its family and its category."""

    noun: str
    category: str
    general: str  # the word to fall back on; the noun itself where there is none
    common: bool


class Bank(BaseModel):
    """The words from which TCAM builds captions."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    subjects: dict[Text, dict[Literal["common", "rare"], dict[Text, list[Text] | None]]]
    scenery: list[Text] = []
    clothes: list[Text] = []
    carried: list[Text] = []
    actions: list[Action] = []
    motions: Annotated[list[Motion], Field(min_length=1)]

    @cached_property
    def nouns(self) -> list[Subject]:
        """All subjects in one list. A family's general word comes before its members."""
        subjects = []
        for category, tiers in self.subjects.items():
            for tier, families in tiers.items():
                for general, members in families.items():
                    subjects += _family(general, members or [], category, common=tier == "common")
        return subjects

    @model_validator(mode="after")
    def _says_each_thing_once(self) -> "Bank":
        if not self.nouns:
            raise ValueError("it has no subject")
        _require_unique([subject.noun for subject in self.nouns])
        _require_unique([motion.text for motion in self.motions])
        return self

    def sentences(self) -> list[str]:
        """Returns a sentence for every subject with every motion."""
        sentences = []
        for subject in self.nouns:
            for motion in self.motions:
                wording = motion.said_of(subject.noun, subject.general)
                sentences.append(f"{subject.noun} {wording}")
        return sentences

    @property
    def prompts(self) -> list[str]:
        """The prompts with which the image-text encoder names an object: the subjects, then the scenery."""
        subjects = [with_article(subject.noun) for subject in self.nouns]
        return [prompt_for(thing) for thing in subjects + self.scenery]

    @cached_property
    def pictures(self) -> list[str]:
        """The pictures of all actions, without duplicates."""
        pictures = []
        for action in self.actions:
            pictures += action.pictures
        return list(dict.fromkeys(pictures))

    @cached_property
    def garment_choices(self) -> Choices:
        return {garment: [f"a person in {with_article(garment)}"] for garment in self.clothes}

    @cached_property
    def carried_choices(self) -> Choices:
        return {thing: [f"a person carrying {with_article(thing)}"] for thing in self.carried}

    @cached_property
    def attribute_pictures(self) -> list[str]:
        pictures = []
        for choices in (self.garment_choices, self.carried_choices, EMPTY_HANDED, UPPER_COLOURS, LOWER_COLOURS, PAINTS):
            for own in choices.values():
                pictures += own
        return pictures

    @property
    def action_prompts(self) -> list[str]:
        """The prompts for the pictures of the actions, then those for the attributes."""
        return [prompt_for(picture) for picture in self.pictures + self.attribute_pictures]

    def with_actions(self, actions: list[Action]) -> "Bank":
        """Returns a bank that also has these actions. One that it already has for all its subjects is not added."""
        known = set()
        for action in self.actions:
            for noun in action.of:
                known.add((action.text, noun))

        new_actions = []
        for action in actions:
            if any((action.text, noun) not in known for noun in action.of):
                new_actions.append(action)
        if not new_actions:
            return self

        values = self.model_dump()
        values["actions"] = self.actions + new_actions
        return Bank.model_validate(values)

    def actions_of(self, *words: str | None) -> list[Action]:
        """Returns the actions of a subject, given its noun, its family and its category in that order.

        The gaits come only from the narrowest word that has any. The other actions come from all the words.
        """
        actions_by_word = []
        for word in words:
            actions_by_word.append([action for action in self.actions if word in action.of])

        gaits = []
        for actions in actions_by_word:
            gaits = [action for action in actions if action.is_gait]
            if gaits:
                break

        # The narrowest word goes last, so that its action replaces a broader one with the same text.
        others = {}
        for actions in reversed(actions_by_word):
            for action in actions:
                if not action.is_gait:
                    others[action.text] = action
        return gaits + list(others.values())


def _family(general: str, members: list[str], category: str, common: bool) -> list[Subject]:
    if general == UNRELATED:
        return [Subject(noun, category, noun, common) for noun in members]
    return [Subject(noun, category, general, common) for noun in [general, *members]]


def _require_unique(texts: list[str]) -> None:
    seen = set()
    for text in texts:
        if text.casefold() in seen:
            raise ValueError(f"{text!r} is listed twice")
        seen.add(text.casefold())


def prompt_for(thing: str) -> str:
    return f"a photo of {thing}."


@cache
def built_in_bank() -> Bank:
    return parse_bank(BUILT_IN_BANK.read_text("utf-8"), BUILT_IN)


@lru_cache(maxsize=4)  # YAML is slow to read, and several components need the same bank
def parse_bank(text: str, name: str) -> Bank:
    """Reads a bank from YAML. `name` is what an error message calls it."""
    try:
        return Bank.model_validate(parse_yaml(text, name))
    except ValidationError as error:
        first = error.errors()[0]
        location = ".".join(map(str, first["loc"]))
        raise UsageError(f"{name} is not a bank: {location} {first['msg']}.") from error


def dump_bank(bank: Bank) -> bytes:
    """Returns a bank as YAML."""
    values = bank.model_dump(mode="json", exclude_defaults=True)
    for motion in values["motions"]:
        if "tells" in motion:
            motion["tells"].sort()  # a set has no order, and the same bank must always give the same bytes
    return yaml.safe_dump(values, allow_unicode=True, sort_keys=False, default_flow_style=None).encode()
