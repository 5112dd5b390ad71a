"""Where the time of `tcam index` goes, and how busy it keeps a GPU. It runs on a CPU too.

    python -m benchmarks.stages VIDEOS [OPTION...]

The options are those of `tcam index`, such as `--preset full`.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.bare import seconds_by_stage
from benchmarks.measuring import measure
from tcam.devices import best_device
from tcam.index.reader import Index
from tcam.index.runs import last_runs
from tcam.stages.annotation_config import AnnotationConfig

SAMPLING = ["nvidia-smi", "--query-gpu=utilization.gpu,memory.used", "--format=csv,noheader,nounits", "--loop-ms=250"]


@contextmanager
def watching_gpus(device: str) -> Iterator[None]:
    if device == "cpu":
        yield
        print("GPU: none")
        return
    with tempfile.TemporaryFile("w+") as log, subprocess.Popen(SAMPLING, stdout=log) as sampler:
        try:
            yield
        finally:
            sampler.terminate()
        sampler.wait()
        log.seek(0)
        busy, used_mib = np.loadtxt(log.readlines()[:-1], delimiter=",", ndmin=2).T
        print(
            f"GPU: {busy.mean():.0f}% busy, idle {np.mean(busy == 0):.0%} of the time, up to {used_mib.max():,.0f} MiB"
        )


def main(videos: str, *options: str) -> None:
    device = best_device()
    with tempfile.TemporaryDirectory() as folder:
        index = Index(f"{folder}/index")
        with watching_gpus(device):
            run = measure("index", videos, index.root, *options)
        footage_s = sum(video["duration_s"] or 0 for video in index.videos())
        stage_s = last_runs(index, 1)[0]["stage_s"]
        steps = ", ".join(f"{name} {seconds:.1f} s" for name, seconds in stage_s.items())
        print(f"tcam index: {run.wall_s:.1f} s for {footage_s:.1f} s of video ({steps})")
        print(f"largest process: {max(run.peak_mb_by_process.values()):,.0f} MB")
        stages = seconds_by_stage(Path(videos), AnnotationConfig.of(index), device)
    print(f"In one process on the {device}, for a second of video:")
    for name, seconds in sorted(stages.items(), key=lambda pair: -pair[1]):
        print(f"  {name:35}{seconds / footage_s:7.3f} s {seconds / sum(stages.values()):5.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
