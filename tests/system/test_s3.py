"""Storage, listings, weights and the index on a real S3 server."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from unit.archive.test_archive import NAMES, archive, paths
from unit.index import test_lock, test_publishing, test_tables

from tcam.api import open_index
from tcam.errors import TcamError
from tcam.index.reader import Index
from tcam.io.storage import files_under, read_bytes, replace_bytes, write_bytes
from tcam.io.weights import find_weights, find_weights_file

from support.stored import STORED

__all__ = ["archive"]  # a fixture

# Each of these takes the fixture `index`.
test_a_living_run_keeps_others_out = test_lock.test_a_living_run_keeps_others_out_and_a_dead_one_on_this_host_does_not
test_a_lock_lasts_as_long_as_its_lease = test_lock.test_the_lock_of_another_host_lasts_as_long_as_its_lease
test_a_long_run_renews_its_lease = test_lock.test_a_long_run_renews_its_lease
test_one_run_gets_the_lock = test_lock.test_of_runs_that_start_together_one_gets_the_lock
test_a_lost_lock_changes_nothing = test_lock.test_a_run_that_has_lost_its_lock_changes_nothing
test_a_change_leaves_the_same_rows = (
    test_publishing.test_a_change_leaves_the_same_rows_on_any_storage_and_nothing_staged
)
test_a_write_that_dies_leaves_the_old_file = test_publishing.test_a_write_that_dies_leaves_the_old_file
test_segments_are_numbered_into_one_video = test_tables.test_segments_are_numbered_into_one_video
test_the_trial_write_leaves_nothing = test_tables.test_the_trial_write_leaves_nothing


@pytest.fixture
def index(bucket, tmp_path):
    return Index(f"{bucket}/{tmp_path.name}/my index [1]")


def test_a_file_that_is_being_replaced_is_read_whole(bucket):
    uri, versions = f"{bucket}/replaced", [bytes([number]) * (1000 + number) for number in range(60)]
    replace_bytes(uri, versions[0])
    seen = set()
    with ThreadPoolExecutor(1) as thread:
        for version in versions[1:]:
            writing = thread.submit(replace_bytes, uri, version)
            seen.add(read_bytes(uri))
            writing.result()
    assert seen <= set(versions)
    assert len(seen) > len(versions) / 3


def test_s3_lists_as_a_folder_does(archive, bucket):
    for file in filter(Path.is_file, archive.rglob("*")):
        write_bytes(f"{bucket}/listed [1]/{file.relative_to(archive)}", file.read_bytes())
    write_bytes(f"{bucket}/listed [1] too/b.mp4", b"a neighbour")
    assert paths(f"{bucket}/listed [1]") == NAMES


def test_a_cache_that_cannot_be_written_is_named(bucket, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    for name in (names := ["config.json", "model.safetensors"]):
        replace_bytes(f"{bucket}/weights/{name}", b"weights")
    with pytest.raises(TcamError, match="Not a directory"):
        find_weights(f"{bucket}/weights", names, "the weights", "Try a folder.")


def test_a_file_of_weights_is_downloaded(bucket, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    write_bytes(f"{bucket}/weights/mine.pth", b"weights")
    assert (
        find_weights_file(f"{bucket}/weights/mine.pth", "published.pth", "the weights", "").read_bytes() == b"weights"
    )


def test_an_index_is_searched_as_on_a_disk(index):
    for uri in files_under(stored := str(STORED / "index")):
        write_bytes(uri.replace(stored, index.root), read_bytes(uri))
    asked = {"text": "something moving left", "where": "category = 'vehicle'"}
    hits = open_index(index.root).search(**asked)
    assert (len(hits), hits.equals(open_index(stored).search(**asked))) == (2, True)
