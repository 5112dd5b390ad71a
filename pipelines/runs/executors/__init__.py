"""Chooses between the local executor and Ray's. Each is imported only when chosen, since Ray takes seconds."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from pipelines.terminal import detached_streams
from tcam.config.settings import Settings
from tcam.runs.executor import Executor

# `executor=auto` keeps a run on this machine up to these sizes, where starting Ray is a large part of the time.
LOCAL_VIDEOS = 100
LOCAL_BYTES = 2**30


def choose_executor(settings: Settings, sizes_bytes: Sequence[int]) -> str:
    """Returns the name of the executor for a run over videos of these sizes."""
    if settings.executor != "auto":
        return settings.executor
    is_small = len(sizes_bytes) <= LOCAL_VIDEOS and sum(sizes_bytes) <= LOCAL_BYTES
    return "local" if is_small and not os.environ.get("RAY_ADDRESS") else "ray"


@contextmanager
def open_executor(
    settings: Settings, sizes_bytes: Sequence[int], verbose: bool, isolated: bool = False
) -> Iterator[Executor]:
    """Starts the chosen executor, and closes it afterwards. If `isolated`, no stage runs in this process."""
    if choose_executor(settings, sizes_bytes) == "local":
        from tcam.runs.local import LocalExecutor

        with detached_streams(verbose), closing(LocalExecutor(settings, isolated)) as executor:
            yield executor
    else:
        from pipelines.runs.executors.cluster import ray_session
        from pipelines.runs.executors.ray_data import RayExecutor

        with ray_session(verbose), closing(RayExecutor(settings)) as executor:
            yield executor


def has_gpu(settings: Settings, sessions: ExitStack, verbose: bool) -> bool:
    """Returns whether the run will have a GPU.

    A cluster that is joined to find out stays joined in `sessions`, because Ray deletes a job's folder as soon as its
    driver leaves.
    """
    if os.environ.get("RAY_ADDRESS") and settings.executor != "local":
        from pipelines.runs.executors.cluster import Resources, ray_session

        sessions.enter_context(ray_session(verbose))
        return Resources.of_cluster(settings.device).gpus > 0
    from tcam.devices import best_device  # imports torch

    return best_device(settings.device) == "cuda"
