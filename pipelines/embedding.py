"""Embeds sentences in a Ray task, on a GPU where there is one."""

import os
from collections.abc import Sequence

import ray

from pipelines.cluster import Resources, claim_device
from pipelines.terminal import console, waiting
from tcam.encoders import ENCODERS
from tcam.encoders.cache import save_embeddings
from tcam.settings import Settings
from tcam.storage import exists

MANY = 1000


def store_embeddings(texts: Sequence[str], uri: str, settings: Settings) -> None:
    """Unless they are there already."""
    if exists(uri):
        return
    gpus = min(1, Resources.of_cluster().gpus)
    if len(texts) > MANY and not gpus:
        console.print(
            f"Embedding {len(texts):,} sentences. Without a GPU, each new one takes about a tenth of a second."
        )
    with waiting("Embedding sentences"):
        ray.get(_embed.options(num_gpus=gpus).remote(texts, uri, settings))


@ray.remote(num_cpus=1, max_calls=1)
def _embed(texts: Sequence[str], uri: str, settings: Settings) -> None:
    device = claim_device(threads=min(8, os.cpu_count() or 1))  # nothing else of this run is at work
    save_embeddings(ENCODERS[settings.encoder](settings, device), texts, uri)
