"""Runs `tcam` as a user would, and notes its time and memory."""

import json
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

SAMPLE_EVERY_S = 0.5


@dataclass(frozen=True)
class Measured:
    result: Any
    wall_s: float
    peak_mb: float  # resident in all of its processes at one time; pages that they share count once for each
    peak_mb_by_process: dict[str, float]


def measure(*arguments: object, cores: list[int] | None = None) -> Measured:
    """Runs `tcam` with these arguments and --json, on these cores if any are given."""
    command = [str(Path(sys.executable).parent / "tcam"), *map(str, arguments), "--json"]
    peak_mb = 0.0
    peak_mb_by_process: dict[str, float] = defaultdict(float)
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        started = time.monotonic()
        run = psutil.Popen(command, stdout=stdout, stderr=stderr)
        if cores:
            run.cpu_affinity(cores)
        while (status := _ended(run)) is None:
            sizes = _sizes_mb(run)
            peak_mb = max(peak_mb, sum(size for _, size in sizes))
            for name, size in sizes:
                peak_mb_by_process[name] = max(peak_mb_by_process[name], size)
        wall_s = time.monotonic() - started
        stdout.seek(0)
        stderr.seek(0)
        if status:
            raise RuntimeError(stderr.read().decode())
        return Measured(json.load(stdout), wall_s, peak_mb, dict(peak_mb_by_process))


def _ended(run: psutil.Popen) -> int | None:
    """Waits for one sampling interval, and returns the exit status, or None if the run goes on."""
    try:
        return run.wait(SAMPLE_EVERY_S)
    except psutil.TimeoutExpired:
        return None


def _sizes_mb(run: psutil.Process) -> list[tuple[str, float]]:
    sizes = []
    with suppress(psutil.Error):
        for process in [run, *run.children(recursive=True)]:
            with suppress(psutil.Error, IndexError):
                sizes.append((Path(process.cmdline()[0]).name, process.memory_info().rss / 1e6))
    return sizes
