"""The factored text bank: subjects times motions."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from typing import Annotated, Literal, get_args

import yaml
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from tcam.errors import UsageError
from tcam.io.text import parse_yaml
from tcam.text.english import GOING, Clause, lemmas, words_of

BUILT_IN, BUILT_IN_BANK = "built-in", files("tcam") / "assets" / "bank.yaml"
UNRELATED = "others"  # heads a list of subjects that have no general word

# What Motion Field Attention tells apart on a person. An action model's outputs are in this order.
BodyMotion = Literal[
    "still", "other", "walk", "run", "jump", "bend", "sit", "stand up", "fall", "wave", "clap", "kick", "throw", "punch"
]
BODY_MOTIONS: tuple[BodyMotion, ...] = get_args(BodyMotion)

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Motion(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    text: Text
    direction: Literal["left", "right", "up", "down", "toward", "away"] | None = None
    tells: frozenset[Text] = frozenset()  # two motions that tell the same aspect are never said together
    worded_for: dict[Text, Text] = {}  # other words for some subjects, or families of them

    def said_of(self, *nouns: str) -> str:
        return next((self.worded_for[noun] for noun in nouns if noun in self.worded_for), self.text)


AT_REST = Motion(text="standing still")


class Action(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    text: Text
    of: list[Text]  # subjects, families or categories
    looks: list[Text] = []  # pictures of it, where its own words will not do
    body: list[BodyMotion] = []  # the motions that go with it. Without any, all do
    also: list[Text] = []  # other words by which search finds it
    common: bool = False  # if not, it needs stronger evidence
    slowest: float = 0.0  # in sides of the mover's box a second
    fastest: float | None = None
    longest_s: float | None = None

    @cached_property
    def clause(self) -> Clause:
        return action_clause(self.text)

    @cached_property
    def is_gait(self) -> bool:
        """It is a way to get about, and takes the place of "moving" in "moving left"."""
        has_speed = self.slowest > 0 or self.fastest is not None
        return not self.clause.words and (self.clause.verb in GOING or has_speed)

    @property
    def pictures(self) -> list[str]:
        return self.looks or [f"{with_article(noun)} {self.text}" for noun in self.of[:1]]


NO_ACTION = "moving"  # the text of an action that is only a rival, so that no other wins by default


def action_clause(text: str) -> Clause:
    """Of a text that starts with its verb, in any form."""
    first, *words = words_of(text.lower()) or [text]
    return Clause(lemmas(first).get("VERB", first), tuple(words))


@dataclass(frozen=True)
class Caption:
    """A whole sentence, where a motion is only half of one."""

    text: str
    subject: str | None
    category: str | None
    motion: str
    direction: str | None


@dataclass(frozen=True)
class Subject:
    noun: str
    category: str
    general: str  # the word to fall back on; the noun itself where there is none
    common: bool


class Bank(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    subjects: dict[Text, dict[Literal["common", "rare"], dict[Text, list[Text] | None]]]
    scenery: list[Text] = []
    clothes: list[Text] = []
    actions: list[Action] = []
    motions: Annotated[list[Motion], Field(min_length=1)]

    @cached_property
    def nouns(self) -> list[Subject]:
        found = []
        for category, tiers in self.subjects.items():
            for tier, families in tiers.items():
                for general, members in families.items():
                    related = general != UNRELATED
                    for noun in [general] * related + (members or []):
                        found.append(Subject(noun, category, general if related else noun, tier == "common"))
        return found

    @model_validator(mode="after")
    def _says_each_thing_once(self) -> "Bank":
        if not self.nouns:
            raise ValueError("it has no subject")
        for texts in ([subject.noun for subject in self.nouns], [motion.text for motion in self.motions]):
            seen = set()
            for text in texts:
                if text.casefold() in seen:
                    raise ValueError(f"{text!r} is listed twice")
                seen.add(text.casefold())
        return self

    def sentences(self) -> list[str]:
        return [
            f"{each.noun} {motion.said_of(each.noun, each.general)}" for each in self.nouns for motion in self.motions
        ]

    @property
    def prompts(self) -> list[str]:
        """What the image-text encoder names an object by: the subjects, then the scenery."""
        return list(map(prompt_for, [*(with_article(each.noun) for each in self.nouns), *self.scenery]))

    @cached_property
    def pictures(self) -> list[str]:
        """Of the actions, each once."""
        return list(dict.fromkeys(picture for action in self.actions for picture in action.pictures))

    @property
    def action_prompts(self) -> list[str]:
        """The pictures of the actions, then the clothes."""
        worn = (f"a person in {with_article(garment)}" for garment in self.clothes)
        return list(map(prompt_for, [*self.pictures, *worn]))

    def with_actions(self, actions: list[Action]) -> "Bank":
        """With those of them that it does not yet have for their subjects."""
        known = {(action.text, noun) for action in self.actions for noun in action.of}
        new = [action for action in actions if any((action.text, noun) not in known for noun in action.of)]
        return Bank.model_validate(self.model_dump() | {"actions": [*self.actions, *new]}) if new else self

    def actions_of(self, *words: str | None) -> list[Action]:
        """For a subject, its family and its category. Of gaits, only the narrowest that has any counts."""
        own = [[each for each in self.actions if word in each.of] for word in words]
        gaits = next((found for actions in own if (found := [each for each in actions if each.is_gait])), [])
        return gaits + list({each.text: each for actions in own[::-1] for each in actions if not each.is_gait}.values())


def prompt_for(thing: str) -> str:
    return f"a photo of {thing}."


def with_article(noun: str) -> str:
    return f"{'an' if noun[0].lower() in 'aeiou' else 'a'} {noun}"


@cache
def built_in_bank() -> Bank:
    return parse_bank(BUILT_IN_BANK.read_text("utf-8"), BUILT_IN)


@lru_cache(maxsize=4)  # YAML is slow to read, and several components need the same bank
def parse_bank(text: str, name: str) -> Bank:
    try:
        return Bank.model_validate(parse_yaml(text, name))
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(f"{name} is not a bank: {'.'.join(map(str, first['loc']))} {first['msg']}.") from error


def dump_bank(bank: Bank) -> bytes:
    values = bank.model_dump(mode="json", exclude_defaults=True)
    for motion in values["motions"]:
        motion.get("tells", []).sort()
    return yaml.safe_dump(values, allow_unicode=True, sort_keys=False, default_flow_style=None).encode()
