"""Finds the objects that look like an example: an entity of the index, or a picture."""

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
from tcam.query.evidence import map_distinct
from tcam.query.hits import allowed_findings, as_hits, best_per_entity, ranked, read_findings, top_rows
from tcam.query.stills import allowed_stills, read_stills
from tcam.query.vectors import products
from tcam.text.bank import built_in_bank


@reads_whole
def search_like(index: Index, example: str, limit: int, where: str | None) -> pa.Table:
    """Returns the objects that look most like the example. An entity is not among its own hits."""
    allowed = allowed_findings(index, limit, where)
    stills = allowed_stills(index, where)
    embedding, subject = _read_example(index, example)
    families = {entry.noun: entry.general for entry in built_in_bank().nouns}

    def prior_odds(other: str) -> float:
        if subject in families and other in families and families[other] != families[subject]:
            return SEARCH.other_label_odds
        return 1.0

    def best_hits(rows: pa.Table, cosines: np.ndarray) -> pa.Table:
        prior_logits = np.log(map_distinct(rows["subject"], prior_odds))
        logits = SEARCH.cosine_logits * (cosines - SEARCH.even_cosine) + prior_logits
        top = top_rows(logits, limit)
        return as_hits(rows.take(top), score=expit(logits[top]))

    def search_entities(shard: int) -> pa.Table:
        findings, appearances, entities = read_findings(index, shard, allowed[shard])
        best = best_per_entity(entities, findings["score"].to_numpy())
        is_other = findings["entity_id"].take(best).to_numpy() != example
        best = best[is_other]
        cosines = products(appearances, embedding[None])[:, 0]
        return best_hits(findings.take(best), cosines[entities[best]])

    def search_stills(shard: int) -> pa.Table:
        rows = read_stills(index, shard, stills[shard])
        cosines = products(rows, embedding[None])[:, 0]
        return best_hits(rows, cosines)

    parts = in_parallel(search_entities, list(allowed))
    parts += in_parallel(search_stills, list(stills))
    return ranked(index, parts, limit)


def _read_example(index: Index, example: str) -> tuple[np.ndarray, str | None]:
    """Returns the embedding of an example, and its subject. A picture has no subject."""
    entity = _read_entity(index, example)
    if entity:
        return entity
    return _embed_picture(index, example), None


def _read_entity(index: Index, entity_id: str) -> tuple[np.ndarray, str] | None:
    """Returns the embedding and the subject of an entity, or None if the index has no entity with this id."""
    video_id = entity_id.rpartition("-")[0]  # an entity's id starts with that of its video
    videos = index.video_table(["video_id", "shard", "duration_s"])
    is_entity = pc.field("entity_id") == entity_id
    for video in videos.filter(pc.field("video_id") == video_id).to_pylist():
        appearances = index.rows_of("appearances", video).filter(is_entity).to_pylist()
        entities = index.rows_of("entities", video).filter(is_entity).to_pylist()
        if appearances and entities:
            appearance = appearances[0]
            embedding = np.frombuffer(appearance["vector"], np.int8) * np.float32(appearance["scale"])
            return embedding, entities[0]["subject"]
    return None


def _embed_picture(index: Index, location: str) -> np.ndarray:
    image = _read_picture(location)

    from tcam.devices import best_device  # imports torch

    encoder = load_encoder(index.settings(), best_device(index.device))
    return encoder.encode_images([image])[0][0]


def _read_picture(location: str) -> np.ndarray:
    uri = absolute(location)
    if not exists(uri) or is_folder(uri):
        raise UsageError(f"{location!r} is neither an entity of this index nor a picture file.")
    data = read_bytes(uri)
    try:
        upright = ImageOps.exif_transpose(Image.open(BytesIO(data)))
        return np.array(upright.convert("RGB"))
    except (OSError, Image.DecompressionBombError):
        raise UsageError(f"{location} is not a picture that can be read, such as a JPEG or a PNG.") from None
