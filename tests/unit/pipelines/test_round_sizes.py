"""How much footage a round takes. The executor here only pretends to work, on a clock of its own."""

import time
from types import SimpleNamespace

import pytest

from pipelines.runs import indexing
from tcam.runs import rounds
from tcam.video.types import VideoInfo

from support.staged import extracted, random_clip

TEN_MINUTES = VideoInfo(uri="", decoder="", width=64, height=48, frame_interval_s=1, seekable_s=0, duration_s=600)


@pytest.mark.parametrize(("video_takes_s", "sizes"), [(20, [1, 2]), (4000, [1, 1, 1])], ids=["quiet", "busy"])
def test_rounds_grow_only_where_the_footage_goes_quickly(run, monkeypatch, video_takes_s, sizes):
    taken = []

    class Pretence:
        cpus = 1
        map = staticmethod(map)

        def extract(self, settings, jobs):
            taken.append(len(jobs))
            for job in jobs:
                extracted(job.staged, [[random_clip(1, 2)]], settings)
                yield TEN_MINUTES.duration_s

    def work(publisher, plan, statistics, *_):
        rounds.Rounds(Pretence(), publisher, plan.settings, None, statistics).work(plan.queue)

    monkeypatch.setattr(rounds, "time", SimpleNamespace(time=time.time, monotonic=lambda: video_takes_s * sum(taken)))
    monkeypatch.setattr("tcam.video.isolated.DecoderProcess.probe", lambda *_: TEN_MINUTES)
    monkeypatch.setattr(indexing, "_work", work)
    assert run(annotates=False)["ok"] == 3
    assert taken == sizes


def test_a_round_has_from_ten_minutes_to_an_hour_for_each_core():
    assert [rounds.next_round_footage_s(600, took_s) for took_s in (4000, 300, 0)] == [600, 1200, 3600]
