"""What a run makes of a file whose content has changed. The index is the stored one, and no model runs."""

import shutil

import cv2
import pytest

from tcam.datasets.drawn import FPS, Sprite, car, film
from tcam.index.reader import Index
from tcam.video.types import Frame
from tcam.video.writing import write_mp4

from formats.archive_of_release_2 import FILE_S, PARKED_CAR, PASSING_CAR
from support.commands import tcam_json
from support.stored import RELEASE_2, rewrite

NAME = "gate/2026-03-31_08-00-00.mp4"
RECORDING = [PARKED_CAR, PASSING_CAR]


@pytest.fixture
def video(tmp_path):
    (tmp_path / "card/gate").mkdir(parents=True)
    return tmp_path / "card" / NAME


@pytest.fixture
def index(tmp_path):
    index = Index(str(shutil.copytree(RELEASE_2 / "index", tmp_path / "index")))
    rewrite(index, "videos", lambda row: [row | {"uri": f"{tmp_path}/card/{row['path']}"}])
    return index


def verdict(index, video, *options):
    plan = tcam_json("index", video.parents[1], index.root, "--dry-run", *options)
    return {(1, 0): "new", (0, 1): "replaced", (0, 0): "kept"}[plan["new"], plan["changed"]]


def smaller(frames):
    return (Frame(frame.time_s, cv2.resize(frame.image, (256, 144), interpolation=cv2.INTER_AREA)) for frame in frames)


def test_the_same_recording_written_anew_is_replaced(index, video):
    write_mp4(video, film(RECORDING, FILE_S), FPS, crf=34)
    assert verdict(index, video) == "replaced"
    write_mp4(video, list(smaller(film(RECORDING, FILE_S)))[::3], FPS / 3)
    assert verdict(index, video) == "replaced"


def test_a_recording_that_has_grown_is_replaced(index, video):
    write_mp4(video, film(RECORDING, 2 * FILE_S), FPS)
    assert verdict(index, video) == "replaced"


@pytest.mark.parametrize(
    ("sprites", "seed"),
    [
        (RECORDING, 1),
        ([PARKED_CAR], 0),
        ([PARKED_CAR, Sprite(car(), lambda t: (130 + 90 * t, 225))], 0),
        ([*RECORDING, Sprite(car()[::4, ::4], lambda t: (600 - 100 * t, 150))], 0),
    ],
    ids=["another place", "the same place, empty", "the same car half a second later", "one more small car"],
)
def test_another_recording_gets_rows_of_its_own_unless_the_run_prunes(index, video, sprites, seed):
    write_mp4(video, film(sprites, FILE_S, seed=seed), FPS)
    assert verdict(index, video) == "new"
    assert verdict(index, video, "--prune") == "replaced"


@pytest.mark.parametrize("share", [0, 0.01, 0.7])
def test_a_truncated_file_costs_no_rows(index, video, share):
    write_mp4(video, film(RECORDING, FILE_S), FPS)
    video.write_bytes(video.read_bytes()[: int(share * video.stat().st_size)])
    before = index.find_video(NAME)
    summary = tcam_json("index", video.parents[1], index.root)
    [postponed] = summary["postponed"]
    assert postponed["error"].endswith("its old rows are kept")
    assert index.find_video(NAME) == before


def test_a_shorter_cut_of_the_recording_neither_replaces_it_nor_counts_twice(index, video):
    write_mp4(video, film(RECORDING, FILE_S / 2), FPS)
    assert verdict(index, video) == "kept"
