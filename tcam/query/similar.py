"""Finds the objects that look like an example: an entity of the index, or a picture."""

from contextlib import suppress
from io import BytesIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from PIL import Image, ImageOps
from scipy.special import expit

from tcam.errors import UsageError
from tcam.index.changes import reads_whole
from tcam.index.reader import Index
from tcam.io.storage import absolute, exists, in_parallel, is_folder, read_bytes
from tcam.models.encoders import load_encoder
from tcam.query.config import SEARCH
from tcam.query.evidence import for_each
from tcam.query.hits import allowed_findings, as_hits, best_of_each, ranked, read_findings
from tcam.query.stills import allowed_stills, read_stills
from tcam.query.vectors import products
from tcam.text.bank import built_in_bank


@reads_whole
def search_like(index: Index, example: str, limit: int, where: str | None) -> pa.Table:
    """An entity is not among its own hits."""
    allowed = allowed_findings(index, limit, where)
    stills = allowed_stills(index, where)
    embedding, subject = _entity(index, example) or (_picture(index, example), None)
    families = {each.noun: each.general for each in built_in_bank().nouns}

    def odds(other: str) -> float:
        differs = subject in families and other in families and families[other] != families[subject]
        return SEARCH.other_label_odds if differs else 1.0

    def hits(rows: pa.Table, cosines: np.ndarray) -> pa.Table:
        logits = SEARCH.cosine_logits * (cosines - SEARCH.even_cosine) + np.log(for_each(rows["subject"], odds))
        top = np.argsort(-logits, kind="stable")[:limit]
        return as_hits(rows.take(top), score=expit(logits[top]))

    def of_shard(shard: int) -> pa.Table:
        rows, stored, owners = read_findings(index, shard, allowed[shard])
        best = best_of_each(owners, rows["score"].to_numpy())
        best = best[rows["entity_id"].take(best).to_numpy() != example]
        return hits(rows.take(best), products(stored, embedding[None])[owners[best], 0])

    def of_stills(shard: int) -> pa.Table:
        rows = read_stills(index, shard, stills[shard])
        return hits(rows, products(rows, embedding[None])[:, 0])

    return ranked(index, in_parallel(of_shard, list(allowed)) + in_parallel(of_stills, list(stills)), limit)


def _entity(index: Index, entity_id: str) -> tuple[np.ndarray, str] | None:
    """Its appearance and its subject. An entity's id starts with that of its video."""
    videos = index.video_table(["video_id", "shard", "duration_s"])
    for video in videos.filter(pc.field("video_id") == entity_id.rpartition("-")[0]).to_pylist():
        own = (
            index.rows_of(name, video).filter(pc.field("entity_id") == entity_id)
            for name in ("appearances", "entities")
        )
        for stored, entity in zip(*(each.to_pylist() for each in own), strict=False):
            return np.frombuffer(stored["vector"], np.int8) * np.float32(stored["scale"]), entity["subject"]
    return None


def _picture(index: Index, location: str) -> np.ndarray:
    if not exists(uri := absolute(location)) or is_folder(uri):
        raise UsageError(f"{location!r} is neither an entity of this index nor a picture file.")
    data, image = read_bytes(uri), None
    with suppress(OSError, Image.DecompressionBombError):
        image = np.array(ImageOps.exif_transpose(Image.open(BytesIO(data))).convert("RGB"))
    if image is None:
        raise UsageError(f"{location} is not a picture that can be read, such as a JPEG or a PNG.")
    from tcam.devices import best_device  # imports torch

    return load_encoder(index.settings(), best_device(index.device)).encode_images([image])[0][0]
