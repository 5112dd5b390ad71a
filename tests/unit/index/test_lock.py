import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier

import pytest

from tcam.index import lock
from tcam.index.lock import LEASE_S, BusyError, Holder, Lock, holders, locked
from tcam.index.runs import last_runs, save_run
from tcam.index.writer import writing
from tcam.io.storage import remove

from support.processes import running

HOLD = """
import sys, time
from tcam.index.reader import Index
from tcam.index.lock import locked
with locked(Index(sys.argv[1])) as lock:
    print(lock.holder.run_id, flush=True)
    time.sleep(600)
"""


def test_a_living_run_keeps_others_out_and_a_dead_one_on_this_host_does_not(index):
    with running([sys.executable, "-c", HOLD, index.root], stdout=subprocess.PIPE, text=True) as other:
        record = dict.fromkeys(["command", "started_at", "error", "counts", "footage_s", "wall_s"])
        save_run(index, record | {"run_id": other.stdout.readline().strip(), "outcome": "running"})
        with pytest.raises(BusyError, match=f"Another run is writing .* process {other.pid}"), locked(index):
            pass
        assert last_runs(index, 1)[0]["outcome"] == "running"
    assert last_runs(index, 1)[0]["outcome"] == "died"
    with locked(index) as held:
        assert [holder.run_id for holder in holders(index)] == [held.holder.run_id]


@pytest.mark.parametrize("elsewhere", [{"host": "another"}, {"namespace": "a container of the same name"}])
def test_the_lock_of_another_host_lasts_as_long_as_its_lease(index, monkeypatch, elsewhere):
    Lock(index, replace(Holder.this_process(), pid=2**22 + 1, **elsewhere)).write()
    with pytest.raises(BusyError), locked(index):
        pass
    monkeypatch.setattr(lock, "LEASE_S", 0)
    with locked(index):
        assert len(holders(index)) == 1


def test_a_process_id_that_is_used_again_holds_no_lock():
    assert not replace(Holder.this_process(), started=time.time() - LEASE_S - 86400).is_alive


def test_a_long_run_renews_its_lease(index, monkeypatch):
    monkeypatch.setattr(lock, "RENEW_EVERY_S", 0.05)
    with locked(index):
        [first] = holders(index)
        assert any(time.sleep(0.05) or holders(index)[0].renewed > first.renewed for _ in range(600))


def test_of_runs_that_start_together_one_gets_the_lock(index):
    starting, ending = Barrier(6), Barrier(6)

    def gets_it(_):
        starting.wait()
        try:
            with locked(index):
                return ending.wait(60) >= 0
        except BusyError:
            return ending.wait(60) < 0

    with ThreadPoolExecutor(6) as threads:
        assert sum(threads.map(gets_it, range(6))) == 1


def test_a_run_that_has_lost_its_lock_changes_nothing(index):
    with writing(index) as writer:
        remove(writer.lock.uri)
        for change in (lambda: writer.record(settings={}), lambda: writer.commit([[(None, f"{index.root}/videos")]])):
            with pytest.raises(BusyError, match="lost its lock"):
                change()
