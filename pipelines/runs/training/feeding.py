"""Makes training examples on Ray Data.

Ray's own actors unpickle the pipeline too. So it names only this module, and holds the data by reference: neither then
makes them import torch.
"""

import math
from typing import Any

import cv2
import numpy as np
import pyarrow as pa
import ray
import ray.data

from pipelines.runs.executors.cluster import Resources, refuse_restart
from pipelines.runs.executors.messages import MAX_BLOCKS, Message, pack
from tcam.training.types import TrainingData

CLIPS_PER_BLOCK = 16
FEEDERS_PER_WORKER = 6


def examples_of(data: TrainingData, numbers: range, workers: int) -> ray.data.Dataset:
    """Returns a pipeline that makes the examples with these numbers."""
    blocks = min(math.ceil(len(numbers) / CLIPS_PER_BLOCK), MAX_BLOCKS)
    # Actors, because Ray would end a task's worker whenever training holds it up, and start one anew.
    pool = Resources.of_cluster("cpu").feeders(min(blocks, FEEDERS_PER_WORKER * workers))
    tables = [pa.table({"number": block}) for block in np.array_split(np.array(numbers), blocks)]
    return ray.data.from_blocks(tables).map(Feed, fn_constructor_args=([ray.put(data)],), **pool.options())


class Feed:
    """An actor that turns the number of an example into that example."""

    def __init__(self, references: list[ray.ObjectRef]) -> None:
        refuse_restart()
        cv2.setNumThreads(1)
        [self.data] = ray.get(references)

    def __call__(self, row: dict[str, Any]) -> Message:
        return pack(self.data.example(int(row["number"])))
