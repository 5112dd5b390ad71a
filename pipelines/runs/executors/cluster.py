"""Joins or starts Ray, and shares its cores among the stages."""

import os
import secrets
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
import ray.data
from ray.exceptions import RayError

from pipelines.runs.executors.gpus import count_usable_gpus
from pipelines.terminal import detached_streams, waiting
from tcam.errors import TcamError

ACTOR_DIED = "A Ray worker has died."
ANNOTATORS_ON_A_GPU = 4
PRIVATE_ENVIRONMENT = {
    # By default a worker that idles for a second is ended, and its successor spends far longer on imports.
    "RAY_idle_worker_killing_time_threshold_ms": "120000",
    "RAY_enable_metrics_collection": "0",  # no dashboard shows them
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",  # no node is drained
    "RAY_LOG_MONITOR_MANY_FILES_THRESHOLD": "0",  # or it lists its folder ten times a second
}


@contextmanager
def ray_session(verbose: bool) -> Iterator[None]:
    """Joins the cluster that RAY_ADDRESS names, or else starts a private one. A nested session reuses the outer one."""
    with ExitStack() as stack:
        try:
            if not ray.is_initialized():
                stack.enter_context(detached_streams(verbose))
                private_home = stack.enter_context(tempfile.TemporaryDirectory(prefix="tcam-"))
                stack.callback(ray.shutdown)
                _connect(Path(private_home), verbose)
                _configure_data()
            yield
        except RayError as error:
            raise cause_of(error) from error


def _connect(private_home: Path, verbose: bool) -> None:
    # Ray puts the working folder on its workers' path, where a user's own `pipelines` would hide ours.
    is_ours = Path("pipelines").resolve() == Path(__file__).resolve().parents[2]
    with waiting("Starting Ray"), chdir("." if is_ours else private_home):
        if os.environ.get("RAY_ADDRESS"):
            _join(os.environ["RAY_ADDRESS"], verbose)
        else:
            _start(private_home, verbose)


def _join(address: str, verbose: bool) -> None:
    try:
        ray.init(address=address, log_to_driver=verbose)
    except (ConnectionError, ValueError) as error:
        raise TcamError(f"Cannot join the Ray cluster at RAY_ADDRESS={address}: {error}") from error


def _start(private_home: Path, verbose: bool) -> None:
    # Ray asks cloud metadata addresses where it is running, unless it finds this file in the home folder.
    (private_home / "ray_bootstrap_config.yaml").write_text("{}")
    for name, value in PRIVATE_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    loopback = next((name for _, name in socket.if_nameindex() if name.startswith("lo")), "lo")
    home = str(Path.home())
    # Workers get the real home back, for the model cache and credentials.
    environment = {"HOME": home, "GLOO_SOCKET_IFNAME": loopback, "NCCL_SOCKET_IFNAME": loopback}
    os.environ["HOME"] = str(private_home)
    try:
        ray.init(
            address="local",
            include_dashboard=False,
            log_to_driver=verbose,
            runtime_env={"env_vars": environment},
            num_cpus=_allotted_cores(),
        )
    finally:
        os.environ["HOME"] = home


def _allotted_cores() -> int | None:
    """Returns how many cores `taskset` or Slurm allows, or None to let Ray count. Ray sees only a container's quota."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else None
    return None if cores == os.cpu_count() else cores


def _configure_data() -> None:
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    context.target_max_block_size = 8 * 2**20  # so that a task's output streams on before the task ends
    # Ray's default fails a run after 30 quiet minutes, which a slow clip or a wait for a GPU can take.
    context.execution_no_progress_timeout_s = -1


def cause_of(error: BaseException) -> BaseException:
    """Unwraps Ray's errors, and returns what the worker raised if that is a message for the user."""
    inner: BaseException | None = error
    while inner is not None:
        if isinstance(inner, TcamError | OSError) and not isinstance(inner, RayError):
            return inner
        inner = getattr(inner, "cause", None) or inner.__cause__
    return TcamError(f"A Ray worker failed: {str(error).strip().splitlines()[-1]} (--verbose shows more)")


