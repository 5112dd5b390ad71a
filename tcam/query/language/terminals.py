"""The smallest parts of the grammar. It reads words with one space between each two."""

import re
from collections.abc import Mapping

from num2words import num2words
from pyparsing import MatchFirst, NoMatch, ParserElement, Regex, replace_with


def words(pattern: str) -> ParserElement:
    """Matches whole words by a regular expression."""
    return Regex(rf"(?:{pattern})(?!\S)")


def skip(pattern: str) -> ParserElement:
    return words(pattern).suppress()


def meanings(by_pattern: Mapping[str, object]) -> ParserElement:
    """Matches the first pattern that fits, and gives its meaning."""
    return MatchFirst([words(pattern).set_parse_action(replace_with(value)) for pattern, value in by_pattern.items()])


def names(by_name: Mapping[str, object]) -> ParserElement:
    """Matches the longest name that fits, letter for letter, and gives its value."""
    if not by_name:
        return NoMatch()
    longest_first = sorted(by_name, key=len, reverse=True)
    element = words("|".join(re.escape(name) for name in longest_first))
    return element.set_parse_action(lambda found: [by_name[found[0]]])


def number() -> ParserElement:
    spelt = {num2words(value).replace("-", " "): float(value) for value in range(100)}
    spelt |= {"a hundred": 100.0, "one hundred": 100.0, "a dozen": 12.0}
    return words(r"\d{1,9}(?:\.\d+)?").set_parse_action(lambda found: float(found[0])) | names(spelt)
