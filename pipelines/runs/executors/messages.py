"""Carries our own types between the stages of a Ray Data pipeline.

Ray would flatten their arrays into columns. Each travels as one opaque row instead, and none is ever stored.
"""

import pickle
from collections.abc import Iterator, Sequence
from typing import Any, cast

import pyarrow as pa
import ray.data

Message = dict[str, Any]

MAX_BLOCKS = 10_000


def pack(value: object) -> Message:
    return {"pickle": pickle.dumps(value, pickle.HIGHEST_PROTOCOL)}


def unpack(message: Message) -> Any:
    return pickle.loads(message["pickle"])


def batch_of(values: Sequence[object]) -> pa.Table:
    messages = [pack(value) for value in values]
    return pa.Table.from_pylist(messages, pa.schema({"pickle": pa.binary()}))


def send(values: Sequence[object]) -> ray.data.Dataset:
    """Starts a pipeline. A block is what a worker takes at a time, and each result is a block of its own."""
    dataset = ray.data.from_items([pack(value) for value in values], override_num_blocks=min(len(values), MAX_BLOCKS))
    # Ray holds a task's results back until they fill a block, which the receipts of a whole video never do.
    dataset.context.target_max_block_size = 1
    return dataset


def receive(dataset: ray.data.Dataset) -> Iterator[Any]:
    """Runs a pipeline, and yields each value as soon as it is ready."""
    for batch in dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        for message in cast(pa.Table, batch).to_pylist():
            yield unpack(message)
