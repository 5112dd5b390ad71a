import json
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcam.archive.listing import ArchiveVideo
from tcam.encoders.types import Keyframe
from tcam.errors import TcamError
from tcam.extraction import ExtractedClip
from tcam.storage import files_under, require_writable
from tcam.tables import parquet
from tcam.tables.clips import clip_from_tables, clip_to_tables
from tcam.tables.index import Index
from tcam.tables.schemas import SCHEMAS
from tcam.tables.staging import SegmentCount, StagedVideo, publish_extraction, stage_clip
from tcam.tables.writer import SHARD_BYTES, SHARD_VIDEOS, writing
from tcam.tracking.types import MotionField, Tracks
from tcam.video.preview import Preview
from tcam.video.types import VideoInfo

from support import ROOT, sql


def random_clip(count, frames, clip_id=0, after_cut=False):
    rng = np.random.default_rng([count, frames])
    visible = rng.random((count, frames)) < 0.6
    tracks = Tracks(rng.random((count, frames, 2), np.float32) * visible[..., None], visible)
    camera = rng.random((frames - 1, 3, 3), np.float32) + np.eye(3, dtype=np.float32)
    return ExtractedClip(
        clip_id=clip_id,
        shot=int(after_cut),
        frames=2 * np.arange(frames) + 10 * clip_id,
        end_s=9.0,
        track_ids=np.arange(count),
        field=MotionField(tracks=tracks, times_s=np.arange(frames) / 12, camera=camera, width=64, height=48),
        keyframes=[Keyframe.quantised(frames // 2, np.ones(3, np.float32), rng.normal(size=(2, 4, 3)))],
        preview=Preview(rng.bytes(50)),
    )


@given(st.integers(0, 30), st.integers(1, 12))
def test_a_clip_comes_back_from_its_tables(count, frames):
    clip = random_clip(count, frames)
    tables = clip_to_tables("v", clip)
    back = clip_from_tables(tables["clips"].to_pylist()[0], tables, (64, 48))
    np.testing.assert_equal(vars(back.field.tracks), vars(clip.field.tracks))
    assert back.preview == clip.preview
    np.testing.assert_equal(back.field.camera, clip.field.camera)
    np.testing.assert_equal(vars(back.keyframes[0]), vars(clip.keyframes[0]))


@pytest.fixture(params=["local", "s3"])
def index(request, tmp_path):
    root = tmp_path if request.param == "local" else f"{request.getfixturevalue('bucket')}/{tmp_path.name}"
    return Index(f"{root}/my index [1]")


def publish(index, video_id, segments, error=None):
    entry = ArchiveVideo(video_id=video_id, uri=video_id, path=video_id, size=1, fingerprint="f")
    info = VideoInfo(uri="", decoder="", width=64, height=48, frame_interval_s=1, seekable_s=0, duration_s=0)
    counts = {number: SegmentCount(len(clips), 10 * len(clips)) for number, clips in enumerate(segments)}
    with writing(index, {}) as writer:
        for number, clips in enumerate(segments):
            for clip in clips:
                stage_clip(writer, video_id, number, clip)
        publish_extraction(writer, 0, [StagedVideo(entry, info, counts, error)])


@pytest.mark.parametrize("row_group_bytes", [1, 2**20])
def test_segments_are_numbered_into_one_video(index, monkeypatch, row_group_bytes):
    monkeypatch.setattr(parquet, "ROW_GROUP_BYTES", row_group_bytes)
    publish(index, "a", [[random_clip(2, 3), random_clip(0, 1, 1, after_cut=True)], [], [random_clip(3, 2)]])
    [video] = index.videos()
    clips = [(clip.clip_id, clip.shot, clip.frames.tolist(), clip.track_ids.tolist()) for clip in index.clips_of(video)]
    assert clips == [(0, 0, [0, 2, 4], [0, 1]), (1, 1, [10], []), (2, 1, [20, 22], [2, 3, 4])]
    assert video["n_frames"] == 30


def test_publishing_again_replaces_one_videos_rows_and_keeps_the_others(index):
    for video_id, error in (("a", None), ("b", None), ("c", None), ("a", None), ("c", "broken")):
        publish(index, video_id, [[random_clip(2, 3)]], error)
    assert sorted((video["video_id"], video["status"]) for video in index.videos()) == [
        ("a", "ok"),
        ("b", "ok"),
        ("c", "failed"),
    ]
    for table in ("clips", "features"):
        assert sorted(pa.concat_tables(index.parts(table))["video_id"].to_pylist()) == ["a", "b"]
    assert files_under(f"{index.root}/staging") == []


def test_a_write_that_dies_leaves_the_old_rows(index):
    def dying():
        yield SCHEMAS["clips"].empty_table()
        raise OSError("disk full")

    publish(index, "a", [[random_clip(2, 3)]])
    with pytest.raises(OSError, match="disk full"), writing(index, {}) as writer:
        writer.replace_rows("clips", 0, ["a"], dying())
    assert len(index.rows_of("clips", index.videos()[0])) == 1


def test_the_trial_write_leaves_nothing(index):
    require_writable(index.root)
    assert files_under(index.root) == []


def test_shards_are_bounded_and_stable(index):
    with writing(index, {}) as writer:
        first = writer.assign_shards({str(number): 1 for number in range(SHARD_VIDEOS + 1)})
        later = writer.assign_shards({"small": 1, "large": SHARD_BYTES, "0": 5})
    assert list(first.values()) == [0] * SHARD_VIDEOS + [1]
    assert later == {"small": 1, "large": 2, "0": 0}


def test_empty_tables_have_their_columns_in_pandas_and_duckdb(tmp_path):
    with writing(Index(str(tmp_path)), {}):
        pass
    for table, schema in SCHEMAS.items():
        assert (
            list(pd.read_parquet(tmp_path / table))
            == list(sql(f"FROM '{tmp_path}/{table}/**/*.parquet'"))
            == schema.names
        )


def test_tables_never_go_into_a_folder_of_the_users(tmp_path):
    (tmp_path / "videos").mkdir()
    with pytest.raises(TcamError, match="already has a `videos` folder"), writing(Index(str(tmp_path)), {}):
        pass
    assert [path.name for path in tmp_path.rglob("*")] == ["videos"]


def test_a_newer_index_is_refused(tmp_path):
    (tmp_path / "index.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(TcamError, match="newer TCAM"):
        Index(str(tmp_path)).manifest()


@pytest.mark.parametrize("table", SCHEMAS)
def test_the_manual_lists_every_column(table):
    section = (ROOT / "docs/tables.md").read_text().split(f"## `{table}`")[1].split("\n## ")[0]
    cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    assert {"video_id", *re.findall(r"`(\w+)`", " ".join(cells))} == set(SCHEMAS[table].names)
