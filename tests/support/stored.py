"""Copies of the stored index, with its videos drawn anew and with any names and captions."""

import shutil
import tempfile
from functools import cache
from pathlib import Path

import duckdb
import pyarrow as pa

from tcam.index.parquet import read_table, write_table
from tcam.index.reader import Index
from tcam.index.schemas import SCHEMAS

from formats import archive_of_release_2
from formats.archive import write_archive
from support.processes import ROOT

STORED = ROOT / "tests/formats/1"
RELEASE_2 = ROOT / "tests/formats/release-2"


def rewrite(index, table, change):
    """`change` takes a row, and gives those that replace it."""
    for uri in index.files(table):
        rewrite_file(uri, table, change)


def rewrite_file(uri, table, change):
    rows = [new for row in read_table(uri, SCHEMAS[table]).to_pylist() for new in change(row)]
    write_table(uri, SCHEMAS[table], [pa.Table.from_pylist(rows, SCHEMAS[table])])


@cache
def _drawn_archive(write=write_archive):
    write(Path((folder := tempfile.TemporaryDirectory()).name))
    return folder


def copy_of_index(folder, with_sources=True):
    index = Index(str(shutil.copytree(STORED / "index", folder / "day=1/my index [1]")))
    if with_sources:
        archive = shutil.copytree(_drawn_archive().name, folder / "archive")

        def moved(row):
            source = archive / row["uri"].removeprefix("/archive/")
            return [row | {"uri": str(source), "size_bytes": source.stat().st_size}]

        for table in ("videos", "expressions"):
            rewrite(index, table, moved)
    return index


def copy_of_release_2(folder):
    """A car passes through two files of the camera `gate`, and a person waves before the camera `yard`."""
    index = Index(str(shutil.copytree(RELEASE_2 / "index", folder / "index")))
    archive = shutil.copytree(_drawn_archive(archive_of_release_2.write_archive).name, folder / "archive")

    def moved(row):
        source = archive / row["path"]
        return [row | {"uri": str(source), "size_bytes": source.stat().st_size, "content_id": None}]

    rewrite(index, "videos", moved)
    return index


BANK = """
subjects: {vehicle: {common: {automobile: []}}, animal: {common: {heron: []}}}
motions:
  - {text: heading left, direction: left, tells: [across]}
  - {text: heading right, direction: right, tells: [across]}
"""


@cache
def _database():
    return duckdb.connect(config={"autoinstall_known_extensions": False, "enable_external_file_cache": False})


def sql(query):
    return _database().sql(query).df()
