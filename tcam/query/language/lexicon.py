"""The words that the grammar knows: the nouns and verbs of a bank, the names of an index, and everyday synonyms."""

import re
import string
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from tcam.text.bank import Bank, Subject, built_in_bank
from tcam.text.english import lemmas, word_set
from tcam.text.sentences import singular, tidy

MAX_NOUN_WORDS = 3


def _by_word(groups: dict[str, str]) -> dict[str, str]:
    """Takes each meaning with its words, which commas separate. Returns the meaning of each word."""
    return {word.strip(): meaning for meaning, words in groups.items() for word in words.split(",")}


SYNONYMS = _by_word(
    {
        "person": "someone, somebody, anyone, anybody, everyone, human, individual, adult, folk, he, she, they, who, "
        "player, athlete, visitor, customer, shopper, passenger, driver, intruder, stranger, couple, teenager",
        "pedestrian": "walker, passerby, passer by",
        "runner": "jogger, sprinter",
        "cyclist": "bicyclist",
        "motorcyclist": "biker",
        "man": "guy, gentleman, male",
        "woman": "lady, female",
        "child": "kid, toddler",
        "police officer": "policeman, policewoman, cop",
        "car": "automobile, auto, sedan, saloon, passenger car",
        "taxi": "cab, taxicab",
        "truck": "lorry, hgv",
        "pickup truck": "pickup, pick up truck",
        "fire engine": "fire truck, firetruck",
        "bus": "coach",
        "van": "minivan",
        "motorcycle": "motorbike, motor bike",
        "motor scooter": "moped",
        "bicycle": "pushbike",
        "airplane": "aeroplane, plane, aircraft",
        "boat": "vessel",
        "stroller": "pram, pushchair, buggy",
        "seagull": "gull",
        "cow": "cattle",
        "football": "soccer ball, soccer",
        "insect": "fly, bug",
        "vehicle": "traffic",
        "backpack": "rucksack",
        "bag": "handbag, purse",
        "suitcase": "luggage",
    }
)
# A word that may mean any of several nouns.
BROAD_NOUNS = {
    "bike": ("bicycle", "motorcycle"),
    "scooter": ("motorcycle", "kick scooter"),
    "two wheeler": ("bicycle", "motorcycle"),
}
# Kinds that no bank lists, each with the family that it belongs to.
FINER_NOUNS = _by_word(
    {
        "car": "suv, hatchback, convertible, coupe, station wagon, estate car",
        "truck": "semi, flatbed",
        "person": "wakeboarder, skateboarder, kitesurfer, courier, postman, guard, referee, rider",
    }
)
VAGUE_NOUNS = word_set(
    "something anything everything thing object one it what whatever mover movement motion activity behaviour behavior "
    "event"
)
UPPER_GARMENTS = word_set(
    "coat jacket shirt tshirt top sweater jumper pullover blouse anorak parka jersey clothes clothing outfit"
)
LOWER_GARMENTS = frozenset({"trousers", "pants"})
# These are rare enough to be looked for, and tell which part of the body their colour is on.
RARE_GARMENTS = _by_word(
    {"upper": "dress, suit, vest, hoodie, uniform, raincoat, overalls", "lower": "jeans, shorts, skirt, leggings"}
)
# People often have these, so they need less evidence than a ladder or a guitar does.
EVERYDAY_THINGS = word_set(
    "jeans shorts skirt dress suit hoodie boots trainers hat cap hood helmet scarf glasses sunglasses hair beard bag "
    "backpack"
)
COLOUR_NAMES = _by_word(
    {
        "red": "red, crimson, scarlet, maroon, burgundy",
        "orange": "orange",
        "yellow": "yellow, gold, golden, mustard",
        "green": "green, olive",
        "blue": "blue, navy, turquoise, teal",
        "purple": "purple, violet",
        "pink": "pink",
        "brown": "brown, beige, tan, khaki",
        "black": "black",
        "grey": "grey, gray, silver",
        "white": "white, cream",
        "dark": "dark",
        "light": "light, pale",
    }
)
# Words that the dictionary lacks.
OTHER_WORDS = frozenset({"hi", "vis", "viz", "balaclava", "beanie", "hijab", "selfie", "bmx", "atv", "e", "t", "u"})

