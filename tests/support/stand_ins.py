"""Stages with no model, which show how Ray schedules the real ones."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

from support.processes import wait_for

CLIPS_IN_A_JOB = 4
STILLS_BYTES = 8 * 1920 * 1080 * 3  # of four seconds, for the detector
FRAMES_BYTES = 48 * 427 * 240 * 3  # and for the tracker


class DiesOnceHeard:
    def __init__(self, device):
        pass

    def __call__(self, heard):
        yield 1
        wait_for(heard.exists)
        os.kill(os.getpid(), signal.SIGKILL)


class StartsInTurn:
    """The second actor is ready only once the first is at work, and a job ends only once both are."""

    def __init__(self, folder, device):
        self.folder = folder
        try:
            (folder / "first").mkdir()
        except FileExistsError:
            wait_for(self.workers)

    def workers(self):
        return len(list(self.folder.glob("*.busy")))

    def __call__(self, job):
        (self.folder / f"{os.getpid()}.busy").touch()
        wait_for(lambda: self.workers() == 2)
        yield os.getpid()


class Unbuildable:
    def __init__(self, device):
        raise ValueError("It has no weights.")


@dataclass
class Job:
    folder: Path  # has a file for each tracker that is at work
    segment = SimpleNamespace(expected_s=4 * CLIPS_IN_A_JOB)


def decode(job, settings):
    for _ in range(CLIPS_IN_A_JOB):
        yield job, bytes(STILLS_BYTES + FRAMES_BYTES)


class _Stage:
    def __init__(self, settings, device):
        pass


class Track(_Stage):
    def __call__(self, decoded):
        """Hands on the most trackers that were at work at once while it had this clip."""
        job, _ = decoded
        mark = job.folder / str(os.getpid())
        mark.touch()
        company = 0
        for _ in range(30):
            time.sleep(0.1)
            company = max(company, len(list(job.folder.iterdir())))
        mark.unlink()
        yield company, bytes(STILLS_BYTES)


class Detect(_Stage):
    def __call__(self, tracked):
        yield tracked[0]


class Encode(_Stage):
    def __call__(self, batch):
        yield from batch
