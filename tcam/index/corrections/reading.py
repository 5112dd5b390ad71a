"""Applies corrections where rows are read. Readers use `corrected(index)`. Runs, checks and repairs do not.

index = corrected(index)
index.rows_of("boxes", video)
index.shard_rows("expressions", shard, ["entity_id", "text"])
index.corrections.apply("entities", rows_that_you_have_read)
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tcam.index.changes import Change, last_change, reads_whole
from tcam.index.corrections.lookup import Lookup
from tcam.index.corrections.matching import Matches
from tcam.index.corrections.objects import Objects
from tcam.index.corrections.rows import changes_of
from tcam.index.corrections.store import CROSSING, LABEL, read_records, rows_in_force
from tcam.index.parquet import read_columns
from tcam.index.reader import Index
from tcam.index.schemas import SCHEMAS, schema_of
from tcam.io.storage import exists
from tcam.types import Row

_CHANGE_FIELDS = {"stored_id": pa.string(), "from_s": pa.float64(), "to_s": pa.float64(), "is_gone": pa.bool_()}


@dataclass(frozen=True)
class _Rule:
    """How changes apply to a table."""

    changes: str  # the table whose changes it takes
    key: str  # its column with the `stored_id`
    columns: Sequence[str]  # those that take new values
    time: str | None = None  # the column that tells which piece a row is of. Without one, each piece gets the row


_RULES = {
    "entities": _Rule("entities", "entity_id", SCHEMAS["entities"].names[1:]),
    "appearances": _Rule("entities", "entity_id", ["entity_id"]),
    "boxes": _Rule("entities", "entity_id", ["entity_id"], "time_s"),
    "crops": _Rule("entities", "entity_id", ["entity_id"], "time_s"),
    "expressions": _Rule(
        "expressions",
        "expression_id",
        ["expression_id", "entity_id", "other_entity_ids", "subject", "text", "start_s", "end_s"],
    ),
    "regions": _Rule("expressions", "expression_id", ["expression_id"], "time_s"),
    "actions": _Rule("expressions", "expression_id", ["expression_id", "entity_id"], "start_s"),
    "still_objects": _Rule("still_objects", "object_id", ["object_id", "label"]),
}
CORRECTED_TABLES = tuple(_RULES)


def needed_columns(table: str) -> list[str]:
    """Returns the columns that rows of a table must have for corrections to be applied to them."""
    rule = _RULES[table]
    return ["video_id", rule.key, *([rule.time] if rule.time else [])]


class Corrections:
    """An index's corrections at one moment, matched with the tracks that it had then."""

    def __init__(self, index: Index) -> None:
        self.records = read_records(index)
        self.in_force = rows_in_force(self.records)
        self.objects: Objects | None = None
        self._changes: dict[str, pa.Table] = {}
        marking = [row for row in self.in_force if row["kind"] != CROSSING]
        if not marking:
            return
        lookup = Lookup(index)
        self.objects = Objects(lookup, Matches.of(lookup, marking))
        for table, rows in changes_of(lookup, self.objects).items():
            if rows:
                fields = [*schema_of(table, ["video_id", *_RULES[table].columns]), *_CHANGE_FIELDS.items()]
                self._changes[table] = pa.Table.from_pylist(rows, pa.schema(fields))

    @cached_property
    def relabelled_ids(self) -> list[str]:
        """The entities whose label a person has chosen."""
        objects = self.objects
        if objects is None:
            return []
        return [own for own, member in objects.members.items() if objects.verdict(objects.object_of(member), LABEL)]

    def apply(self, table: str, rows: pa.Table) -> pa.Table:
        """Returns stored rows of a table as they are with the corrections, in the same order.

        The rows may have any of the table's columns, and others too, but must have its `needed_columns`.
        """
        changes = self._changes_to(table)
        if changes is None:
            return rows
        stored_ids = changes["stored_id"].combine_chunks()
        is_concerned = pc.is_in(rows[_RULES[table].key], stored_ids)
        if not pc.any(is_concerned).as_py():
            return rows

        numbered = rows.append_column("position", pa.array(np.arange(len(rows))))
        with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as database:
            concerned = database.from_arrow(numbered.filter(is_concerned))
            changed = _changed(concerned, database.from_arrow(changes), _RULES[table]).to_arrow_table()
        changed = changed.sort_by("from_s").drop_columns("from_s")
        parts = [numbered.filter(pc.invert(is_concerned)), changed.cast(numbered.schema)]
        return pa.concat_tables(parts).sort_by("position").drop_columns("position")

    def apply_in(
        self, database: duckdb.DuckDBPyConnection, table: str, rows: duckdb.DuckDBPyRelation
    ) -> duckdb.DuckDBPyRelation:
        """Does what `apply` does, to a relation of DuckDB's. The order of the rows may change."""
        changes = self._changes_to(table)
        if changes is None:
            return rows
        return _changed(rows, database.from_arrow(changes), _RULES[table]).select("* EXCLUDE (from_s)")

    def _changes_to(self, table: str) -> pa.Table | None:
        return self._changes.get(_RULES[table].changes) if table in _RULES else None


