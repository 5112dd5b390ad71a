"""The text files that users give: plain text, JSON and YAML."""

import json
import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from typing import Any

import yaml

from tcam.errors import UsageError
from tcam.io.storage import read_bytes

MAX_YAML_CHARACTERS, MAX_YAML_DEPTH, MAX_YAML_VALUES = 2_000_000, 30, 500_000
_FENCED = re.compile(r"\A```\w*\r?\n(.*\n)```\s*\Z", re.DOTALL)  # as pasted from a page of Markdown


def read_text(uri: str) -> str:
    """In UTF-8, in UTF-16 with its byte order mark, or in Windows-1252."""
    from bs4 import UnicodeDammit  # slow to import

    if (data := read_bytes(uri)) in (b"", BOM_UTF8, BOM_UTF16_LE, BOM_UTF16_BE):  # which it would take for text
        return ""
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text.rstrip("\0"):
        raise UsageError(f"{uri} is not a text file. Save it as UTF-8 text.")
    return _FENCED.sub(r"\1", text.rstrip("\0"))


def read_json(uri: str) -> Any:
    try:
        return json.loads(read_text(uri))
    except ValueError as error:
        raise UsageError(f"{uri} is not valid JSON: {error}") from error
    except RecursionError as error:
        raise UsageError(f"{uri} nests its values too deeply.") from error


def parse_yaml(text: str, name: str, as_text: bool = False) -> Any:
    """With `as_text`, a name such as 01 or no stays as it is written, and so does each number."""
    if len(text) > MAX_YAML_CHARACTERS:
        raise UsageError(f"{name} has {len(text):,} characters. A YAML file can have up to {MAX_YAML_CHARACTERS:,}.")
    try:
        return (_TextLoader if as_text else _StrictLoader)(text, name).get_single_data()
    except (yaml.YAMLError, ValueError) as error:
        raise UsageError(f"{name} is not valid YAML: {' '.join(str(error).split())}") from error


class _StrictLoader(yaml.SafeLoader):
    """Refuses a key that comes twice, and a file that is too deep, or too large once its aliases are spelt out."""

    def __init__(self, text: str, name: str) -> None:
        super().__init__(text)
        self.name, self._depth, self._values = name, 0, 0
        self._extents: dict[yaml.Node | None, tuple[int, int]] = {}  # how many values a node has, and how deep

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node | None:
        before, is_alias = self._values, self.check_event(yaml.AliasEvent)
        self._depth += 1
        self._require_room(0)
        node = super().compose_node(parent, index)
        self._depth -= 1
        if is_alias:  # one with no extent yet stands inside what it names
            values, depth = self._extents.get(node, (MAX_YAML_VALUES, 0))
        else:
            values, depth = 1, 1 + max((self._extents[each][1] for each in _children(node)), default=0)
            self._extents[node] = self._values + 1 - before, depth
            self._require_distinct_keys(node)
        self._values += values
        self._require_room(depth)
        return node

    def _require_room(self, depth: int) -> None:
        if self._depth + depth > MAX_YAML_DEPTH:
            raise UsageError(f"{self.name} nests its values more than {MAX_YAML_DEPTH} deep.")
        if self._values >= MAX_YAML_VALUES:
            raise UsageError(f"{self.name} has over {MAX_YAML_VALUES:,} values, once its aliases are spelt out.")

    def _require_distinct_keys(self, node: yaml.Node | None) -> None:
        lines: dict[str, int] = {}
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if isinstance(key, yaml.ScalarNode):
                line = key.start_mark.line + 1
                if key.value in lines:
                    raise UsageError(f"{self.name} has {key.value!r} twice, on lines {lines[key.value]} and {line}.")
                lines[key.value] = line


class _TextLoader(_StrictLoader):
    yaml_implicit_resolvers = {"<": yaml.SafeLoader.yaml_implicit_resolvers["<"]}  # noqa: RUF012  (only merges)


def _children(node: yaml.Node | None) -> list[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return [each for pair in node.value for each in pair]
    return node.value if isinstance(node, yaml.SequenceNode) else []
