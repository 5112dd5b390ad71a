import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcam.archive.changes import find_changes
from tcam.errors import TcamError
from tcam.index import parquet
from tcam.index.clips import clip_from_tables, clip_to_tables
from tcam.index.publishing import Publisher
from tcam.index.reader import Index
from tcam.index.schemas import CORRECTIONS_SCHEMA, SCHEMAS
from tcam.index.staging import StagedVideo
from tcam.index.writer import writing
from tcam.io.storage import files_under, require_writable

from support.processes import ROOT
from support.staged import bring, extracted, listed, random_clip
from support.stored import sql


@given(st.integers(0, 30), st.integers(1, 12))
def test_a_clip_comes_back_from_its_tables(count, frames):
    clip = random_clip(count, frames)
    tables = clip_to_tables("v", clip)
    back = clip_from_tables(tables["clips"].to_pylist()[0], tables, (64, 48))
    np.testing.assert_equal(vars(back.field.tracks), vars(clip.field.tracks))
    assert back.preview == clip.preview
    np.testing.assert_equal(back.field.camera, clip.field.camera)
    np.testing.assert_equal(vars(back.keyframes[0]), vars(clip.keyframes[0]))


@pytest.mark.parametrize("row_group_bytes", [1, 2**20])
def test_segments_are_numbered_into_one_video(index, monkeypatch, row_group_bytes):
    monkeypatch.setattr(parquet, "ROW_GROUP_BYTES", row_group_bytes)
    segments = [[random_clip(2, 3), random_clip(0, 1, 1, after_cut=True)], [], [random_clip(3, 2)]]
    [row] = find_changes("", [listed("a", 3)], []).new
    with writing(index) as writer:
        Publisher(writer, []).publish([extracted(StagedVideo(index, row, "", new_clips=True), segments)])
    [video] = index.videos()
    clips = [(clip.clip_id, clip.shot, clip.frames.tolist(), clip.track_ids.tolist()) for clip in index.clips_of(video)]
    assert clips == [(0, 0, [0, 2, 4], [0, 1]), (1, 1, [10], []), (2, 1, [20, 22], [2, 3, 4])]
    assert video["n_frames"] == 30


def test_the_trial_write_leaves_nothing(index):
    require_writable(index.root)
    assert files_under(index.root) == []


def test_empty_tables_have_their_columns_in_pandas_and_duckdb(tmp_path):
    bring(Index(str(tmp_path)), {})
    for table, schema in SCHEMAS.items():
        assert (
            list(pd.read_parquet(tmp_path / table))
            == list(sql(f"FROM '{tmp_path}/{table}/**/*.parquet'"))
            == schema.names
        )


def test_tables_never_go_into_a_folder_of_the_users(tmp_path):
    (tmp_path / "videos").mkdir()
    with pytest.raises(TcamError, match="already has a `videos` folder"), writing(Index(str(tmp_path))):
        pass
    assert [path.name for path in tmp_path.rglob("*")] == ["videos"]


def test_a_newer_index_is_refused(tmp_path):
    (tmp_path / "index.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(TcamError, match="newer TCAM"):
        Index(str(tmp_path)).manifest()


@pytest.mark.parametrize("table", [*SCHEMAS, "corrections"])
def test_the_manual_lists_every_column(table):
    section = (ROOT / "docs/tables.md").read_text().split(f"## `{table}`")[1].split("\n#")[0]
    cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    assert {"video_id", *re.findall(r"`(\w+)`", " ".join(cells))} == set(SCHEMAS.get(table, CORRECTIONS_SCHEMA).names)
