"""A reader gets the old rows or the new, or else fails and says why."""

import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from pipelines.runs import indexing
from tcam import TcamError, open_index
from tcam.errors import ChangedError
from tcam.index import changes, publishing
from tcam.index.changes import reads_whole, require_current
from tcam.index.reader import Index
from tcam.index.writer import writing
from tcam.io.storage import replacing

from support.commands import tcam
from support.damage import before_each_change, delete
from support.made_up import made_up_models
from support.staged import bring
from support.traffic import add_file, path

OLD = {"a": 1, "b": 2, "c": 1}
NEW = {"a": 2, "b": 2, "d": 1}


def findings(index):
    return sorted(open_index(index.root).table("findings").apply(lambda row: row.entity_id + row.annotation_id, axis=1))


def snapshots(index, folder, change):
    """Returns what a kill would leave at each step of a change, outside the staging of videos."""
    numbers = count()
    copies = []

    def keep_copy(changed):
        if "/staging/" not in changed or Path(index.root, "staging/journal.json").exists():
            target = folder / str(next(numbers))
            shutil.copytree(index.root, target, ignore=shutil.ignore_patterns("locks"), copy_function=os.link)
            copies.append(Index(str(target)))

    with before_each_change(keep_copy):
        change()
    return copies


def test_after_a_kill_at_any_step_a_reader_gets_all_old_rows_or_all_new_or_the_reason(tmp_path, monkeypatch):
    monkeypatch.setattr(publishing, "SHARD_VIDEOS", 2)
    index = Index(str(tmp_path / "index"))
    bring(index, OLD)
    old = findings(index)
    killed = snapshots(index, tmp_path, lambda: bring(index, NEW, "new"))
    refusals = 0
    for copy in killed:
        try:
            assert findings(copy) in (old, findings(index))
        except TcamError as error:
            assert "died while it was publishing" in str(error)
            refusals += 1
    assert 20 < refusals < len(killed)


def test_objects_are_linked_in_the_same_change_as_their_rows(tmp_path, monkeypatch):
    (tmp_path / "archive").mkdir()
    (tmp_path / "archive/a.mp4").write_text("a")
    met = []

    def link(writer, videos):
        if videos:
            met.append("finished" if changes.last_change(writer.index).is_finished else "unfinished")

    monkeypatch.setattr(indexing, "link_objects", link)
    with made_up_models():
        tcam("index", tmp_path / "archive", tmp_path / "index", "--preset=light")
    assert met == ["unfinished"]


def test_a_reader_waits_for_a_living_run_and_gets_its_rows(tmp_path):
    index = add_file(tmp_path, [path((0, 0.1, 0.5), (8, 0.9, 0.5))])
    boxes = Path(index.shard_file("boxes", 0))
    with ThreadPoolExecutor(1) as thread:
        with writing(index) as writer, writer.one_change():
            writer.commit([[(str(boxes), f"{index.root}/staging/away")]])
            counting = thread.submit(open_index(tmp_path).count, lines={"middle": [0.5, 0, 0.5, 1]})
            with pytest.raises(TimeoutError):
                counting.result(timeout=0.5)
            writer.commit([[(f"{index.root}/staging/away", str(boxes))]])
        assert counting.result()["count"].tolist() == [1]


@pytest.mark.parametrize("interruptions", [1, changes.READS])
def test_a_read_that_a_whole_change_has_overtaken_starts_again(tmp_path, interruptions):
    index = Index(str(tmp_path))
    bring(index, OLD)
    numbers = count()

    @reads_whole
    def annotation_ids(index):
        first = index.videos()[0]
        if (number := next(numbers)) < interruptions:
            bring(index, OLD, str(number))
        return {first["annotation_id"], index.videos()[-1]["annotation_id"]}

    if interruptions < changes.READS:
        assert annotation_ids(index) == {"0"}
    else:
        with pytest.raises(ChangedError, match="Run the command again"):
            annotation_ids(index)


def test_long_work_fails_only_if_its_own_videos_have_changed(tmp_path):
    index = Index(str(tmp_path))
    bring(index, OLD)
    before = {video["video_id"]: video for video in index.videos()}
    bring(index, NEW)
    require_current(index, [before["b"]])
    for name in ("a", "c"):
        with pytest.raises(ChangedError, match=f"/archive/{name}"):
            require_current(index, [before[name]])


def test_after_a_killed_repair_an_export_fails_and_the_next_repair_finishes(tmp_path, monkeypatch):
    (tmp_path / "archive").mkdir()
    (tmp_path / "archive/a.mp4").write_text("a")
    index, sheet = tmp_path / "index", tmp_path / "findings.csv"

    def die(*_):
        raise KeyboardInterrupt

    with made_up_models():
        tcam("index", tmp_path / "archive", index, "--preset=light")
        tcam("export", index, sheet, "--format=csv")
        written = sheet.read_bytes()
        delete(index / "entities/shard-000000.parquet")
        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(indexing, "_work", die)
            tcam("check", index, "--repair", status=None)
        assert "repair was not finished" in tcam("export", index, sheet, "--format=csv", status=1).stderr
        assert sheet.read_bytes() == written
        tcam("check", index, status=1)
        tcam("check", index, "--repair")
    assert "Findings: 1" in tcam("export", index, sheet, "--format=csv").stdout


def test_status_says_that_a_change_is_unfinished_and_a_repair_ends_it(tmp_path):
    index = add_file(tmp_path, [path((0, 0.1, 0.5), (8, 0.9, 0.5))])
    with suppress(KeyboardInterrupt), writing(index) as writer, writer.one_change():
        writer.commit([])
        raise KeyboardInterrupt
    assert "died while it was publishing" in tcam("status", tmp_path).stdout
    assert "died while it was publishing" in tcam("count", tmp_path, "--line=a=0.5,0,0.5,1", status=1).stderr
    tcam("check", tmp_path, "--repair")
    assert "car" in tcam("count", tmp_path, "--line=a=0.5,0,0.5,1").stdout


def test_an_error_of_writing_names_the_file(tmp_path):
    with pytest.raises(OSError, match=r"No space left on device: '.*/a\.csv'"), replacing(f"{tmp_path}/a.csv"):
        raise OSError(errno.ENOSPC, "No space left on device")
