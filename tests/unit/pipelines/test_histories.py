"""Whatever befalls an archive and its index, a repair and a run leave the rows of a fresh index."""

import os
import shutil
from contextlib import suppress
from itertools import count
from random import Random, SystemRandom

import pytest

from tcam.index import publishing
from tcam.index.reader import Index
from tcam.index.schemas import SCHEMAS

from support.commands import tcam
from support.damage import HARMS, contents, dying_at
from support.made_up import made_up_models

STEPS = ["add", "change", "move", "delete", "unplug", "kill", "damage", "repair", "prune", "index"]
HISTORIES = int(os.environ.get("TCAM_HISTORIES", 4))


class Killed(BaseException):
    pass


class History:
    def __init__(self, folder):
        self.folder, self.archive, self.root, self.numbers = folder, folder / "archive", folder / "index", count()
        self.archive.mkdir()
        for number in range(2):
            self.add(number)
        self.index(0)

    def _some(self, choice):
        return (files := sorted(self.archive.iterdir()))[choice % len(files)]

    def _write(self, file):
        file.write_text(str(number := next(self.numbers)))
        os.utime(file, (number, number))

    def add(self, choice):
        self._write(self.archive / f"{choice % 4}.mp4")

    def change(self, choice):
        self._write(self._some(choice))

    def move(self, choice):
        self._some(choice).rename(self.archive / f"moved {next(self.numbers)}.mp4")

    def delete(self, choice):
        if len(list(self.archive.iterdir())) > 1:
            self._some(choice).unlink()

    def unplug(self, choice):
        before = self._files()
        self.archive.rename(self.folder / "away")
        if choice % 2:  # the mount point stays
            self.archive.mkdir()
        assert self.prune(choice).status
        shutil.rmtree(self.archive, ignore_errors=True)
        (self.folder / "away").rename(self.archive)
        assert (self.root / "staging/journal.json") in before or self._files().items() >= before.items()

    def _files(self):
        files = (file for name in (*SCHEMAS, "staging") for file in (self.root / name).glob("*.*"))
        return {file: file.read_bytes() for file in files}

    def kill(self, choice):
        with suppress(Killed), dying_at(choice, Killed()):
            self.prune(choice)

    def damage(self, choice):
        files = sorted(file for table in SCHEMAS for file in (self.root / table).glob("*.parquet"))
        HARMS[choice % len(HARMS)]([*files, *self.root.glob("*.json")][7 * choice % (len(files) + 1) - 1])

    def repair(self, choice):
        return tcam("check", self.root, "--repair", status=None)

    def prune(self, choice):
        return self.index(choice, "--prune")

    def index(self, choice, *options):
        return tcam("index", self.archive, self.root, "--preset=light", *options, status=None)


@pytest.fixture
def seed():
    """Every run tries new histories. pytest shows the printed line if the test fails."""
    chosen = int(os.environ.get("TCAM_HISTORY_SEED") or SystemRandom().randrange(2**32))
    print(f"To repeat this history, set TCAM_HISTORY_SEED={chosen} and TCAM_HISTORIES=1.")
    return chosen


@pytest.mark.parametrize("attempt", range(HISTORIES))
def test_any_history_ends_as_a_fresh_index(tmp_path, monkeypatch, seed, attempt):
    random = Random(seed)
    steps = [(random.choice(STEPS), random.randrange(60)) for _ in range(12)]
    fresh = tmp_path / "fresh"
    monkeypatch.setattr(publishing, "SHARD_VIDEOS", 2)
    with made_up_models():
        history = History(tmp_path)
        for name, choice in steps:
            getattr(history, name)(choice)
        history.repair(0)
        last_run = history.prune(0)
        assert last_run.status == 0, (steps, last_run.stderr)
        tcam("check", history.root)
        tcam("index", history.archive, fresh, "--preset=light")
    assert contents(Index(str(history.root))) == contents(Index(str(fresh))), steps