def refuse_restart() -> None:
    """Fails the pipeline if the calling actor replaces one that has died. Each actor calls it as it is built.

    Ray Data would give it the same work for ever, even if that is what kills it, and would drop as many of its results
    as the dead actor had sent. The run goes on from what is staged instead.
    """
    if ray.get_runtime_context().was_current_actor_reconstructed:
        raise RuntimeError(ACTOR_DIED)


@dataclass(frozen=True)
class Pool:
    """The actors of one stage, and what each reserves."""

    size: int
    cpus: float
    gpus: float = 0.0
    tasks_in_flight: int = 2  # for each actor. A second one spares it the wait for its next input

    def options(self) -> dict[str, Any]:
        compute = ray.data.ActorPoolStrategy(size=self.size, max_tasks_in_flight_per_actor=self.tasks_in_flight)
        return {"compute": compute, "num_cpus": self.cpus, "num_gpus": self.gpus}


@dataclass(frozen=True)
class Resources:
    """The cluster's cores and usable GPUs, and how the stages share them.

    Actors together reserve at most half of the cores, since pools that hold them all starve the tasks that feed them.
    They still use every core: a reservation is only bookkeeping, and the stages take turns at being busy.
    """

    cpus: float
    gpus: int

    @classmethod
    def of_cluster(cls, device: str) -> "Resources":
        """Counts what the cluster has now. `device` is the setting of that name."""
        total = ray.cluster_resources()
        if total.get("CPU", 0) < 1:
            raise TcamError("The Ray cluster has no CPU for work. Start a worker node, or give the head --num-cpus.")
        return cls(total["CPU"], count_usable_gpus(device))

    @property
    def task_cpus(self) -> float:
        return 0.5 if self.cpus < 4 else 1.0

    def extractors(self, jobs: int, neural_tracker: bool, detects: bool) -> tuple[Pool, Pool, Pool]:
        """Returns the pools of trackers, detectors and encoders for a cluster with GPUs."""
        on_cores = max(1, min(jobs, int(self.cpus)))
        on_gpus = max(1, min(jobs, int(self.cpus), self.gpus))
        # The detectors take half of what the encoders would have without them.
        share = 0.5 if detects else 1.0
        if neural_tracker:
            # A tracker's share is over half, so each gets a GPU of its own. All the others fit beside any one of them.
            trackers = Pool(on_gpus, cpus=0.25, gpus=0.55)
            count = max(1, on_gpus // 4)
            others = Pool(count, cpus=0.25 * share, gpus=round(0.4 * share / count, 4))
        else:
            trackers = Pool(on_cores, cpus=0.25)
            others = Pool(on_gpus, cpus=0.25 * share, gpus=share)
        return trackers, others, others

    def feeders(self, jobs: int) -> Pool:
        """Returns the pool that makes training examples."""
        size = max(1, min(jobs, int(self.cpus / 2)))
        return Pool(size, cpus=0.25)

    def annotators(self, jobs: int, needs_gpu: bool) -> Pool:
        """Returns the pool for a stage that runs whole in each actor.

        Its jobs take minutes, so none is queued: it would wait behind a busy actor while another one is idle.
        """
        size = max(1, min(jobs, int(self.cpus)))
        on_gpus = ANNOTATORS_ON_A_GPU * self.gpus
        # Apart from SAM 2 the work is mostly numpy's, so a few GPUs must not leave many cores idle.
        if on_gpus and (needs_gpu or 2 * on_gpus >= size):
            return Pool(min(size, on_gpus), cpus=0.5, gpus=1 / ANNOTATORS_ON_A_GPU, tasks_in_flight=1)
        return Pool(size, cpus=0.5, tasks_in_flight=1)
