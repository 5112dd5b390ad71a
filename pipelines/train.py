"""Training on Ray Train, fed by the simulator on Ray Data."""

import json
import tempfile
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import ray.data
import ray.train
import ray.train.torch
import torch
from pyarrow.fs import FSSpecHandler, PyFileSystem
from ray.util.queue import Queue

from pipelines.cluster import Resources, ray_session
from pipelines.experiment import RunLog, mlflow_run
from pipelines.terminal import progress
from tcam.datasets.simulator import simulate
from tcam.errors import TcamError, UsageError
from tcam.model.examples import make_example
from tcam.model.network import MODEL_FILE, dump_model
from tcam.model.objective import Objective
from tcam.model.trainer import Example, clips_needed, mean_terms, new_model, optimise, replay, validate
from tcam.settings import Settings, flatten
from tcam.storage import exists, locate, read_bytes, write_bytes

TRAINING, VALIDATION = 0, 1  # parts of the seed, so that no clip is in both
CLIPS_PER_BLOCK = 16
LOG_EVERY_STEPS = 20


def train(dataset: str, run: str, settings: Settings, verbose: bool) -> dict[str, Any]:
    if dataset != "simulated":
        raise UsageError(f"There is no data set {dataset!r}. Choose from: simulated.")
    if exists(f"{run}/{MODEL_FILE}"):
        raise UsageError(f"{run} already holds a trained model. Name a new folder.")
    recipe = {"dataset": dataset} | settings.model_dump(include={"model", "train"})
    write_bytes(f"{run}/recipe.json", json.dumps(recipe, indent=2).encode())

    with mlflow_run(run, flatten(recipe)) as log, ray_session(verbose):
        resources = Resources.of_cluster()
        workers = _count_workers(resources, settings)
        filesystem, path = locate(run)
        events = Queue(actor_options={"num_cpus": 0})
        trainer = ray.train.torch.TorchTrainer(
            _train_worker,
            train_loop_config={"settings": settings, "recipe": recipe, "events": events},
            datasets={"train": _simulated(settings, workers, resources)},
            # Half a core each leaves the simulator room.
            scaling_config=ray.train.ScalingConfig(
                num_workers=workers, use_gpu=bool(resources.gpus), resources_per_worker={"CPU": 0.5}
            ),
            run_config=ray.train.RunConfig(
                name=f"checkpoints-{uuid.uuid4().hex[:8]}",  # under a name that it knows, Ray Train would resume
                storage_path=path,
                storage_filesystem=PyFileSystem(FSSpecHandler(filesystem)),
                checkpoint_config=ray.train.CheckpointConfig(num_to_keep=1),
            ),
        )
        with progress("Training", settings.train.steps) as advance, ThreadPoolExecutor(1) as thread:
            relay = thread.submit(_relay, events, log, advance)
            try:
                result = trainer.fit()
            finally:
                events.put(None)
        assert result.checkpoint is not None
        checkpoint = run + result.checkpoint.path.removeprefix(path)
        write_bytes(f"{run}/{MODEL_FILE}", read_bytes(f"{checkpoint}/{MODEL_FILE}"))
        relay.result()
    return {"model": f"{run}/{MODEL_FILE}", "steps": settings.train.steps, "validation": result.metrics}


def _count_workers(resources: Resources, settings: Settings) -> int:
    """Checked here, because Ray Train waits for ever for what the cluster does not have."""
    available = resources.gpus or int(resources.cpus)
    batch = settings.train.batch_clips
    workers = settings.train.workers or max(n for n in range(1, min(available, batch) + 1) if batch % n == 0)
    if workers > min(available, resources.cpus):
        raise TcamError(
            f"train.workers={workers}, but the cluster has {resources.cpus:g} CPUs and {resources.gpus} GPUs."
        )
    if batch % workers:
        raise UsageError(f"train.workers={workers} does not divide train.batch_clips={batch}.")
    return workers


def _example(settings: Settings, part: int, number: int) -> Example:
    seed = settings.train.seed, part, number
    return make_example(simulate(*seed), settings.model, np.random.default_rng((*seed, 1)))


class Simulate:
    def __init__(self, settings: Settings) -> None:
        cv2.setNumThreads(1)
        self.settings = settings

    def __call__(self, row: dict[str, Any]) -> Example:
        return _example(self.settings, TRAINING, int(row["data"]))


def _simulated(settings: Settings, workers: int, resources: Resources) -> ray.data.Dataset:
    count = max(workers, clips_needed(settings.train))
    blocks = -(-count // CLIPS_PER_BLOCK)
    # Actors, because Ray would end a task's worker whenever training holds it up, and start one anew.
    pool = resources.simulators(blocks)
    numbers = ray.data.from_numpy(np.array_split(np.arange(count), blocks))
    return numbers.map(Simulate, fn_constructor_args=(settings,), **pool.options())


def _train_worker(config: dict[str, Any]) -> None:
    settings: Settings = config["settings"]
    plan, context = settings.train, ray.train.get_context()
    rank, workers = context.get_world_rank(), context.get_world_size()
    torch.set_flush_denormal(True)  # decayed weights would otherwise slow a CPU several times over
    rng = np.random.default_rng((plan.seed, rank))
    objective = Objective(new_model(settings.model, plan.seed), plan.spatial_weight)
    shared = ray.train.torch.prepare_model(objective)
    held_out = [_example(settings, VALIDATION, number) for number in range(plan.validation_clips if rank == 0 else 0)]

    # Copied out of the object store, which the replay buffer would otherwise pin.
    arrivals = ray.train.get_dataset_shard("train").iter_batches(batch_size=1)
    examples = ({key: np.array(values[0]) for key, values in batch.items()} for batch in arrivals)
    batches = replay(examples, plan.batch_clips // workers, plan.reuse, rng)
    report_steps = {-(-plan.steps * number // plan.reports) for number in range(1, plan.reports + 1)}
    recent = []
    for step, terms in enumerate(optimise(shared, batches, plan, rng), start=1):
        recent.append(terms)
        if step % LOG_EVERY_STEPS and step not in report_steps:
            continue
        scores = validate(objective, held_out, plan.batch_clips) if step in report_steps else {}
        if rank == 0:
            config["events"].put((step, flatten({"train": mean_terms(recent), "validation": scores})))
        recent = []
        if step in report_steps:
            with tempfile.TemporaryDirectory() as folder:
                recipe = config["recipe"] | {"workers": workers, "step": step, "validation": scores}
                (Path(folder) / MODEL_FILE).write_bytes(dump_model(objective.model, recipe))
                ray.train.report(scores, ray.train.Checkpoint.from_directory(folder) if rank == 0 else None)


def _relay(events: Queue, log: RunLog, advance: Callable[[float], None]) -> None:
    """Runs in the driver, which alone can reach a database in the run's folder. A slow log holds up no worker."""
    done = 0
    for step, metrics in iter(events.get, None):
        advance(step - done)
        log.metrics(metrics, step)
        done = step
