"""Ways in which an index comes to harm. Those of one file return the file that a message should name."""

import shutil
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest

from tcam.index import writer
from tcam.index.schemas import SCHEMAS

from support.staged import rows


def delete(file):
    file.unlink()
    return file


def truncate(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    return file


def empty(file):
    file.write_bytes(b"")
    return file


def duplicate(file):
    return Path(shutil.copy(file, file.with_stem(f"{file.stem} (1)")))


def accompany(file):
    """As macOS does on another system's disk."""
    (companion := file.with_name(f"._{file.name}")).write_bytes(b"\0\5\26\7" + bytes(4092))
    return companion


def rot(file):
    """Within a page, so that the footer still reads."""
    data = file.read_bytes()
    file.write_bytes(data[:4] + bytes(60) + data[64:])
    return file


HARMS = [delete, truncate, empty, duplicate, accompany, rot]


def contents(index):
    """By the videos' URIs, and without what depends on the index's history."""
    uris = {video["video_id"]: video["uri"] for video in index.videos()}
    own = dict.fromkeys(("shard", "path", "archive"))

    def plain(row):
        return repr(row | {name: None for name in own if name in row}).replace(row["video_id"], uris[row["video_id"]])

    return {table: sorted(map(plain, rows(index, table))) for table in SCHEMAS}


@contextmanager
def before_each_change(call):
    """To the disk, other than the lock's. `call` gets the path."""

    def hooked(change):
        def changing(path, *arguments):
            if "/locks/" not in str(path):
                call(str(path))
            return change(path, *arguments)

        return changing

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(writer, "in_parallel", lambda take, wave, root=None: list(map(take, wave)))
        patch.setattr(writer, "remove", hooked(writer.remove))
        patch.setattr(Path, "replace", hooked(Path.replace))
        yield


def dying_at(step, error):
    """From that change on, none takes place."""
    steps = count()

    def die(_):
        if next(steps) >= step:
            raise error

    return before_each_change(die)
