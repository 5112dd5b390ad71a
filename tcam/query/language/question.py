"""Reads a whole question: the objects that it describes, and how they stand to each other."""

from dataclasses import dataclass, field
from itertools import pairwise

from tcam.errors import UsageError
from tcam.query.language.conditions import (
    ANYTHING,
    Company,
    Condition,
    Not,
    Number,
    Query,
    Unknown,
    all_of,
    any_of,
)
from tcam.query.language.description import Description, is_scope
from tcam.query.language.grammar import phrases_of
from tcam.query.language.lexicon import Lexicon
from tcam.query.language.phrases import Link, NounPhrase, Phrase
from tcam.text.sentence_bank import MAX_CHARACTERS
from tcam.text.sentences import tidy

MAX_PHRASES = 60  # the conditions of a longer text would nest too deep


@dataclass
class _Mention:
    """One object that the question speaks of."""

    link: Link | None  # to the one before
    description: Description
    is_denied: bool = False
    phrases: list[Phrase] = field(default_factory=list)  # after its subject

    def add(self, phrase: Phrase) -> None:
        self.phrases.append(phrase)
        self.description.add(phrase)


def checked(text: str) -> str:
    """Returns the text tidied, or refuses it. This needs no index, so a mistake shows at once."""
    text = tidy(text)
    if not text:
        raise UsageError("Say what to look for, such as 'dog running left'.")
    if len(text) > MAX_CHARACTERS:
        raise UsageError(f"A search can have up to {MAX_CHARACTERS:,} characters, and this has {len(text):,}.")
    return text


def parse(text: str, lexicon: Lexicon) -> Query:
    text = checked(text)
    phrases = phrases_of(text, lexicon)
    if len(phrases) > MAX_PHRASES:
        raise UsageError(f"A search can have up to {MAX_PHRASES} phrases, and this has {len(phrases):,}.")
    mentions, left_over = _mentions(phrases, lexicon)
    _share_endings(mentions)
    unused = [words for mention in mentions for words in mention.description.unused] + left_over
    condition = _joined(mentions)
    has_subject = any(mention.description.subject for mention in mentions)
    if condition == ANYTHING and not has_subject:
        return Query(text, None, tuple(dict.fromkeys(unused or [text])))
    is_plural = any(mention.description.is_plural for mention in mentions) or len(mentions) > 1
    return Query(text, condition, tuple(dict.fromkeys(unused)), is_plural)


def _mentions(phrases: list[Phrase], lexicon: Lexicon) -> tuple[list[_Mention], list[str]]:
    """Divides the phrases among the objects. Also returns a last "not" or "or", which nothing follows."""
    mentions: list[_Mention] = []
    opening: list[Phrase] = []  # what comes before the first subject, as in "at night, a car"
    links: list[Link] = []
    for phrase in phrases:
        if isinstance(phrase, Link):
            links.append(phrase)
            continue
        if isinstance(phrase, NounPhrase) and not (mentions and mentions[-1].description.continues_with(phrase, links)):
            link = next((link for link in (Link.OR, Link.THEN, Link.AFTER, Link.COMMA) if link in links), Link.AND)
            mentions.append(_Mention(link, Description(phrase, lexicon), phrase.is_denied or Link.NOT in links))
            for earlier in opening:
                mentions[-1].add(earlier)
            opening = []
        elif mentions:
            for later in (*links, phrase):
                mentions[-1].add(later)
        else:
            opening += [*links, phrase]
        links = []
    if not mentions:
        mentions.append(_Mention(None, Description(None, lexicon)))
        for phrase in opening:
            mentions[0].add(phrase)
    return mentions, [link.value for link in links if link in (Link.NOT, Link.OR, Link.THEN, Link.AFTER)]


def _share_endings(mentions: list[_Mention]) -> None:
    """In "cars or vans moving left", both move left. In "a car or a van moving left", each "a" begins anew."""
    for earlier, later in reversed(list(pairwise(mentions))):
        subject = later.description.subject
        stands_alone = later.link is Link.OR and subject is not None and subject.determiner is not None
        if earlier.description.is_bare and not (stands_alone or later.is_denied):
            for phrase in later.phrases:
                if not (isinstance(phrase, Condition) and is_scope(phrase)):
                    earlier.add(phrase)


def _joined(mentions: list[_Mention]) -> Condition:
    """Returns the condition for all objects. A camera or a time that is named only once is meant for all of them."""
    scopes = [mention.description.scope() for mention in mentions]
    is_shared = sum(bool(scope) for scope in scopes) == 1
    groups: list[list[tuple[_Mention, Condition]]] = []
    for number, (mention, scope) in enumerate(zip(mentions, scopes, strict=True)):
        condition = all_of(*([] if is_shared else scope), mention.description.condition())
        bounds = mention.description.subject.number if mention.description.subject else None
        if bounds and (bounds.most is not None or (bounds.least or 0) > 1):
            least, most = (None if bound is None else int(bound) for bound in (bounds.least, bounds.most))
            condition = Number(condition, least, most)
        later_links = [later.link for later in mentions[number:] if later.link is not Link.COMMA]
        is_alternative = later_links[:1] in ([], [Link.OR])
        # "No cars or vans" denies both.
        mention.is_denied = mention.is_denied or (is_alternative and number > 0 and _denies_next(mentions, number))
        if not groups or (is_alternative and not (mention.is_denied and mentions[number - 1].is_denied)):
            groups.append([])
        groups[-1].append((mention, condition))
    shared = [condition for scope in scopes for condition in scope] if is_shared else []
    return all_of(*shared, any_of(*(_together(group) for group in groups)))


def _denies_next(mentions: list[_Mention], number: int) -> bool:
    subject = mentions[number].description.subject
    return mentions[number - 1].is_denied and subject is not None and subject.determiner is None


def _together(group: list[tuple[_Mention, Condition]]) -> Condition:
    """In "a man and a dog", both are in view together. "Cars and people" asks for every car and every person."""
    absent = [Not(Company(condition)) for mention, condition in group if mention.is_denied]
    present = [(mention, condition) for mention, condition in group if not mention.is_denied]
    if not present:
        unknown = [part for _, condition in group for part in condition.walk() if isinstance(part, Unknown)]
        return all_of(*unknown, *(Not(condition) for _, condition in group), *absent)
    conditions = [condition for _, condition in present]
    links = [mention.link for mention, _ in present[1:]]
    if Link.THEN in links or Link.AFTER in links:
        ordered = conditions if Link.THEN in links else conditions[::-1]
        sequence = ordered.pop()
        for condition in reversed(ordered):
            sequence = all_of(condition, Company(sequence, "before"))
        return all_of(sequence, *absent)
    if all(mention.description.is_plural and not isinstance(condition, Number) for mention, condition in present):
        return all_of(any_of(*conditions), *absent)
    members = []
    for number, condition in enumerate(conditions):
        others = conditions[:number] + conditions[number + 1 :]
        members.append(all_of(condition, *(Company(other) for other in others)))
    return all_of(any_of(*members), *absent)
