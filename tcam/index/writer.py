"""Changes an index so that a reader never meets a partial file or a row twice, and a crash loses nothing.

New files are first written whole under `staging/`. The moves that put them in place go into a journal, and whoever
next holds the lock finishes a journal that was left.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import pyarrow as pa

from tcam.errors import TcamError, UsageError
from tcam.index.changes import Change, last_change
from tcam.index.lock import Lock, locked
from tcam.index.parquet import read_schema, row_groups, write_table
from tcam.index.reader import BACKUP, CORRECTIONS, INDEX_FORMAT, JOURNAL, MANIFEST, SCHEMA_FILE, SET_ASIDE, Index
from tcam.index.schemas import CORRECTIONS_SCHEMA, SCHEMAS
from tcam.io.storage import (
    exists,
    in_parallel,
    move,
    open_binary,
    read_bytes,
    read_record,
    remove,
    replace_bytes,
    replacing,
)

STAGING = "staging"
STAGED_VIDEOS = f"{STAGING}/videos"
SCRATCH = f"{STAGING}/scratch"

Step = tuple[str | None, str]  # a staged file and the one that it replaces; with no staged file, a removal
Waves = list[list[Step]]  # the steps of a wave may be taken in any order


def place_aside(index: Index, uri: str, run_id: str) -> str:
    """Returns where a run keeps a file of the index that it has set aside."""
    return f"{index.root}/{SET_ASIDE}/{run_id}{uri.removeprefix(index.root)}"


@dataclass
class IndexWriter:
    index: Index
    lock: Lock
    _is_changing: bool = False
    _keeps_replaced: bool = False

    @property
    def scratch(self) -> str:
        """The folder for files that are of no use to a later run, unless a journal names them."""
        return self._uri(f"{SCRATCH}/{self.lock.holder.run_id}")

    def record(self, **entries: Any) -> None:
        """Sets these entries in the manifest and in its backup."""
        manifest = self.index.manifest()
        updated = manifest | {"format": INDEX_FORMAT} | entries
        if updated != manifest:
            self.lock.confirm()
            replace_bytes(self._uri(MANIFEST), json.dumps(updated, indent=2).encode())
        self._back_up(MANIFEST)

    def _back_up(self, name: str) -> None:
        data = read_bytes(self._uri(name))
        copy = self._uri(f"{BACKUP}/{name}")
        if not exists(copy) or read_bytes(copy) != data:
            replace_bytes(copy, data)

    @contextmanager
    def one_change(self) -> Iterator[None]:
        """Readers see all commits inside it, or none. It also ends a change that a dead run has left unfinished."""
        if self._is_changing:
            yield
            return
        self._is_changing = True
        try:
            yield
        finally:
            self._is_changing = False
        if not last_change(self.index).is_finished:
            self.lock.confirm()
            Change(uuid4().hex, is_finished=True).save(self.index)

    @contextmanager
    def keeping_replaced(self) -> Iterator[None]:
        """Commits inside it first copy each file that they replace or remove, since a person may have edited it."""
        self._keeps_replaced = True
        try:
            yield
        finally:
            self._keeps_replaced = False

    def _keep(self, uri: str) -> None:
        aside = place_aside(self.index, uri, self.lock.holder.run_id)
        is_published = not uri.startswith((self._uri(f"{STAGING}/"), self._uri(f"{SET_ASIDE}/")))
        if is_published and exists(uri) and not exists(aside):  # the first version is the one to keep
            with open_binary(uri) as file, replacing(aside) as kept:
                shutil.copyfileobj(file, kept)

    def commit(self, waves: Waves) -> None:
        """Writes the steps to the journal, and then takes them wave by wave."""

        def relative(uri: str | None) -> str | None:
            return uri and uri.removeprefix(f"{self.index.root}/")  # the index may be moved before it is repaired

        self.lock.confirm()
        journal = []
        for wave in waves:
            if self._keeps_replaced:
                in_parallel(self._keep, [target for _, target in wave], self.index.root)
            if wave:
                journal.append([[relative(staged), relative(target)] for staged, target in wave])
        with self.one_change():
            Change(uuid4().hex, is_finished=False).save(self.index)
            replace_bytes(self._uri(JOURNAL), json.dumps(journal).encode())
            self._finish_journal(again=False)

    def clear(self, settings: dict[str, Any]) -> None:
        """Drops every video, and takes on new settings in the same journal."""
        manifest = self.index.manifest() | {"settings": settings}
        staged = f"{self.scratch}/{MANIFEST}"
        replace_bytes(staged, json.dumps(manifest, indent=2).encode())
        waves: Waves = []
        for folder in (f"{BACKUP}/videos", *SCHEMAS):
            waves.append([(None, uri) for uri in self.index.files(folder)])
        waves.append([(None, self._uri(STAGED_VIDEOS))])
        waves.append([(staged, self._uri(MANIFEST))])
        self.commit(waves)
        self._back_up(MANIFEST)

    def tidy(self) -> None:
        """Finishes and tidies what a dead run has left."""
        if exists(self._uri(JOURNAL)):
            Change(uuid4().hex, is_finished=False).save(self.index)
            self._finish_journal(again=True)
        remove(self._uri(SCRATCH))

    def update_tables(self) -> None:
        """Adds the tables and the columns that the index lacks. A table's schema file says which it has."""
        files = {table: self._uri(f"{table}/{SCHEMA_FILE}") for table in SCHEMAS}
        stored = {table: set(read_schema(uri).names) for table, uri in files.items() if exists(uri)}
        for table, names in stored.items():
            if names - set(SCHEMAS[table].names):
                raise TcamError(f"`{table}` in {self.index.root} has columns that need a newer TCAM.")
        for table, schema in SCHEMAS.items():
            if stored.get(table) != set(schema.names):
                self._add_columns(files[table], self.index.files(table), schema)
        # A run never touches a correction, but a query of the table should work before there is one.
        corrections_schema_file = self._uri(f"{CORRECTIONS}/{SCHEMA_FILE}")
        if not exists(corrections_schema_file):
            self._add_columns(corrections_schema_file, [], CORRECTIONS_SCHEMA)
        without_backup = set(self.index.shards("videos")) - set(self.index.shards(f"{BACKUP}/videos"))
        for shard in without_backup:
            uri = self.index.shard_file("videos", shard)
            self._back_up(uri.removeprefix(f"{self.index.root}/"))

    def _add_columns(self, schema_file: str, files: list[str], schema: pa.Schema) -> None:
        """Rewrites a table's files that have other columns than the schema, and then its schema file."""
        schemas = in_parallel(read_schema, files)
        outdated = {uri for uri, found in zip(files, schemas, strict=True) if found.names != schema.names}

        def rewritten(uri: str) -> list[Step]:
            staged = f"{self.scratch}/{uuid4().hex}"
            parts = row_groups(uri, schema) if uri in outdated else ()
            write_table(staged, schema, parts)
            return [(staged, uri)]

        # DuckDB wants the columns of the first file in all others, so the files change from the last to the first.
        for uri in reversed(files[1:]):
            if uri in outdated:
                self.commit([rewritten(uri)])
        # Either the schema file or the first file of rows may sort first, so they change in one commit.
        leading = {schema_file}
        if files and files[0] in outdated:
            leading.add(files[0])
        self.commit([rewritten(uri) for uri in sorted(leading, reverse=True)])

    def _finish_journal(self, again: bool) -> None:
        """Takes the journal's steps. With `again`, a dead run may have taken some of them already."""

        def take(step: Step) -> None:
            staged, target = step
            if staged is None:
                remove(self._uri(target))
            elif not again or exists(self._uri(staged)):
                move(self._uri(staged), self._uri(target))

        for wave in read_record(self._uri(JOURNAL)):
            self.lock.confirm()
            in_parallel(take, wave, self.index.root)
        remove(self._uri(JOURNAL))

    def _uri(self, name: str) -> str:
        return f"{self.index.root}/{name}"


@contextmanager
def writing(index: Index) -> Iterator[IndexWriter]:
    """Takes the lock, and gives an index whose tables agree. Staged videos outlast the run, however it ends."""
    ours = (*SCHEMAS, CORRECTIONS, STAGING, BACKUP, "runs")
    taken = [name for name in ours if exists(f"{index.root}/{name}")]
    if taken and not index.manifest():
        raise UsageError(f"{index.root} is no index, and already has a `{taken[0]}` folder. Name a new folder.")
    with locked(index) as lock:
        writer = IndexWriter(index, lock)
        writer.tidy()
        try:
            yield writer
        finally:
            with suppress(TcamError, OSError):  # the next run tidies up
                if not exists(f"{index.root}/{JOURNAL}"):
                    remove(writer.scratch)
