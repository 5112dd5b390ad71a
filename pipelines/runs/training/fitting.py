"""Training on Ray Train, fed through Ray Data. After a lost worker or a restart, it goes on from its checkpoint."""

import math
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import ray
import ray.data
import ray.train
import ray.train.torch
from ray.train.v2.api.config import FailureConfig
from ray.util.queue import Queue
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from pipelines.runs.executors.cluster import Resources, cause_of, ray_session
from pipelines.runs.splits import frame_rate_of
from pipelines.runs.training.experiment import Experiment, mlflow_run
from pipelines.runs.training.feeding import examples_of
from pipelines.runs.training.worker import Assignment, train_worker
from pipelines.terminal import console, progress
from tcam.config.presets import LABELLED_TRAINING, NO_DETECTOR, Overrides, flatten
from tcam.config.settings import Settings
from tcam.datasets.catalogue import SIMULATED, Source, open_data_set
from tcam.errors import TcamError, UsageError
from tcam.io.storage import exists, require_writable
from tcam.models.motion.header import ModelFile
from tcam.training.run import BEST, LAST, Run
from tcam.training.types import TrainingData

ATTEMPTS = 4  # training gives up after this many failures in a row with no new checkpoint
ONLY_FOR_LABELS = ("model.motion", "model.grounding", "train.multi_positive")


@dataclass(frozen=True, kw_only=True)
class Request:
    dataset: str
    run: str
    overrides: Overrides
    split: str = "train"
    tables: str | None = None
    verbose: bool = False

    def resolve(self) -> tuple[Source | None, Settings]:
        """Returns the labelled data set, or None for simulated tracks, and the settings to train with."""
        if self.dataset != SIMULATED:
            source = open_data_set(self.dataset, self.tables)
            return source, self.overrides.over(LABELLED_TRAINING, frame_rate_of(source), kept=NO_DETECTOR)
        settings = self.overrides.over()
        chosen = flatten(settings.model_dump())
        defaults = flatten(Settings().model_dump())
        for key in ONLY_FOR_LABELS:
            if chosen[key] != defaults[key]:
                raise UsageError(f"{key} applies to labelled videos. Train on `rendered` for simulated ones.")
        return None, settings


def has_finished(run: Run, recipe: dict[str, Any]) -> bool:
    """Records the recipe, which has to match that of any earlier attempt, and returns whether the model exists."""
    require_writable(run.root)
    run.record(recipe)
    finished = exists(run.model_uri)
    if finished:
        console.print(f"{run.root} has finished already.")
    return finished


def fit(
    run: Run,
    settings: Settings,
    recipe: dict[str, Any],
    about: dict[str, Any],
    start: ModelFile | None,
    prepared: Callable[[], TrainingData],
    verbose: bool,
) -> None:
    """Trains on the data that `prepared` returns, and writes the run's model. `about` goes into that file's header."""
    with ray_session(verbose):
        _count_workers(settings, None)  # a mistake shows now, and not after hours of extraction
        with mlflow_run(run.root, flatten(recipe)) as experiment:
            fitting = _Fitting(prepared(), settings, run, about | {"recipe": recipe}, start, experiment)
            fitting.complete()
            run.finish()
            experiment.model(run.model_uri)


def result_of(run: Run) -> dict[str, Any]:
    """Returns the figures of a finished run."""
    best = ModelFile.at(run.model_uri).header["recipe"]
    checkpoint = run.checkpoint(LAST)
    last = checkpoint.header["recipe"] if checkpoint else best
    return {
        "model": run.model_uri,
        "steps": last["step"],
        "best_step": best["step"],
        "validation": best["validation"],
        "ranks": last["ranks"],
    }


def _count_workers(settings: Settings, fixed_batch: int | None) -> int:
    """Returns how many workers to train on. `fixed_batch` is the batch size of a run that is being resumed."""
    resources = Resources.of_cluster(settings.device)
    asked = settings.train.workers
    available = int(min(resources.gpus or resources.cpus, resources.cpus))
    # Ray Train would wait for ever for what the cluster does not have.
    if asked and asked > available:
        raise TcamError(
            f"train.workers={asked}, but the cluster has {resources.cpus:g} CPUs and {resources.gpus} GPUs."
        )
    if asked and fixed_batch and fixed_batch % asked:
        raise UsageError(f"train.workers={asked} does not divide this run's batch of {fixed_batch} clips.")
    if asked:
        return asked
    if resources.gpus and not fixed_batch:
        return available
    batch = fixed_batch or settings.train.batch_clips
    return max(count for count in range(1, available + 1) if batch % count == 0)


