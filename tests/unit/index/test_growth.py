"""The stored index of release 1, under a made-up later release that has more columns, tables and settings."""

import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from tcam.api import open_index
from tcam.archive.changes import find_changes
from tcam.config import settings
from tcam.config.settings import Settings
from tcam.errors import TcamError
from tcam.index.publishing import Publisher
from tcam.index.reader import Index
from tcam.index.schemas import SCHEMAS
from tcam.index.staging import StagedVideo, extraction_id
from tcam.index.writer import writing
from tcam.io.storage import move
from tcam.stages.annotation_config import AnnotationConfig

from support.staged import annotated, extracted, listed, random_clip, rows
from support.stored import STORED, sql

GROWN = ("videos", "entities", "regions", "tracks")  # shared files, and a file for each video


@pytest.fixture
def index(tmp_path):
    return Index(str(shutil.copytree(STORED / "index", tmp_path / "index")))


@pytest.fixture
def later_release(monkeypatch):
    for table in GROWN:
        monkeypatch.setitem(SCHEMAS, table, SCHEMAS[table].append(pa.field("tags", pa.list_(pa.string()))))
    monkeypatch.setitem(SCHEMAS, "sounds", pa.schema({"video_id": pa.string(), "loudness": pa.float32()}))


def update(index):
    with writing(index) as writer:
        writer.update_tables()


def plain_readings(index, table):
    return pd.read_parquet(f"{index.root}/{table}"), sql(f"FROM '{index.root}/{table}/**/*.parquet'")


def test_tcam_reads_what_an_old_index_lacks_as_empty(index, later_release):
    opened, video = open_index(index.root), index.find_video("cars.mp4")
    assert (opened.table("entities").tags.isna().tolist(), video["tags"]) == ([True] * 3, None)
    assert (list(opened.table("sounds")), len(opened.table("sounds"))) == (["video_id", "loudness"], 0)
    assert opened.connect().sql("SELECT count(*) FROM entities LEFT JOIN sounds USING (video_id)").fetchall() == [(3,)]
    assert len(index.regions_of(video, 0, 1)["tags"]) > 0 == len(index.rows_of("sounds", video))
    assert len(next(index.clips_of(video)).track_ids) > 0


def test_a_run_adds_the_columns_and_tables_for_pandas_and_duckdb_and_keeps_every_row(index, later_release):
    update(index)
    for table in GROWN:
        assert rows(index, table) == [row | {"tags": None} for row in rows(Index(str(STORED / "index")), table)]
    for table, schema in SCHEMAS.items():
        assert [list(each) for each in plain_readings(index, table)] == [schema.names] * 2


def test_a_new_video_fills_a_new_column_beside_the_old_rows(index, later_release):
    [row] = find_changes("/archive", [listed("new", 1)], []).new
    with writing(index) as writer:
        writer.update_tables()
        staged = extracted(StagedVideo(index, row | {"tags": ["night"]}, "", new_clips=True), [[random_clip(1, 2)]])
        Publisher(writer, index.videos()).publish([annotated(staged, "later")])
    for videos in plain_readings(index, "videos"):
        assert (len(videos), videos.dropna(subset="tags").path.tolist()) == (5, ["new"])


def test_readers_get_every_row_after_each_step_of_the_update_and_a_next_run_finishes_it(
    index, later_release, monkeypatch
):
    counts, steps = {table: len(rows(index, table)) for table in SCHEMAS}, []

    def move_and_die(source, target):
        move(source, target)
        steps.append(table := Path(target).parent.name)
        assert [len(each) for each in plain_readings(index, table)] == [counts[table]] * 2
        raise SystemExit

    monkeypatch.setattr("tcam.index.writer.move", move_and_die)
    while not Counter(steps) >= Counter(videos=2, entities=2, regions=2, tracks=4, sounds=1):
        with pytest.raises(SystemExit):
            update(index)
    monkeypatch.setattr("tcam.index.writer.move", move)
    update(index)
    assert all("tags" in each for table in GROWN for each in plain_readings(index, table))


def test_this_release_reads_a_grown_index_and_refuses_to_write_to_it(index, later_release, monkeypatch):
    update(index)
    monkeypatch.undo()
    assert len(index.videos()) == len(open_index(index.root).table("videos")) == 4
    with pytest.raises(TcamError, match="need a newer TCAM"):
        update(index)


def test_a_new_setting_changes_an_id_only_once_it_leaves_its_default(index, monkeypatch):
    class Later(Settings):
        blur: int = 0
        gamma: float = 1.0

    def ids(chosen):
        return extraction_id(chosen), replace(AnnotationConfig.of(index), settings=chosen).annotation_id

    extraction, annotation = before = ids(Settings())
    monkeypatch.setattr(settings, "LATER_EXTRACTION", {*settings.LATER_EXTRACTION, "gamma"})
    monkeypatch.setattr(settings, "LATER_ANNOTATION", {*settings.LATER_ANNOTATION, "blur"})
    assert ids(Later()) == before
    assert [ids(Later(gamma=2))[0] != extraction, ids(Later(gamma=2))[1] == annotation] == [True, True]
    assert [ids(Later(blur=3))[0] == extraction, ids(Later(blur=3))[1] != annotation] == [True, True]
