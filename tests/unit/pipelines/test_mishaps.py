"""Cards, copies, renamed files and lists that are wrong. Made-up clips stand in for the workers' results."""

import os
import shutil

import pytest

from tcam.archive.content import content_id
from tcam.datasets.drawn import FPS, film
from tcam.index.reader import Index
from tcam.io.outputs import Outputs
from tcam.video.writing import store_mp4

from support.commands import tcam
from support.staged import rows
from support.stored import rewrite

PATTERN = r"path_pattern=(?P<source>[a-z]+)_(?P<recorded_at>[\d_-]+)\."


@pytest.fixture
def index(tmp_path):
    return Index(str(tmp_path / "index"))


def uris(index):
    videos = sorted(video["uri"] for video in index.videos())
    for table in ("expressions", "still_objects"):
        assert sorted(row["uri"] for row in rows(index, table)) == videos
    return videos


def as_in_release_1(index):
    rewrite(index, "videos", lambda row: [row | dict.fromkeys(("content_id", "source_from", "recorded_at_from"))])


@pytest.mark.parametrize("is_old", [False, True])
def test_another_cards_video_of_the_same_name_replaces_no_rows(run, index, archive, tmp_path, is_old):
    run()
    if is_old:
        as_in_release_1(index)
    archive.rename(tmp_path / "away")
    (card := tmp_path / "card2").mkdir()
    (card / "a.mp4").write_text("other")
    if not is_old:  # even its size and time may be the same
        os.utime(card / "a.mp4", (1e9 - 3,) * 2)
    assert [run(videos=card, prune=True)["extracted"] for _ in range(2)] == [1, 0]
    assert uris(index) == [*(f"{archive}/{name}.mp4" for name in "abc"), f"{card}/a.mp4"]
    assert run(videos=card.rename(tmp_path / "card3"))["extracted"] == run(videos=tmp_path / "away")["extracted"] == 0
    assert len(uris(index)) == 4


@pytest.mark.parametrize(("is_old", "keeps_original"), [(False, False), (False, True), (True, True)])
def test_a_copy_with_new_times_is_the_same_archive(run, index, archive, tmp_path, is_old, keeps_original):
    run()
    if is_old:
        as_in_release_1(index)
    copy = shutil.copytree(archive, tmp_path / "copy", copy_function=shutil.copy)
    if not keeps_original:
        shutil.rmtree(archive)
    assert [run(videos=copy)["extracted"] for _ in range(2)] == [0, 0]
    assert uris(index) == [f"{copy}/{name}.mp4" for name in "abc"]


def test_a_renamed_video_keeps_its_rows_and_a_second_copy_gets_its_own(run, index, archive):
    run()
    before = index.find_video("a.mp4")["video_id"]
    (archive / "a.mp4").rename(archive / "d.mp4")
    shutil.copy(archive / "b.mp4", archive / "e.mp4")
    summary = run(prune=True)
    assert (summary["extracted"], summary["pruned"], index.find_video("d.mp4")["video_id"]) == (1, 0, before)
    (archive / "a.mp4").write_text("a successor")
    assert run()["extracted"] == 1
    assert sorted(video["path"] for video in index.videos()) == [f"{name}.mp4" for name in "abcde"]


def test_large_files_of_one_size_are_told_apart_by_any_sample(tmp_path):
    found = set()
    for place in (0, 2**20, 2**21, 3 * 2**20 - 1):
        (tmp_path / "a").write_bytes(bytes(place) + b"x" + bytes(3 * 2**20 - 1 - place))
        found.add(content_id(str(tmp_path / "a")))
    assert len(found) == 4


def test_a_run_says_which_rows_it_replaced_and_what_it_passed_over(run, index, archive):
    run()
    for name in ("a.mp4", "notes.txt", "more.TXT", "b.xyz"):
        (archive / name).write_text(f"{name}, grown")
    with Outputs() as outputs:
        store_mp4(outputs, str(archive / "exported.mp4"), film([], 0.1), FPS)
    said = tcam("index", archive, index.root).stdout
    assert f"Changed, so its rows were replaced: {archive}/a.mp4" in said
    assert "Files passed over: 2 .txt, 1 .xyz, 1 written by TCAM" in said
    assert run(videos=archive / "exported.mp4")["extracted"] == 1


def test_a_list_with_a_path_that_is_not_found_prunes_nothing(run, index, archive):
    (listed := archive / "list.txt").write_text("a.mp4\nb.mp4\nc.mp4")
    run(videos=listed)
    listed.write_text(".\\a.mp4\nD:\\videos\\b.mp4")
    said = tcam("index", listed, index.root, "--prune", "--dry-run")
    assert ("Extract:" in said.stdout, "Missing:" in said.stdout) == (False, True)
    assert "Nothing is pruned" in said.stderr
    assert run(videos=listed, prune=True)["pruned"] == 0
    listed.write_text(".\\a.mp4\nb.mp4")
    run(videos=listed, prune=True)
    assert uris(index) == [f"{archive}/a.mp4", f"{archive}/b.mp4"]


@pytest.mark.parametrize("is_old", [False, True])
def test_a_pattern_never_undoes_what_a_list_has_said(run, index, archive, is_old):
    (video := archive / "cam_2026-01-02_14-05.mp4").write_text("video")
    (archive / "list.csv").write_text(f"file,source\n{video.name},gate")
    run(videos=archive / "list.csv")
    if is_old:
        as_in_release_1(index)
    for has_grown in (False, True):
        if has_grown:
            video.write_text("video, grown")
        run(PATTERN, videos=video)
        row = index.find_video(video.name)
        assert (row["source"], f"{row['recorded_at']:%F %R}") == ("gate", "2026-01-02 14:05")


def test_a_time_that_a_pattern_cannot_tell_is_reported_and_needs_no_second_extraction(run, index, archive, warnings):
    run(PATTERN, dry_run=True)
    assert "path_pattern matches none of the 3 paths" in warnings.getvalue()
    (archive / "cam_260105_1405.mp4").write_text("video")
    run(PATTERN)
    assert "could be 26 January 2005 or 5 January 2026. Say which with time_format" in warnings.getvalue()
    assert index.find_video("cam_260105_1405.mp4")["recorded_at"] is None
    assert run("time_format=%y%m%d_%H%M", "timezone=Asia/Tokyo")["extracted"] == 0
    assert f"{index.find_video('cam_260105_1405.mp4')['recorded_at']:%F %R}" == "2026-01-05 05:05"
