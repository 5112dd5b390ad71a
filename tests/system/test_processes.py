"""What `tcam index` starts on this machine, with each executor, and that none of it outlasts the command."""

import ipaddress
import json
import os
import re
import signal
import subprocess
import time
from contextlib import suppress
from functools import partial

import psutil
import pytest

from tcam.datasets.drawn import FPS, film
from tcam.video.writing import write_mp4

from support.labelled import two_cars
from support.processes import BIN, PATIENCE_S, assert_all_end, running, wait_for
from support.served import quick_options

PROGRESS = "Preset|Probing|Extracting|Annotating"


@pytest.fixture
def command(tmp_path):
    (tmp_path / "videos").mkdir()
    for number in range(2):
        write_mp4(tmp_path / f"videos/{number}.mp4", film(two_cars(number), 1), FPS)
    return [BIN / "tcam", "index", tmp_path / "videos", tmp_path / "index", *quick_options()]


@pytest.mark.parametrize("executor", ["auto", "ray"])
def test_a_run_stays_on_loopback_shows_only_progress_and_leaves_no_process(command, tmp_path, executor):
    (tmp_path / "videos/empty.mp4").touch()
    (tmp_path / "pipelines").mkdir()  # a user's own package, in the working folder
    (tmp_path / "pipelines/__init__.py").write_text("raise ImportError")
    addresses, processes, titles = set(), set(), set()

    def has_ended():
        time.sleep(1)
        with suppress(psutil.Error):
            for process in driver.children(recursive=True):
                processes.add(process)
                titles.add(process.name())
                addresses.update(
                    end.ip for each in process.net_connections() for end in (each.laddr, each.raddr) if end
                )
        return driver.poll() is not None

    options = [f"--set=executor={executor}", "--json"]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with running([*command, *options], cwd=tmp_path, **streams) as driver:
        wait_for(has_ended)
        out, log = driver.communicate()
    assert driver.returncode == 0, log
    assert (json.loads(out)["annotated"], json.loads(out)["failed"]) == (2, 1)
    assert ("Extracting" in log, [line for line in log.splitlines() if not re.match(PROGRESS, line)]) == (True, [])
    assert ("raylet" in titles) == bool(addresses) == (executor == "ray")
    assert all(ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback for address in addresses)
    assert_all_end(processes)


@pytest.mark.parametrize("executor", ["local", "ray"])
def test_ctrl_c_gives_one_line_and_leaves_no_process(command, tmp_path, executor):
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background job inherits deafness
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True, "preexec_fn": heeding}
    with running([*command, f"--set=executor={executor}"], **options) as driver:
        wait_for(lambda: any(tmp_path.glob("index/staging/videos/*/*/segments/0/end.json")))
        processes = driver.children(recursive=True)
        os.killpg(driver.pid, signal.SIGINT)
        *progress, last = driver.communicate(timeout=PATIENCE_S)[1].splitlines()
        assert_all_end(processes)
    assert (driver.returncode, last.split(".")[0]) == (130, "Interrupted")
    assert all(re.match(PROGRESS, line) for line in progress)
