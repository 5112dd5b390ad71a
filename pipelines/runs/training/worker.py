"""What each Ray Train worker runs.

Checkpoints and figures go to the driver through a queue. It alone writes the run's folder, so that folder needs no
sharing, and a worker that dies cannot leave half a checkpoint.
"""

import time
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
from tcam.training.trainer import Trainer, mean_figures, start_from
from tcam.training.types import TrainingData, in_groups

LOG_EVERY_STEPS = 20

Value = TypeVar("Value")


@dataclass(frozen=True, kw_only=True)
class Assignment:
    data: TrainingData
    plan: TrainSettings  # with the steps and the batch worked out
    about: dict[str, Any]  # for the header of a model file
    start: ModelFile | None
    last: ModelFile | None  # the checkpoint to go on from
    best_score: float
    threads: int
    events: Queue  # of the step, its figures and any checkpoints; as plain values, or the queue would import torch


def train_worker(config: dict[str, Any]) -> None:
    job: Assignment = ray.get(config["assignment"])
    plan, rank, workers = job.plan, dist.get_rank(), dist.get_world_size()
    torch.set_num_threads(job.threads)
    torch.set_flush_denormal(True)  # decayed weights would otherwise slow a CPU several times over
    model, trainer = _set_up(job)

    size = plan.batch_clips // workers
    arrivals = ray.train.get_dataset_shard("train").iter_batches(batch_size=size, batch_format="pyarrow")
    examples = (unpack(message) for batch in arrivals for message in batch.to_pylist())
    batches = job.data.batches(examples, size, np.random.default_rng((plan.seed, rank, trainer.done)))
    report_steps = {-(-plan.steps * number // plan.reports) for number in range(1, plan.reports + 1)}
    recent, best_score, saved_at = [], job.best_score, time.monotonic()
    for batch in islice(batches, plan.steps - trainer.done):
        recent.append((trainer.step(batch), 1))
        step = trainer.done
        progress: dict[str, Any] = {}
        if step in report_steps:
            held_out = in_groups(job.data.held_out(rank, workers), size)
            parts = _from_all(list(trainer.validate(held_out)))
            progress = {"validation": mean_figures(pair for part in parts for pair in part), "ranks": _ranks(model)}
        due = step in report_steps or time.monotonic() - saved_at > plan.checkpoint_s
        if rank or not (due or step % LOG_EVERY_STEPS == 0):
            recent = recent[-LOG_EVERY_STEPS:]
            continue
        about = job.about | {"recipe": job.about["recipe"] | {"workers": workers, "step": step} | progress}
        checkpoints = {}
        if progress and progress["validation"]["score"] >= best_score:
            best_score, checkpoints[BEST] = progress["validation"]["score"], dump_model(model, about)
        if due:
            checkpoints[LAST], saved_at = dump_model(model, about, trainer.state()), time.monotonic()
        figures = flatten({"train": mean_figures(recent), "validation": progress.get("validation", {})})
        job.events.put((step, figures, checkpoints))
        recent = []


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
    values = [value] * dist.get_world_size()
    dist.all_gather_object(values, value)
    return values


def _ranks(model: Network) -> list[dict[str, str]]:
    """Each worker's node, and a digest of its weights."""
    weights = digest(torch.nn.utils.parameters_to_vector(model.parameters()).detach().cpu().numpy().tobytes())
    ranks = _from_all({"node": ray.get_runtime_context().get_node_id()[:8], "weights": weights})
    if any(rank["weights"] != weights for rank in ranks):
        raise TcamError("The workers' weights have drifted apart. Do the nodes differ in hardware or in libraries?")
    return ranks
