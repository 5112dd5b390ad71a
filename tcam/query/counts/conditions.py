"""Reads a count's condition twice: for the footage that it covers, and for the events that it keeps.

In `camera = 'gate' AND label = 'car'`, the first part chooses footage. The second only chooses objects, so an hour
without a car is still an hour that was filmed.
"""

import json
from dataclasses import dataclass
from typing import Any

import duckdb

from tcam.query.sql import CAMERA, FINDINGS, VIDEO_COLUMNS

MOMENT = "counted_at"  # in place of `start_at` and `end_at`: the time of an event, or of a second of footage
SPAN_COLUMNS = ("start_at", "end_at")
FILMED = f"SELECT video_id, uri, annotation_id, {VIDEO_COLUMNS}, {CAMERA} FROM videos"  # as `findings` has them

Node = dict[str, Any]  # a node of an expression's tree, as DuckDB's parser gives it


@dataclass(frozen=True)
class Condition:
    """A user's condition as three expressions in SQL, one for each thing that it is tested on."""

    on_videos: str  # false only for a video in which no finding could meet the condition
    on_moments: str | None  # the same for a moment of a video. None if the condition says nothing of time
    on_events: str  # for a finding, with the moment of its entity's event

    @classmethod
    def of(cls, database: duckdb.DuckDBPyConnection, where: str) -> "Condition":
        database.view(FINDINGS).filter(where)  # a mistake shows in the user's own words
        parser = _Parser(database)
        tree = parser.parse(where)
        timed_tree = parser.with_moments(tree)
        on_moments = None
        if timed_tree != tree:
            on_moments = parser.relaxed(timed_tree, f"*, now() AS {MOMENT}")
        return cls(on_videos=parser.relaxed(tree, "*"), on_moments=on_moments, on_events=parser.as_sql(timed_tree))


class _Parser:
    """Turns SQL expressions into trees and back with DuckDB's own parser, and rewrites the trees."""

    def __init__(self, database: duckdb.DuckDBPyConnection) -> None:
        self._database = database

    def parse(self, expression: str) -> Node:
        statement = self._statement(expression)
        return statement["statements"][0]["node"]["select_list"][0]

    def as_sql(self, node: Node) -> str:
        statement = self._statement("true")
        statement["statements"][0]["node"]["select_list"] = [node]
        [(text,)] = self._database.execute("SELECT json_deserialize_sql(?)", [json.dumps(statement)]).fetchall()
        return text.removeprefix("SELECT ")

    def with_moments(self, node: Node) -> Node:
        """Returns the tree with the moment in place of `start_at` or `end_at`.

        A test that uses only one of the two is about the moment. A test that uses both is about the finding, and stays.
        """
        if _is_logical(node):
            children = [self.with_moments(child) for child in node["children"]]
            return node | {"children": children}
        if self._needs_only(node, "*"):
            return node
        for column in SPAN_COLUMNS:
            if self._needs_only(node, f"*, now() AS {column}"):
                return _renamed(node, column)
        return node

    def relaxed(self, node: Node, columns: str, is_negated: bool = False) -> str:
        """Returns the expression in SQL, made as lenient as possible about each test that needs other columns.

        Such a test becomes true, or false if it stands under a NOT.
        """
        if node["type"] == "OPERATOR_NOT":
            operand = self.relaxed(node["children"][0], columns, not is_negated)
            return f"NOT ({operand})"
        if _is_logical(node):
            operator = " AND " if node["type"] == "CONJUNCTION_AND" else " OR "
            operands = [self.relaxed(child, columns, is_negated) for child in node["children"]]
            return operator.join(f"({operand})" for operand in operands)
        if self._needs_only(node, columns):
            return self.as_sql(node)
        return "false" if is_negated else "true"

    def _needs_only(self, node: Node, columns: str) -> bool:
        """Tells whether the expression can be evaluated on these columns of a video."""
        try:
            videos = self._database.sql(f"SELECT {columns} FROM ({FILMED})").set_alias(FINDINGS)
            videos.filter(self.as_sql(node))
        except duckdb.BinderException:
            return False
        return True

    def _statement(self, expression: str) -> Node:
        """Returns the tree of a statement that selects the expression. DuckDB parses only whole statements."""
        [(text,)] = self._database.execute("SELECT json_serialize_sql(?)", [f"SELECT {expression}"]).fetchall()
        return json.loads(text)


def _is_logical(node: Node) -> bool:
    return node["type"] in ("CONJUNCTION_AND", "CONJUNCTION_OR", "OPERATOR_NOT")


def _renamed(part: Any, column: str) -> Any:
    """Returns a part of a tree with the moment in place of a column. A subquery keeps its own columns."""
    if isinstance(part, list):
        return [_renamed(item, column) for item in part]
    if not isinstance(part, dict):
        return part
    if part.get("class") == "COLUMN_REF" and part["column_names"][-1].lower() == column:
        return part | {"column_names": [MOMENT]}
    renamed = {}
    for key, value in part.items():
        renamed[key] = value if key == "subquery" else _renamed(value, column)
    return renamed