def _changed(rows: duckdb.DuckDBPyRelation, changes: duckdb.DuckDBPyRelation, rule: _Rule) -> duckdb.DuckDBPyRelation:
    """Returns the changed rows, with a column `from_s` that puts the pieces of one stored row in order."""
    condition = f"stored.video_id = changes.video_id AND stored.{rule.key} = changes.stored_id"
    if rule.time:
        condition += f" AND stored.{rule.time} >= changes.from_s AND stored.{rule.time} < changes.to_s"
    joined = rows.set_alias("stored").join(changes.set_alias("changes"), condition, "left")
    joined = joined.filter("changes.is_gone IS NOT true")

    columns = ["changes.from_s"]
    for name in rows.columns:
        if name in rule.columns:
            columns.append(f'if(changes.stored_id IS NULL, stored."{name}", changes."{name}") AS "{name}"')
        else:
            columns.append(f'stored."{name}"')
    return joined.select(", ".join(columns))


@dataclass(frozen=True, kw_only=True)
class CorrectedIndex(Index):
    """An index whose rows come with the corrections that had been made when `corrected` was called."""

    corrections: Corrections = field(compare=False, repr=False)
    matched_after: Change = field(compare=False, repr=False)

    def rows_of(self, table: str, video: Row, **bounds: tuple[Any, Any]) -> pa.Table:
        return self.corrections.apply(table, self.stored_rows_of(table, video, **bounds))

    def rejected_boxes(self, video: Row, **bounds: tuple[Any, Any]) -> pa.Table:
        """Returns the stored boxes that `rows_of` leaves out."""
        if self.corrections.objects is None:
            return SCHEMAS["boxes"].empty_table()
        rows = self.stored_rows_of("boxes", video, **bounds)
        numbers = np.arange(len(rows))
        kept = self.corrections.apply("boxes", rows.append_column("number", pa.array(numbers)))
        return rows.filter(~np.isin(numbers, kept["number"].to_numpy()))

    def shard_rows(self, table: str, shard: int, columns: Sequence[str]) -> pa.Table:
        """Returns some columns of a shard's file of one of the `CORRECTED_TABLES`, or no rows if there is no file."""
        uri = self.shard_file(table, shard)
        if not exists(uri):
            return schema_of(table, columns).empty_table()
        if self.corrections.objects is None:
            return read_columns(uri, schema_of(table, columns))
        schema = schema_of(table, list(dict.fromkeys([*columns, *needed_columns(table)])))
        return self.corrections.apply(table, read_columns(uri, schema)).select(list(columns))


@reads_whole
def corrected(index: Index) -> CorrectedIndex:
    """Returns the index with its corrections. One that has them already keeps them, unless a run has changed it."""
    change = last_change(index)
    if isinstance(index, CorrectedIndex) and index.matched_after == change:
        return index
    return CorrectedIndex(index.root, index.device, corrections=Corrections(index), matched_after=change)
