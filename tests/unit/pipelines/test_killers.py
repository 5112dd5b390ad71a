"""Rounds of work in which one video kills whichever worker takes it. The executor here only pretends to work."""

import errno

import pytest

from pipelines.runs import indexing
from tcam.errors import TcamError
from tcam.runs.executor import WorkerKilledError
from tcam.runs.rounds import Rounds
from tcam.video.types import VideoInfo

from support.staged import extracted, random_clip


@pytest.fixture
def killers(run, monkeypatch):
    """The names of the videos that kill, each with how often it still will."""
    killers = {}
    video = VideoInfo(uri="", decoder="", width=64, height=48, frame_interval_s=1, seekable_s=9, duration_s=9)

    class Pretence:
        cpus, map = 2, staticmethod(map)

        def extract(self, settings, jobs):
            for job in jobs:
                if killers.get(name := job.staged.row["path"]):
                    killers[name] -= 1
                    raise WorkerKilledError("A worker has died.")
                extracted(job.staged, [[random_clip(1, 2)]], settings)
                yield 1.0

        def recover(self):
            pass

    def work(publisher, plan, statistics, *_):
        Rounds(Pretence(), publisher, plan.settings, None, statistics).work(plan.queue)

    monkeypatch.setattr("tcam.video.isolated.DecoderProcess.probe", lambda *_: video)
    monkeypatch.setattr(indexing, "_work", work)
    return killers


@pytest.mark.parametrize("name", ["a.mp4", "b.mp4", "c.mp4"])
def test_the_one_that_always_kills_is_set_aside_and_the_next_night_is_quiet(run, archive, killers, name):
    killers[name] = 99
    summary = run(annotates=False)
    assert (summary["ok"], [each["uri"] for each in summary["failures"]]) == (2, [str(archive / name)])
    assert "kills its worker" in summary["failures"][0]["error"]
    left = killers[name]
    assert (run(annotates=False)["extracted"], killers[name]) == (0, left)


def test_two_deaths_are_bad_luck(run, archive, killers):
    killers["a.mp4"] = 2
    assert run(videos=archive / "a.mp4", annotates=False)["ok"] == 1


def test_no_video_is_blamed_where_every_worker_dies(run, index, killers):
    killers.update(dict.fromkeys(["a.mp4", "b.mp4", "c.mp4"], 99))
    with pytest.raises(TcamError, match="free memory"):
        run(annotates=False)
    assert index.videos() == []


def test_a_video_that_has_not_changed_keeps_its_rows(run, index, killers):
    run("detector=none", annotates=False)
    killers["a.mp4"] = 99
    [postponed] = run("detector=transformers", annotates=False)["postponed"]
    assert ("old rows are kept" in postponed["error"], index.find_video("a.mp4")["status"]) == (True, "ok")


def test_a_full_disk_is_named(run, index, monkeypatch):
    def fill(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(indexing, "_work", fill)
    with pytest.raises(TcamError, match=f"The disk under {index.root} is full"):
        run()
