"""Files as recorders and cameras leave them, indexed with the default models."""

import shutil

import pandas as pd
import pytest

import tcam as api
from tcam.index.reader import Index

from support.commands import tcam, tcam_json
from support.stored import rewrite

pytestmark = [pytest.mark.needs("SigLIP"), pytest.mark.needs("DETR")]

NAMED = r"path_pattern=^(?P<source>overlap|dst_names)/(?P<recorded_at>[\d-]+_[\d-]+)"
NESTED = r"path_pattern=(?P<date>[\d-]+)/(?P<hour>\d+)/(?P<source>[^/]+)/(?P<minute>\d+)\.(?P<second>\d+)"
LATER_COLUMNS = ["stream", "n_streams", "time_tag", "timecode_s", "overlap_s", "camera_moves", "scene", "links_id"]


@pytest.fixture(scope="module")
def archive(real_data, tmp_path_factory):
    return shutil.copytree(real_data / "recorders", tmp_path_factory.mktemp("recorders") / "archive")


@pytest.fixture(scope="module")
def made(archive):
    tcam("index", archive, archive.parent / "index", "--strict", "--set", "timezone=Europe/Berlin", "--set", NAMED)
    return archive.parent / "index"


@pytest.fixture
def index(made, tmp_path):
    return shutil.copytree(made, tmp_path / "index")


def starts(index, folder):
    videos = api.open_index(index).table("videos", where=f"path LIKE '{folder}/%'").sort_values("path")
    return videos.recorded_at.dt.strftime("%T").tolist()


def test_overlapping_clips_count_once(made):
    counts = api.open_index(made).count(lines={"a": [0, 0.6, 1, 0.6]}, where="camera = 'overlap'")
    assert dict(zip(counts.direction, counts["count"], strict=True)) == {"down": 1, "up": 1}
    assert counts.footage_s.tolist() == pytest.approx([5, 5], abs=0.2)


def test_chapters_follow_each_other_and_share_their_objects(made):
    assert starts(made, "gopro") == ["10:00:00", "10:00:03"]
    assert api.open_index(made).table("findings", where="path LIKE 'gopro/%'").object_id.nunique() == 2


def test_tags_in_local_time_are_corrected_without_extracting_again(index, archive):
    assert starts(index, "tags") == ["23:30:00", "21:30:00"]
    assert tcam_json("index", archive, index, "--set", "tag_timezone=Europe/Berlin")["extracted"] == 0
    assert starts(index, "tags") == ["21:30:00", "21:30:00"]


def test_a_cameras_name_inside_the_time(index, archive):
    tcam("index", archive / "nested", index, "--set", NESTED, "--set", "path_timezone=UTC")
    assert starts(index, "nested") == ["17:06:56", "17:06:59"]
    assert set(api.open_index(index).table("findings", where="path LIKE 'nested/%'").camera) == {"front_door"}


def test_the_repeated_hour_is_told_by_the_tags_and_stays_so(index, archive):
    assert starts(index, "dst_names") == ["00:30:00", "01:30:00"]
    plan = tcam_json("index", archive, index, "--dry-run")
    assert (plan["amended"], plan["to_extract"]) == (0, [])


def test_a_second_stream_is_a_second_camera(made, tmp_path):
    findings = api.open_index(made).table("findings", where="path LIKE 'two_streams%'")
    labels = findings.groupby("camera").label.agg(set).to_dict()
    assert labels["two_streams.avi"] == {"car"}
    assert "person" in labels["two_streams (stream 2).avi"]

    where = "path LIKE '%(stream 2)%' AND label = 'person'"
    [clip, *_] = tcam_json("export", made, tmp_path / "clips", "--format=clips", "--where", where)["files"]
    assert "person" in set(api.describe(clip).entities.label)


def test_a_second_stream_moves_and_goes_with_its_file(index, archive, tmp_path):
    moved = shutil.copytree(archive, tmp_path / "moved")
    assert tcam_json("index", moved, index)["extracted"] == 0
    assert all(uri.startswith(f"{moved}/") for uri in pd.read_parquet(index / "expressions").uri)
    moved.chmod(0o755)
    (moved / "two_streams.avi").unlink()
    assert tcam_json("index", moved, index, "--prune")["pruned"] == 2


def test_the_rows_of_release_2_get_the_same_times_and_links_in_the_next_run(made, index, archive):
    def as_in_release_2(row):
        if row["recorded_at_from"] == "tag":
            row |= {"recorded_at": pd.to_datetime(row["time_tag"], utc=True)}
        if row["source"] == "dst_names":
            row |= {"recorded_at": pd.Timestamp("2026-10-25 00:30Z")}
        return [row | dict.fromkeys(LATER_COLUMNS)] if row["n_streams"] == 1 else [row]

    rewrite(Index(str(index)), "videos", as_in_release_2)
    rewrite(Index(str(index)), "entities", lambda row: [row | {"object_id": row["entity_id"]}])
    assert tcam_json("index", archive, index)["extracted"] == 0
    for table in ("videos", "entities"):
        pd.testing.assert_frame_equal(pd.read_parquet(index / table), pd.read_parquet(made / table))