@dataclass(frozen=True)
class _Fitting:
    data: TrainingData
    settings: Settings
    run: Run
    about: dict[str, Any]
    start: ModelFile | None
    experiment: Experiment

    def complete(self) -> None:
        """Trains to the last step, and starts again from the last checkpoint whenever a worker is lost."""
        failures = 0
        failed_at_step = -1
        while True:
            last = self.run.checkpoint(LAST)
            done = last.header["recipe"]["step"] if last else 0
            try:
                return self._attempt(last, done)
            except ray.train.TrainingFailedError as error:
                for cause in getattr(error, "worker_failures", {}).values():
                    if isinstance(cause, TcamError):  # another try would meet the same
                        raise cause from error
                failures = failures + 1 if done == failed_at_step else 1
                failed_at_step = done
                if failures == ATTEMPTS:
                    raise cause_of(error) from error
                console.print("A worker was lost.")

    def _attempt(self, last: ModelFile | None, done: int) -> None:
        """Trains on from the checkpoint `last`, which has `done` steps behind it."""
        fixed_batch = last.header["recipe"]["batch_clips"] if last else None
        workers = _count_workers(self.settings, fixed_batch)
        batch = fixed_batch or math.ceil(self.settings.train.batch_clips / workers) * workers
        steps = self._count_steps(batch)
        if done >= steps:
            return
        noun = "workers" if workers > 1 else "worker"
        console.print(f"Steps {done + 1} to {steps}, of {batch} clips each, on {workers} {noun}.")

        resources = Resources.of_cluster(self.settings.device)
        # Threads that wait for each other crawl unless the feeders have a core to themselves.
        threads = 1 if resources.gpus else int(np.clip((resources.cpus - 1) // workers, 1, 8))
        job = self._assignment(last, steps, batch, threads)
        first = self.data.examples_for(done * batch)
        count = max(workers, self.data.examples_for((steps - done) * batch))
        examples = examples_of(self.data, range(first, first + count), workers)
        with (
            tempfile.TemporaryDirectory() as scratch,
            progress("Training", steps - done) as advance,
            ThreadPoolExecutor(1) as thread,
        ):
            trainer = _torch_trainer(job, examples, workers, resources.gpus, scratch)
            relay = thread.submit(self._relay, job.events, done, advance)
            try:
                trainer.fit()
            finally:
                if not relay.done():
                    job.events.put(None)
                relay.result()

    def _count_steps(self, batch: int) -> int:
        plan = self.settings.train
        clips_per_epoch = self.data.clips_per_epoch
        if plan.epochs and clips_per_epoch:
            return math.ceil(plan.epochs * clips_per_epoch / batch)
        return plan.steps

    def _assignment(self, last: ModelFile | None, steps: int, batch: int, threads: int) -> Assignment:
        best = self.run.checkpoint(BEST) if last else None
        on_driver = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        recipe = self.about["recipe"] | {"batch_clips": batch}
        return Assignment(
            data=self.data,
            plan=self.settings.train.model_copy(update={"steps": steps, "batch_clips": batch}),
            about=self.about | {"recipe": recipe},
            start=None if last else self.start,
            last=last,
            best_score=best.header["recipe"]["validation"]["score"] if best else -math.inf,
            threads=threads,
            events=Queue(maxsize=4, actor_options={"num_cpus": 0, "scheduling_strategy": on_driver}),
        )

    def _relay(self, events: Queue, done: int, advance: Callable[[float], None]) -> None:
        """Logs the figures and saves the checkpoints that the workers send, until it is sent None."""
        try:
            for step, figures, checkpoints in iter(events.get, None):
                self.experiment.figures(figures, step)
                for name, content in checkpoints.items():
                    self.run.save(name, content)
                advance(step - done)
                done = step
        finally:
            events.shutdown(force=True)  # if a checkpoint could not be written, this stops the workers


def _torch_trainer(
    job: Assignment, examples: ray.data.Dataset, workers: int, gpus: int, scratch: str
) -> ray.train.torch.TorchTrainer:
    scaling = ray.train.ScalingConfig(
        num_workers=workers,
        use_gpu=bool(gpus),
        resources_per_worker={"CPU": 0.5, "GPU": min(1, gpus)},  # leaves the feeders room
        placement_strategy="PACK" if gpus else "SPREAD",
    )
    return ray.train.torch.TorchTrainer(
        train_worker,
        train_loop_config={"assignment": ray.put(job)},
        datasets={"train": examples},
        scaling_config=scaling,
        run_config=ray.train.RunConfig(storage_path=scratch, failure_config=FailureConfig(controller_failure_limit=0)),
    )
