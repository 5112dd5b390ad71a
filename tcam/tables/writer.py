"""Changes an index so that a reader never meets a partial file or a row twice, and a crash loses nothing.

New files are first written whole under `staging/`. The moves that put them in place go into a journal, and whoever
next holds the lock finishes a journal that was left.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from tcam.errors import TcamError, UsageError
from tcam.storage import exists, in_parallel, move, read_json, remove, replace_bytes
from tcam.tables.index import INDEX_FORMAT, MANIFEST, SCHEMA_FILE, Index
from tcam.tables.lock import Lock, locked
from tcam.tables.parquet import write_table
from tcam.tables.schemas import SCHEMAS

STAGING = "staging"
DRAFTS, SCRATCH, JOURNAL = f"{STAGING}/videos", f"{STAGING}/scratch", f"{STAGING}/journal.json"

Step = tuple[str | None, str]  # a staged file and the one that it replaces; with no staged file, a removal
Waves = list[list[Step]]  # the steps of a wave may be taken in any order


@dataclass(frozen=True)
class IndexWriter:
    index: Index
    lock: Lock

    @property
    def scratch(self) -> str:
        """For files that are of no use to a later run, unless a journal names them."""
        return self._uri(f"{SCRATCH}/{self.lock.holder.run_id}")

    def record(self, **entries: Any) -> None:
        manifest = self.index.manifest()
        if (updated := manifest | {"format": INDEX_FORMAT} | entries) != manifest:
            self.lock.confirm()
            replace_bytes(self._uri(MANIFEST), json.dumps(updated, indent=2).encode())

    def commit(self, waves: Waves) -> None:
        def inside(uri: str | None) -> str | None:
            return uri and uri.removeprefix(f"{self.index.root}/")  # the index may be moved before it is repaired

        self.lock.confirm()
        replace_bytes(
            self._uri(JOURNAL),
            json.dumps([[list(map(inside, step)) for step in wave] for wave in waves if wave]).encode(),
        )
        self._finish_journal(again=False)

    def clear(self, settings: dict[str, Any]) -> None:
        """Drops every video, and takes on new settings in the same journal."""
        manifest = self.index.manifest() | {"settings": settings}
        replace_bytes(staged := f"{self.scratch}/{MANIFEST}", json.dumps(manifest, indent=2).encode())
        removals: Waves = [[(None, uri) for uri in self.index.files(table)] for table in SCHEMAS]
        self.commit([*removals, [(None, self._uri(DRAFTS))], [(staged, self._uri(MANIFEST))]])

    def repair(self) -> None:
        """Finishes and tidies what a dead run has left."""
        if exists(self._uri(JOURNAL)):
            self._finish_journal(again=True)
        remove(self._uri(SCRATCH))

    def create_tables(self) -> None:
        for table, schema in SCHEMAS.items():
            # Readers get the columns from this file while the table has no other.
            if not exists(empty := self._uri(f"{table}/{SCHEMA_FILE}")):
                write_table(staged := f"{self.scratch}/{table}", schema)
                move(staged, empty)

    def _finish_journal(self, again: bool) -> None:
        def take(step: Step) -> None:
            staged, target = step
            if staged is None:
                remove(self._uri(target))
            elif not again or exists(self._uri(staged)):
                move(self._uri(staged), self._uri(target))

        for wave in read_json(self._uri(JOURNAL)):
            self.lock.confirm()
            in_parallel(take, wave)
        remove(self._uri(JOURNAL))

    def _uri(self, name: str) -> str:
        return f"{self.index.root}/{name}"


@contextmanager
def writing(index: Index) -> Iterator[IndexWriter]:
    """Takes the lock, and gives an index whose tables agree. Staged videos outlast the run, however it ends."""
    ours = (*SCHEMAS, STAGING, "runs")
    if (taken := [name for name in ours if exists(f"{index.root}/{name}")]) and not index.manifest():
        raise UsageError(f"{index.root} is no index, and already has a `{taken[0]}` folder. Name a new folder.")
    with locked(index) as lock:
        writer = IndexWriter(index, lock)
        writer.repair()
        try:
            yield writer
        finally:
            with suppress(TcamError, OSError):  # the next run tidies up
                if not exists(f"{index.root}/{JOURNAL}"):
                    remove(writer.scratch)
