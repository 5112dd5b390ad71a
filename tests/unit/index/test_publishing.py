"""What readers see while an index changes, and what is left when a run dies at any of its steps."""

import errno
import os
import re
import shutil
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tcam.index import publishing, writer
from tcam.index.publishing import SHARD_BYTES, SHARD_VIDEOS, Publisher, Shards
from tcam.index.reader import Index
from tcam.index.schemas import SCHEMAS
from tcam.index.staging import StagedVideo
from tcam.index.writer import writing
from tcam.io.storage import files_under, read_bytes, replace_bytes, replacing

from support.damage import before_each_change, dying_at
from support.staged import assert_readable, bring, rows

BEFORE = {"kept": 1, "grows": 1, "shrinks": 3, "breaks": 1, "mends": 0, "deleted": 3}
AFTER = {"kept": 1, "grows": 3, "shrinks": 2, "breaks": 0, "mends": 1, "new": 1}


def contents(index):
    return {table: [row | {"shard": None} for row in rows(index, table)] for table in SCHEMAS}


def stamps(index):
    return {uri: Path(uri).stat().st_mtime_ns for table in SCHEMAS for uri in index.files(table)}


def copy_of(index, folder):
    """Links will do, since a run replaces files and never writes into one."""
    shutil.copytree(index.root, folder, ignore=shutil.ignore_patterns("locks"), copy_function=os.link)
    return Index(str(folder))


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    bring(fresh := Index(str(tmp_path_factory.mktemp("fresh"))), AFTER, "new")
    return contents(fresh)


def test_after_a_kill_at_any_step_readers_are_safe_and_the_next_run_finishes(tmp_path, expected):
    """A copy that is made just before a step is what a kill would leave. Of like steps in staging, one is enough."""
    bring(index := Index(str(tmp_path / "index")), BEFORE)
    left = {}

    def keep_copy(path):
        is_publishing = Path(index.root, writer.JOURNAL).exists()
        step = len(left) if is_publishing else re.sub(r"\b[0-9a-f]+\b", "", Path(path).name)
        if step not in left:
            left[step] = copy_of(index, tmp_path / str(len(left)))

    with before_each_change(keep_copy):
        bring(index, AFTER, "new")
    assert len(left) > 50
    for step, killed in left.items():
        assert_readable(killed)
        bring(killed, AFTER, "new")
        assert contents(killed) == expected, step


def test_after_a_full_disk_readers_are_safe_and_the_next_run_finishes(tmp_path, expected):
    """Each run gets a little further than the last."""
    bring(index := Index(str(tmp_path)), BEFORE)
    for runs in count():
        try:
            with dying_at(10 + 3 * runs, OSError(errno.ENOSPC, "No space left on device")):
                bring(index, AFTER, "new")
            break
        except OSError:
            assert_readable(index)
    assert (runs > 5, contents(index)) == (True, expected)


def test_after_death_while_new_settings_clear_the_index_no_old_row_is_under_them(tmp_path):
    bring(before := Index(str(tmp_path / "before")), BEFORE)
    for step in count():
        index = copy_of(before, tmp_path / str(step))
        try:
            with dying_at(step, SystemExit()), writing(index) as held:
                held.clear({"fps": 6})
            break
        except SystemExit:
            assert_readable(index)
        with writing(index):
            assert contents(index) == (
                {name: [] for name in SCHEMAS} if index.manifest()["settings"] else contents(before)
            )
    assert step > 20


@settings(max_examples=6)
@given(
    st.lists(
        st.tuples(st.dictionaries(st.sampled_from("abcde"), st.integers(0, 3)), st.sampled_from(["old", "new"])),
        min_size=2,
        max_size=4,
    )
)
def test_any_history_ends_with_the_rows_of_a_first_run(tmp_path_factory, history):
    index, fresh = (Index(str(tmp_path_factory.mktemp("index"))) for _ in range(2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(publishing, "SHARD_VIDEOS", 2)
        for state in history:
            bring(index, *state)
        bring(fresh, *history[-1])
    assert contents(index) == contents(fresh)


def test_a_change_leaves_the_same_rows_on_any_storage_and_nothing_staged(index, tmp_path):
    bring(index, BEFORE)
    bring(index, AFTER, "new")
    bring(fresh := Index(str(tmp_path / "fresh")), AFTER, "new")
    assert contents(index) == contents(fresh)
    assert files_under(f"{index.root}/staging") == files_under(f"{index.root}/locks") == []


def test_new_videos_rewrite_only_the_last_shard(tmp_path, monkeypatch):
    monkeypatch.setattr(publishing, "SHARD_VIDEOS", 4)
    bring(index := Index(str(tmp_path)), videos := dict.fromkeys("abcdefghi", 1))
    before = stamps(index)
    bring(index, videos | {"j": 1})
    assert {Path(uri).name for uri, _ in stamps(index).items() - before.items()} == {
        "shard-000002.parquet",
        "j.parquet",
    }
    assert len(index.files("expressions")) == 3


def test_an_archive_that_has_moved_keeps_its_findings_under_the_new_uri(tmp_path):
    bring(index := Index(str(tmp_path)), {"a": 1, "b": 1})
    with writing(index) as held:
        Publisher(held, videos := index.videos()).publish([StagedVideo(index, videos[0] | {"uri": "/moved/a"}, "")])
    assert [row["uri"] for row in rows(index, "expressions")] == ["/moved/a", "/archive/b"]
    assert_readable(index)


def test_shards_are_bounded_and_stable():
    small, large = {"shard": None, "size_bytes": 1}, {"shard": None, "size_bytes": 100 * SHARD_BYTES}
    shards = Shards([{"shard": 0, "size_bytes": 1}] * (SHARD_VIDEOS - 1))
    assert [shards.of(video) for video in (small, small, small | {"shard": 0})] == [0, 1, 0]
    assert [shards.of(large) for _ in range(17)] == [1] * 16 + [2]


def test_a_write_that_dies_leaves_the_old_file(index):
    replace_bytes(uri := f"{index.root}/file", b"old")
    with pytest.raises(OSError, match="disk full"), replacing(uri) as file:
        file.write(b"new")
        raise OSError("disk full")
    assert (files_under(index.root), read_bytes(uri)) == ([uri], b"old")
