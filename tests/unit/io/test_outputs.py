"""A command's files come all or not at all, and replace only what is unchanged since TCAM wrote it."""

import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcam.errors import UsageError
from tcam.io import record
from tcam.io.outputs import Outputs
from tcam.io.record import RECORD_FOLDER, read_entries, written_by_tcam

from support.files import contents, files_limited_to, visible_contents


def write(folder, files, overwrite=False):
    with Outputs(overwrite) as outputs:
        for name, data in files.items():
            outputs.write(f"{folder}/{name}", data, last=name == "list")


NAMES = st.sampled_from(["a", "b", "é" * 100])
STEPS = st.one_of(
    st.tuples(st.sampled_from(["write", "overwrite"]), st.sets(NAMES, min_size=1)),
    st.tuples(st.sampled_from(["edit", "delete"]), st.sets(NAMES, min_size=1, max_size=1)),
)


@given(st.lists(STEPS, max_size=8))
def test_no_history_loses_an_edit_or_refuses_an_unchanged_file(steps):
    expected = {}
    edited = set()
    with tempfile.TemporaryDirectory() as folder:
        for number, (action, names) in enumerate(steps):
            files = dict.fromkeys(sorted(names), b"%d" % number)  # of one size, so that only a hash tells them apart
            if action == "edit":
                Path(folder, *names).write_bytes(*files.values())
                expected |= files
                edited |= names
            elif action == "delete":
                Path(folder, *names).unlink(missing_ok=True)
                expected.pop(*names, None)
                edited -= names
            elif action == "write" and names & edited:
                with pytest.raises(UsageError, match="--overwrite"):
                    write(folder, files)
            else:
                write(folder, files, overwrite=action == "overwrite")
                expected |= files
                edited -= names
            assert visible_contents(Path(folder)) == expected


def test_an_edit_during_the_work_is_kept(tmp_path):
    write(tmp_path, {"a": b"old"})
    outputs = Outputs()
    outputs.require_free([f"{tmp_path}/a"])
    outputs.write(f"{tmp_path}/a", b"new")
    (tmp_path / "a").write_text("corrected")
    with pytest.raises(UsageError, match="a has been changed"), outputs:
        pass
    assert (tmp_path / "a").read_text() == "corrected"


def test_a_full_disk_changes_nothing_and_the_error_names_the_file(tmp_path):
    write(tmp_path, {"a": b"old"})
    before = contents(tmp_path)
    with pytest.raises(OSError, match=f"{tmp_path}/new/b'"), files_limited_to(1000):
        write(tmp_path, {"a": b"new", "new/b": bytes(2000)})
    assert contents(tmp_path) == before
    assert not (tmp_path / "new").exists()


def test_after_a_kill_at_any_step_the_next_command_replaces_every_file_and_tidies_up(tmp_path, monkeypatch):
    """A copy of the folder before each rename and each removal is what a kill would leave there."""
    out = tmp_path / "out"
    write(out, {"a": b"old", "list": b"old"})
    numbers = count()

    def after_a_copy(step):
        def copy_then_step(*arguments, **options):
            shutil.copytree(out, tmp_path / f"killed-{next(numbers)}")
            return step(*arguments, **options)

        return copy_then_step

    with monkeypatch.context() as patch:
        patch.setattr("tcam.io.outputs.in_parallel", lambda request, items: list(map(request, items)))
        patch.setattr(Path, "replace", after_a_copy(Path.replace))
        patch.setattr(Path, "unlink", after_a_copy(Path.unlink))
        write(out, {"list": b"new", "a": b"new"})
    states = set()
    for killed in tmp_path.glob("killed-*"):
        states.add(((killed / "a").read_text(), (killed / "list").read_text()))
        write(killed, {"a": b"newest", "list": b"newest"})
        assert len(read_entries(str(killed))) == 2
        assert not list(killed.rglob("*.draft*"))
    assert states == {("old", "old"), ("new", "old"), ("new", "new")}


def test_commands_that_write_into_one_folder_at_once_lose_no_entry(tmp_path):
    def write_some(command):
        for number in range(10):
            write(tmp_path, {f"{command}-{number}": b"data"})

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(write_some, range(4)))
    assert len(read_entries(str(tmp_path))) == 40


def test_many_files_share_one_record_that_is_read_a_few_times(tmp_path, monkeypatch):
    files = {f"{number}.jpg": b"picture" for number in range(100)}
    write(tmp_path, files)
    reads = []
    monkeypatch.setattr(record, "read_bytes", lambda uri: reads.append(uri) or Path(uri).read_bytes())
    write(tmp_path, files)
    assert len(reads) <= 4
    assert len(list((tmp_path / RECORD_FOLDER).iterdir())) == 1


def test_the_record_moves_with_its_folder_and_a_damaged_one_vouches_for_nothing(tmp_path):
    write(tmp_path / "old", {"a": b"data"})
    moved = (tmp_path / "old").rename(tmp_path / "moved")
    assert written_by_tcam({f"{moved}/a": 4, f"{moved}/b": 4}) == {f"{moved}/a"}
    assert not written_by_tcam({f"{moved}/a": 5})
    [part] = (moved / RECORD_FOLDER).iterdir()
    part.write_text('[{"name": "a"')
    with suppress(UsageError):
        write(moved, {"a": b"other"})
    assert (moved / "a").read_text() == "data"
