"""Real runs over real files, in which made-up clips stand in for the work of the models."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np

from pipelines.runs import checking, indexing
from tcam.archive.content import content_id
from tcam.index.assembly import Assembly
from tcam.io.storage import replace_bytes

from support.staged import annotated, extracted, random_clip


def clip_of(staged):
    """It follows from the file's content."""
    return random_clip(1 + int(content_id(staged.row["uri"]), 16) % 3, 2)


def work(publisher, plan, statistics, *_):
    for _, uri in plan.annotation.to_embed(False) if plan.annotation else ():
        embed(None, None, None, uri)
    for staged in plan.queue:
        if staged.new_clips:
            Assembly(staged).note_content(content_id(staged.row["uri"]))
            staged = extracted(staged, [[clip_of(staged)]] if staged.row["size_bytes"] else [], plan.settings)
        if plan.annotation and staged.row["status"] == "ok":
            staged = annotated(staged, plan.annotation.annotation_id)
        publisher.publish([staged])
        statistics.count([staged])


def embed(executor, settings, texts, uri, reporter=None):
    replace_bytes(uri, b"")
    np.save(uri, np.zeros(1))


@contextmanager
def made_up_models():
    with (
        patch.object(indexing, "_work", work),
        patch.object(indexing, "fetch_models"),
        patch.object(checking, "open_executor"),
        patch.object(checking, "store_embeddings", embed),
    ):
        yield
