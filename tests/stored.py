"""Copies of the stored index, with its videos drawn anew and with any names and captions."""

import shutil

import pyarrow as pa

from tcam.tables.index import Index
from tcam.tables.parquet import read_table, write_table
from tcam.tables.schemas import SCHEMAS

from formats.archive import write_archive
from support import ROOT

STORED = ROOT / "tests/formats/1"


def rewrite(index, table, change):
    """`change` takes a row, and gives those that replace it."""
    for uri in index.files(table):
        rows = [new for row in read_table(uri).to_pylist() for new in change(row)]
        write_table(uri, SCHEMAS[table], [pa.Table.from_pylist(rows, SCHEMAS[table])])


def copy_of_index(folder, with_sources=True):
    index = Index(str(shutil.copytree(STORED / "index", folder / "day=1/my index [1]")))
    if with_sources:
        write_archive(archive := folder / "archive")

        def moved(row):
            source = archive / row["uri"].removeprefix("/archive/")
            return [row | {"uri": str(source), "size_bytes": source.stat().st_size}]

        for table in ("videos", "expressions"):
            rewrite(index, table, moved)
    return index
