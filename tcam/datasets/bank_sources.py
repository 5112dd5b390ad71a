"""Where the words of a bank come from: data sets, annotation files, people's own lists, and other banks."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from tcam.datasets.catalogue import DATA_SETS, RENDERED, open_data_set
from tcam.errors import UsageError
from tcam.io.spreadsheet import OTHER_WORKBOOKS, WORKBOOKS, Sheet, column_name
from tcam.io.storage import existing, is_folder, open_binary, read_bytes
from tcam.io.text import read_json, read_text
from tcam.text.bank import BUILT_IN, UNRELATED, Bank, built_in_bank, parse_bank
from tcam.text.sentence_bank import MAGIC, SentenceBank
from tcam.text.sentences import singular, tidy

SUBJECTS = "subjects"
SHEETS = (".csv", ".tsv", *WORKBOOKS, *OTHER_WORKBOOKS)
LISTS = (".txt", ".json", *SHEETS)
SENTENCE_COLUMNS = ("text", "sentence", "caption", "expression", "description", "phrase", "query", "exp", "ref_exp")
SUBJECT_COLUMNS = ("subject", "species", "name", "common_name", "noun", "label")
# The JSON keys of sentences in the files of MeViS and its kin, ActivityNet Captions, HC-STVG 1 and 2, and VidSTG.
SENTENCE_FIELDS = ("exp", "sentences", "caption", "English", "description")
UNKNOWN_CATEGORY = "other"
MAX_SUBJECTS = 20_000


def read_source(source: str, column: str | None = None) -> Bank | SentenceBank:
    """Reads a bank from a data set or a file. `column` names the column to take from a spreadsheet."""
    kind, _, path = source.partition(":")
    if source == BUILT_IN:
        return built_in_bank()
    if kind in (*DATA_SETS, RENDERED):
        return SentenceBank.of(open_data_set(source).reader.sentences("train"), source)
    uri = existing(path if kind in (SUBJECTS, "activitynet") else source, "bank file")
    if is_folder(uri):
        raise UsageError(f"{uri} is a folder. Name a file, or a data set as KIND:PATH.")
    if kind == SUBJECTS:
        return _subjects(uri, column)
    with open_binary(uri) as file:
        if file.read(len(MAGIC)) == MAGIC:
            return SentenceBank.parse(read_bytes(uri), source)
    if uri.lower().endswith(".json"):
        return SentenceBank.of(_sentences_in(read_json(uri)), source)
    if uri.lower().endswith(LISTS):
        return SentenceBank.of((text for text, _ in _entries(uri, column, SENTENCE_COLUMNS)), source)
    # A search has composed accents and plain spaces, so it would never find a word that is spelt otherwise.
    text = unicodedata.normalize("NFC", read_text(uri)).replace("\xa0", " ")
    return parse_bank(text, source)


def _sentences_in(value: Any, wanted: bool = False) -> Iterator[str]:
    """Yields the strings that stand under any of `SENTENCE_FIELDS`, at any depth of a JSON value."""
    if isinstance(value, str) and wanted:
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _sentences_in(item, wanted)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key != "questions":  # VidSTG's questions describe nothing
                yield from _sentences_in(item, key in SENTENCE_FIELDS)


def _entries(uri: str, column: str | None, usual_columns: tuple[str, ...]) -> Iterator[tuple[str, dict[str, str]]]:
    """Yields the text of each line or row, with all the cells of that row."""
    if not uri.lower().endswith(SHEETS):
        for line in read_text(uri).splitlines():
            yield _unquoted(line), {}
        return
    plurals = [f"{name}s" for name in usual_columns]
    keys = [column_name(column)] if column else [*usual_columns, *plurals]
    sheet = Sheet.at(uri, keys, ["category"])
    try:
        found = sheet.columns(keys)
    except UsageError as error:
        raise UsageError(f"{error} --column names another; a plain list goes in a .txt file.") from error
    if len(found) > 1:
        raise UsageError(f"{uri} has the columns {' and '.join(map(repr, found))}. Choose one with --column.")
    sheet.columns(["category"])
    for _, cells in sheet.records():
        yield cells[found[0]], cells


def _unquoted(line: str) -> str:
    """Removes the quotes that a spreadsheet puts around a line with a comma when it is saved as text."""
    quoted = re.fullmatch(r'\s*"((?:[^"]|"")*)"\s*', line)
    return quoted[1].replace('""', '"') if quoted else line.lstrip()


def _subjects(uri: str, column: str | None) -> Bank:
    """Returns a bank of the file's subjects, with the built-in motions, actions and scenery."""
    built_in = built_in_bank()
    known = {subject.noun: subject.category for subject in built_in.nouns}
    categories: dict[str, str] = {}
    for text, cells in _entries(uri, column, SUBJECT_COLUMNS):
        noun = tidy(text)
        if not noun:
            continue
        # A subject with no category takes that of the built-in noun that it is, or that it ends in.
        known_noun = singular(noun, known) or singular(noun.split()[-1], known)
        category = tidy(cells.get("category", "")) or known.get(known_noun or "", UNKNOWN_CATEGORY)
        if noun in categories and categories[noun] != category:
            raise UsageError(f"{uri} gives {noun!r} two categories: {categories[noun]} and {category}.")
        categories[noun] = category
    if not 0 < len(categories) <= MAX_SUBJECTS:
        raise UsageError(f"{uri} has {len(categories):,} subjects. A bank holds from 1 to {MAX_SUBJECTS:,}.")

    nouns_by_category = defaultdict(list)
    for noun, category in sorted(categories.items()):
        nouns_by_category[category].append(noun)
    subjects = {category: {"common": {UNRELATED: nouns}} for category, nouns in nouns_by_category.items()}
    return Bank.model_validate(built_in.model_dump() | {"subjects": subjects})
