"""Camera cards that are mounted at one place in turn, and recorders that use a name again."""

import shutil

import numpy as np
import pytest

from tcam.index.reader import Index

from support import numbered
from support.staged import rows
from support.stored import rewrite


@pytest.fixture
def index(tmp_path):
    return Index(str(tmp_path / "index"))


@pytest.fixture
def mount(tmp_path):
    """Puts a card at the mount point. Each has one clip, under the same name."""
    for card in range(3):
        (tmp_path / f"card {card}").mkdir()
        numbered.write(tmp_path / f"card {card}/0001.mp4", [np.roll(numbered.picture(0), 40 * card, axis=1)] * 6)

    def mount(card):
        shutil.rmtree(tmp_path / "mount", ignore_errors=True)
        return shutil.copytree(tmp_path / f"card {card}", tmp_path / "mount")

    return mount


def held(index):
    videos = index.videos()
    assert {row["video_id"] for row in rows(index, "expressions")} == {video["video_id"] for video in videos}
    return sorted(video["path"] for video in videos)


def test_each_card_keeps_its_rows_and_is_known_when_it_comes_back(run, index, mount):
    assert [run(videos=mount(card))["extracted"] for card in (0, 1, 2, 0, 1)] == [1, 1, 1, 0, 0]
    assert held(index) == ["0001 (2).mp4", "0001 (3).mp4", "0001.mp4"]


def test_pruning_leaves_the_card_that_is_there(run, index, mount):
    for card in (0, 1, 2):
        run(videos=mount(card))
    summary = run(videos=mount(1), prune=True)
    assert (summary["extracted"], summary["pruned"], held(index)) == (0, 2, ["0001 (2).mp4"])


def test_rows_follow_a_file_that_a_recorder_renames_to_make_room(run, index, mount, tmp_path):
    folder = mount(0)
    run(videos=folder)
    first_id = index.find_video("0001.mp4")["video_id"]
    (folder / "0001.mp4").rename(folder / "0002.mp4")
    shutil.copy(tmp_path / "card 1/0001.mp4", folder)
    assert run(videos=folder)["extracted"] == 1
    assert (held(index), index.find_video("0002.mp4")["video_id"]) == (["0001.mp4", "0002.mp4"], first_id)


def test_an_emptied_file_keeps_its_rows_until_it_is_pruned(run, index, mount):
    folder = mount(0)
    run(videos=folder)
    (folder / "0001.mp4").write_bytes(b"")
    assert "the file is empty" in run(videos=folder)["postponed"][0]["error"]
    assert held(index) == ["0001.mp4"]
    assert run(videos=mount(0))["postponed"] == []
    (folder / "0001.mp4").write_bytes(b"")
    assert run(videos=folder, prune=True)["failed"] == 1


def test_photos_that_an_earlier_release_took_for_a_video_are_pruned(run, index, archive):
    run()
    (archive / "DCIM").mkdir()
    for name in ("IMG_0001.JPG", "IMG_0002.JPG"):
        (archive / "DCIM" / name).touch()
    (archive / "a.mp4").unlink()
    rewrite(index, "videos", lambda row: [row | {"uri": row["uri"].replace("a.mp4", "DCIM")}])
    assert run(prune=True)["pruned"] == 1


def test_a_data_sets_tables_hold_only_what_its_files_are_now(run, index, mount):
    for card in (0, 1):
        run(videos=mount(card), replaces=True)
    assert held(index) == ["0001.mp4"]
