"""What each Ray Train worker runs.

Checkpoints and figures go to the driver through a queue. It alone writes the run's folder, so that folder needs no
sharing, and a worker that dies cannot leave half a checkpoint.
"""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

import numpy as np
import ray
import ray.train
import ray.train.torch
import torch
import torch.distributed as dist
from ray.util.queue import Queue

from pipelines.runs.executors.messages import unpack
from tcam.config.presets import flatten
from tcam.config.settings import TrainSettings
from tcam.errors import TcamError
from tcam.io.storage import digest
from tcam.models.motion.header import ModelFile
from tcam.stages.model_files import Network, dump_model, load_model, load_optimiser
from tcam.training.run import BEST, LAST
from tcam.training.trainer import Figures, Trainer, mean_figures, start_from
from tcam.training.types import Example, TrainingData, in_groups

LOG_EVERY_STEPS = 20

Value = TypeVar("Value")


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """Everything that the driver hands to each worker."""

    data: TrainingData
    plan: TrainSettings  # with the steps and the batch worked out
    about: dict[str, Any]  # for the header of a model file
    start: ModelFile | None
    last: ModelFile | None  # the checkpoint to go on from
    best_score: float
    threads: int
    # An event is a step, its figures and any checkpoints. They are plain values, or the queue would import torch.
    events: Queue


def train_worker(config: dict[str, Any]) -> None:
    job: Assignment = ray.get(config["assignment"])
    plan = job.plan
    rank = dist.get_rank()
    workers = dist.get_world_size()
    torch.set_num_threads(job.threads)
    torch.set_flush_denormal(True)  # decayed weights would otherwise slow a CPU several times over
    model, trainer = _set_up(job)

    batch_size = plan.batch_clips // workers
    rng = np.random.default_rng((plan.seed, rank, trainer.done))
    batches = job.data.batches(_arriving_examples(batch_size), batch_size, rng)
    validation_steps = {math.ceil(plan.steps * number / plan.reports) for number in range(1, plan.reports + 1)}
    recent_figures = []
    best_score = job.best_score
    saved_at = time.monotonic()
    for batch in islice(batches, plan.steps - trainer.done):
        recent_figures.append((trainer.step(batch), 1))
        step = trainer.done
        recipe = job.about["recipe"] | {"workers": workers, "step": step}
        validation: Figures = {}
        if step in validation_steps:
            # Every worker has to take part in these two.
            validation = _validate(trainer, job.data, batch_size)
            recipe |= {"validation": validation, "ranks": _ranks(model)}

        is_checkpoint_due = step in validation_steps or time.monotonic() - saved_at > plan.checkpoint_s
        is_report_due = is_checkpoint_due or step % LOG_EVERY_STEPS == 0
        if rank != 0 or not is_report_due:
            recent_figures = recent_figures[-LOG_EVERY_STEPS:]
            continue

        about = job.about | {"recipe": recipe}
        checkpoints = {}
        if validation and validation["score"] >= best_score:
            best_score = validation["score"]
            checkpoints[BEST] = dump_model(model, about)
        if is_checkpoint_due:
            checkpoints[LAST] = dump_model(model, about, trainer.state())
            saved_at = time.monotonic()
        figures = flatten({"train": mean_figures(recent_figures), "validation": validation})
        job.events.put((step, figures, checkpoints))
        recent_figures = []


def _arriving_examples(batch_size: int) -> Iterator[Example]:
    shard = ray.train.get_dataset_shard("train")
    for batch in shard.iter_batches(batch_size=batch_size, batch_format="pyarrow"):
        for message in batch.to_pylist():
            yield unpack(message)


def _validate(trainer: Trainer, data: TrainingData, batch_size: int) -> Figures:
    """Scores this worker's part of the held-out examples, and returns the means over the parts of all workers."""
    examples = data.held_out(dist.get_rank(), dist.get_world_size())
    own_results = list(trainer.validate(in_groups(examples, batch_size)))
    all_results = []
    for worker_results in _from_all(own_results):
        all_results.extend(worker_results)
    return mean_figures(all_results)


def _set_up(job: Assignment) -> tuple[Network, Trainer]:
    torch.manual_seed(job.plan.seed)
    objective = job.data.objective()
    if job.last:
        objective.model.load_state_dict(load_model(job.last).state_dict())
    elif job.start:
        start_from(objective.model, job.start)
    # The buffers never change, and one of them is the whole bank.
    shared = ray.train.torch.prepare_model(objective, parallel_strategy_kwargs={"broadcast_buffers": False})
    trainer = Trainer(shared, job.plan, job.plan.steps)
    if job.last:
        trainer.resume(load_optimiser(job.last), job.last.header["recipe"]["step"])
    return objective.model, trainer


def _from_all(value: Value) -> list[Value]:
    """Returns the value that each worker has passed, in the order of their ranks."""
    values = [value] * dist.get_world_size()
    dist.all_gather_object(values, value)
    return values


def _ranks(model: Network) -> list[dict[str, str]]:
    """Returns each worker's node and a digest of its weights, and checks that the digests agree."""
    vector = torch.nn.utils.parameters_to_vector(model.parameters())
    weights = digest(vector.detach().cpu().numpy().tobytes())
    ranks = _from_all({"node": ray.get_runtime_context().get_node_id()[:8], "weights": weights})
    if any(rank["weights"] != weights for rank in ranks):
        raise TcamError("The workers' weights have drifted apart. Do the nodes differ in hardware or in libraries?")
    return ranks