_WORD = re.compile(
    r"""
    "[^"]+"                                        # in quotes
    | \d{4}-\d\d-\d\d | \d{1,4}[./]\d\d?[./]\d{2,4}  # a date
    | \d+(?:[:.]\d+)*                              # a number or a time
    | [^\W\d_]+(?:'[^\W\d_]+)?                     # a word
    | [,<>+]=? | (?<=\d)\s?[-\u2013](?=\s?\d)
    """,
    re.VERBOSE,
)
_NUMBERED_CAMERA = re.compile(r"(?:camera|cam|channel|ch)[-_ ]?0*(\d+)", re.IGNORECASE)
_NOT_SPOKEN = str.maketrans({"&": "and"} | dict.fromkeys(string.punctuation.replace("&", "") + " s"))
_SPELLINGS = {
    r"\bcan't\b|\bcannot\b|\bwon't\b": "does not",
    r"n't\b": " not",
    r"\bno[ -]one\b": "nobody",
    r"^(?:0|zero) ": "no ",
    r"\b(who|that|there|it|what)'s\b": r"\1 is",
    r"'s\b": "",
    r"\b([ap])\.m\b\.?": r"\1m",
    r"(?<=\d)t(?=\d\d:)": " ",
    r"\bt[ -]shirt": "tshirt",
    r"&": " and ",
    r"[;|]": ",",
    r"(?<=[a-z]{2})/(?=[a-z]{2})": " or ",
}


def words_in(text: str) -> list[str]:
    """Splits a tidy text into words, numbers, dates and commas. Words in double quotes stay together, as one."""
    for pattern, spelling in _SPELLINGS.items():
        text = re.sub(pattern, spelling, text)
    return [word.strip().replace(" ", "_").replace("\u2013", "-") for word in _WORD.findall(text)]


def spoken(name: str) -> str:
    """Returns a name as the grammar meets it in a question."""
    return " ".join(words_in(tidy(name).replace('"', "")))


def _squeezed(text: str) -> str:
    """Returns only the letters and digits, without the "s" that `words_in` drops after an apostrophe."""
    return text.lower().translate(_NOT_SPOKEN)


def unquoted(words: Iterable[str]) -> str:
    return " ".join(word.strip('"').replace("_", " ") for word in words)


@dataclass(frozen=True)
class Lexicon:
    bank: Bank
    cameras: Collection[str] = ()
    areas: Collection[str] = ()
    now: datetime = field(default_factory=datetime.now)  # in the index's local time, for "yesterday"

    @cached_property
    def subjects(self) -> dict[str, Subject]:
        """The nouns of the banks, and their categories, by their spoken forms."""
        subjects = {spoken(subject.noun): subject for subject in built_in_bank().nouns + self.bank.nouns}
        for category in {subject.category for subject in subjects.values()} - {"thing"}:
            subjects.setdefault(spoken(category), Subject(category, category, category, common=True))
        for noun, family in FINER_NOUNS.items():
            subjects.setdefault(noun, Subject(noun, subjects[family].category, family, common=False))
        return subjects

    @cached_property
    def verbs(self) -> set[str]:
        wordings = [text for action in self.bank.actions for text in (action.text, *action.also)]
        first_words = {spoken(text).partition(" ")[0] for text in wordings}
        return {lemmas(word).get("VERB", word) for word in first_words}

    def head_of(self, words: Sequence[str]) -> tuple[str | None, int]:
        """Returns the longest known noun that the words end with, in the singular, and how many words it takes."""
        for length in range(min(len(words), MAX_NOUN_WORDS), 0, -1):
            noun = singular(" ".join(words[-length:]), self._nouns)
            if noun:
                return (noun if noun in self.subjects else SYNONYMS.get(noun, noun)), length
        return None, 0

    def is_singular(self, words: Sequence[str]) -> bool:
        return " ".join(words) in self._nouns

    def knows(self, word: str) -> bool:
        """Tells whether a word is English, or is one that the bank or the user has vouched for."""
        if lemmas(word) or word.startswith('"') or singular(word, self._words):
            return True
        splits = [(word[:at], word[at:]) for at in range(3, len(word) - 2)]  # as in "hatchback"
        return any("NOUN" in lemmas(first) and "NOUN" in lemmas(second) for first, second in splits)

    def cameras_in(self, text: str) -> dict[str, list[str]]:
        """Returns the cameras that a spoken text may name, by the words for each."""
        named: dict[str, list[str]] = {}
        squeezed = _squeezed(text)
        for camera in self.cameras:
            file_name = camera.rpartition("/")[2]
            stem = file_name.rpartition(".")[0] or file_name
            number = _NUMBERED_CAMERA.fullmatch(camera)
            # The quick test comes first, since an index may have a camera for each of its videos.
            if number or not stem.isascii() or _squeezed(stem) in squeezed:
                for name in {camera, file_name, stem, number[1] if number else stem}:
                    named.setdefault(spoken(name), []).append(camera)
        return {words: cameras for words, cameras in named.items() if words and words in text}

    @cached_property
    def _nouns(self) -> set[str]:
        return {*self.subjects, *SYNONYMS, *BROAD_NOUNS, *VAGUE_NOUNS}

    @cached_property
    def _words(self) -> set[str]:
        texts = [*self._nouns, *COLOUR_NAMES, *UPPER_GARMENTS, *RARE_GARMENTS, *OTHER_WORDS]
        texts += [*self.bank.clothes, *self.bank.carried]
        texts += [spoken(text) for action in self.bank.actions for text in (action.text, *action.also)]
        return {word for text in texts for word in text.split()}
