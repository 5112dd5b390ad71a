"""A program written against what the docs of release 2 added, on an index of that release. Never edit it to pass."""

import json
import shutil

import pandas as pd
import pytest

import tcam
from tcam.datasets.drawn import FPS, film
from tcam.video.writing import write_mp4

from formats.archive_of_release_2 import PASSING_CAR, write_archive
from support.commands import tcam as command
from support.stored import RELEASE_2, rewrite

pytestmark = pytest.mark.needs("SigLIP")

MIDDLE = {"middle": [0.5, 0, 0.5, 1]}
AREAS = "gate:\n  lines:\n    kerb: [0.5, 0, 0.5, 1]\n  zones:\n    bay: [[0.3, 0.5], [0.7, 0.5], [0.7, 1], [0.3, 1]]\n"
TOTAL = {"camera", "area", "interval", "label", "direction", "count", "footage_s"}
TOTAL |= {"mean_stay_s", "max_stay_s", "mean_occupancy", "max_occupancy"}
EVENT = {"camera", "area", "label", "direction", "at", "duration_s", "uri", "time_s"}
EVENT |= {"video_id", "entity_id", "object_id"}
HIT = {"uri", "path", "source", "text", "score", "camera_motion", "start_s", "end_s", "start_at", "end_at"}


def answer(*arguments):
    return json.loads(command(*arguments, "--json").stdout)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    write_archive(folder := tmp_path_factory.mktemp("archive"))
    return folder


@pytest.fixture
def index(tmp_path, archive):
    """The stored index, pointed at its videos. Those are drawn anew, so their bytes may differ from the first ones."""
    root = shutil.copytree(RELEASE_2 / "index", tmp_path / "index")

    def moved(row):
        source = archive / row["path"]
        return [row | {"uri": str(source), "size_bytes": source.stat().st_size, "content_id": None}]

    rewrite(tcam.open_index(root)._stored, "videos", moved)
    return root


def test_counting(index, tmp_path):
    areas = tmp_path / "areas.yaml"
    areas.write_text(AREAS)
    files = ["--out", tmp_path / "counts.csv", "--chart", tmp_path / "counts.png"]
    bay, kerb = answer("count", index, "--areas", areas, "--every", "15m", "--where", "label = 'car'", *files)
    assert kerb.keys() >= TOTAL
    assert (kerb["camera"], kerb["direction"], kerb["count"], kerb["footage_s"]) == ("gate", "right", 1, 4)
    assert kerb["interval"].startswith("2026-03-31T08:00:00")
    assert (bay["count"], bay["max_occupancy"]) == (1, 1)
    assert pd.read_csv(tmp_path / "counts.csv")["count"].tolist() == [1, 1]
    assert (tmp_path / "counts.png").exists()

    flags = ["--line", "kerb=0.5,0,0.5,1", "--zone", "sky=0,0,1,0,1,0.1"]
    [event] = answer("count", index, *flags, "--events", "--out", tmp_path / "counts.csv", "--overwrite")
    assert event.keys() >= EVENT
    assert event["time_s"] == pytest.approx(1.78, abs=0.01)

    opened = tcam.open_index(index, device="cpu")
    assert opened.count(lines=MIDDLE, every="1h", where="source = 'gate'")["count"].tolist() == [1]
    assert len(opened.count(areas=areas, zones={"sky": [[0, 0], [1, 0], [1, 0.1]]}, events=True)) == 2


def test_searching(index):
    [parked] = answer("search", index, "a parked car", "--limit", "1", "--device", "cpu")
    assert parked.keys() >= HIT
    assert (parked["entity_id"], parked["text"].endswith(" standing still")) == (None, True)

    where = "camera = 'gate' AND start_at >= '2026-03-31 08:00:02+02' AND moving"
    [car] = answer("search", index, "a car driving right", "--where", where)
    [twin] = answer("search", index, "--like", car["entity_id"], "--limit", "1")
    assert twin["path"] == "gate/2026-03-31_08-00-00.mp4"
    assert tcam.open_index(index).search_like(car["entity_id"], limit=1, where="moving").path[0] == twin["path"]


def test_exporting(index, tmp_path):
    hits = ["--search", "a car driving right", "--limit", "1"]
    clips = answer("export", index, tmp_path / "evidence", "--format", "clips", *hits, "--pad", "1", "--box", "--time")
    assert set(pd.read_csv(clips["list"])) >= {"clip", "uri", "sha256", "clip_start_s", "clip_end_s", "start_at"}

    answer("export", index, tmp_path / "data", "--format", "coco", "--pictures", "--every", "1s")
    images = json.loads((tmp_path / "data/coco.json").read_text())["images"]
    assert len(images) == 6
    assert all((tmp_path / "data/images" / image["file_name"]).exists() for image in images)

    tracks = answer("export", index, tmp_path / "tracks", "--format", "mot", "--overwrite")["files"]
    assert [pd.read_csv(file, header=None).shape[1] for file in tracks] == [10, 10, 10]

    (tmp_path / "areas.yaml").write_text(AREAS)
    assert answer("report", index, tmp_path / "site", *hits, "--areas", tmp_path / "areas.yaml")["findings"] == 1


def test_keeping_the_index_up(index):
    assert answer("check", index, "--repair")["damage"] == []
    (index / "boxes/shard-000000.parquet").unlink()
    repair = answer("check", index, "--repair")
    assert (repair["annotated"], repair["damage"]) == (3, [])
    assert answer("annotate", index, "--force", "--set", "executor=local", "--set", "device=cpu")["annotated"] == 3
    assert answer("status", index)["older_method"] == 0
    assert tcam.open_index(index).count(lines=MIDDLE)["count"].sum() == 1


@pytest.mark.needs("DETR")
def test_a_new_file_joins_the_index_by_its_stored_settings(index, tmp_path):
    (tmp_path / "later/gate").mkdir(parents=True)
    write_mp4(tmp_path / "later/gate/2026-03-31_10-00-00.mp4", film([PASSING_CAR], 3), FPS)
    summary = answer("index", tmp_path / "later", index)
    assert (summary["extracted"], summary["annotated"]) == (1, 1)
    counts = tcam.open_index(index).count(lines=MIDDLE, every="1h", where="source = 'gate'")
    assert dict(zip(counts.interval.dt.hour, counts["count"], strict=True)) == {8: 1, 10: 1}


@pytest.mark.needs("DETR")
def test_describing_several_videos(archive):
    found = tcam.describe([archive / "gate/2026-03-31_08-00-02.mp4", archive / "yard/2026-03-31_09-30-00.mp4"])
    assert found.videos.status.tolist() == ["ok", "failed"]
    assert found.entities.label.tolist() == ["car"]
