"""Ranks findings and still objects against a sentence: their looks by the encoder, and their motion by words."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tcam.encoders import load_encoder
from tcam.errors import UsageError
from tcam.index.parquet import read_columns
from tcam.index.reader import Index
from tcam.index.schemas import SCHEMAS, schema_of
from tcam.io.storage import in_parallel
from tcam.query.sql import FINDINGS, select
from tcam.text.bank import AT_REST, built_in_bank, prompt_for
from tcam.text.references import reference_in
from tcam.text.scoring import LOGIT_SCALE, SEARCH_SCORER, motion_by_caption
from tcam.text.sentences import tidy

HITS = 20
OTHER_CATEGORY_ODDS = 0.05
ROWS_AT_ONCE = 256  # as floats, these stay in the cache

_SHOWN = ["uri", "start_s", "end_s", "text", "score", "video_id", "entity_id", "expression_id"]
_EMBEDDED = ["entity_id", "vector", "scale", "baseline"]


@dataclass(frozen=True)
class _Query:
    embedding: np.ndarray | None  # None for "something moving left"
    motion: Callable[[str], float]


def search(index: Index, text: str, limit: int, where: str | None) -> pa.Table:
    """A row for each of the best entities, with its finding that fits best. Mistakes show before the encoder loads."""
    if not (text := tidy(text)):
        raise UsageError("Say what to search for, such as 'dog running left'.")
    if limit < 1:
        raise UsageError(f"The limit must be 1 or more, not {limit}.")
    allowed: dict[int, pa.Array | None] = dict.fromkeys(index.shards("expressions"))
    if where:
        meeting = select(index, FINDINGS, ["shard", "expression_id"], where)
        shards, ids = meeting.group_by("shard").aggregate([("expression_id", "list")]).columns
        allowed = {shard.as_py(): each.values for shard, each in zip(shards, ids, strict=True)}
    embedding = None
    if allowed and reference_in(text, ()).phrase:
        from tcam.devices import best_device  # imports torch

        [embedding] = load_encoder(index.settings(), best_device()).encode_texts([prompt_for(text)])
    query = _Query(embedding, cache(partial(motion_by_caption, text)))
    parts = in_parallel(lambda shard: _best_of(index, shard, query, limit, allowed[shard]), list(allowed))
    if embedding is not None and not where:
        parts += in_parallel(lambda uri: _best_stills(uri, text, embedding, limit), index.files("still_objects"))
    hits = pa.concat_tables([schema_of("expressions", _SHOWN).empty_table(), *parts])
    return hits.sort_by([("score", "descending"), ("expression_id", "ascending")])[:limit]


def _best_of(index: Index, shard: int, query: _Query, limit: int, allowed: pa.Array | None) -> pa.Table:
    rows = read_columns(index.shard_file("expressions", shard), schema_of("expressions", [*_SHOWN, "motion"]))
    rows = rows if allowed is None else rows.filter(pc.is_in(rows["expression_id"], allowed))
    motions = rows["motion"].fill_null("").combine_chunks().dictionary_encode()
    motion = np.array(list(map(query.motion, motions.dictionary.to_pylist())))[motions.indices.to_numpy()]
    appearance = np.ones(len(rows))
    if query.embedding is not None:
        stored = read_columns(index.shard_file("appearances", shard), schema_of("appearances", _EMBEDDED))
        # While a run replaces the shard, a finding may be here before its entity.
        places = pc.index_in(rows["entity_id"], stored["entity_id"].combine_chunks()).fill_null(len(stored))
        appearance = np.append(_appearance(stored, query.embedding), 0)[places.to_numpy()]
    scores = SEARCH_SCORER.score(appearance, motion, rows["score"].to_numpy().clip(1e-6))
    order = np.argsort(-scores, kind="stable")
    entities = rows["entity_id"].combine_chunks().dictionary_encode().indices.to_numpy()
    best = order[np.sort(np.unique(entities[order], return_index=True)[1])[:limit]]
    hits = rows.take(best).select(_SHOWN)
    return hits.set_column(_SHOWN.index("score"), "score", pa.array(scores[best], pa.float32()))


def _best_stills(uri: str, text: str, embedding: np.ndarray, limit: int) -> pa.Table:
    """They have no entity and no expression. A driver looks like his car, so one of another category ranks lower."""
    rows, categories = read_columns(uri, SCHEMAS["still_objects"]), _categories()
    asked, labels = (
        categories.get(reference_in(text, categories).noun or ""),
        rows["label"].combine_chunks().dictionary_encode(),
    )
    differs = [asked is not None and categories.get(each, asked) != asked for each in labels.dictionary.to_pylist()]
    odds = np.where(differs, OTHER_CATEGORY_ODDS, 1)[labels.indices.to_numpy()]
    motion = motion_by_caption(text, AT_REST.text)
    scores = SEARCH_SCORER.score(odds * _appearance(rows, embedding), motion, rows["score"].to_numpy())
    best = np.argsort(-scores, kind="stable")[:limit]
    hits = [
        row | {"text": f"{row['label']} {AT_REST.text}", "score": score}
        for row, score in zip(rows.take(best).to_pylist(), scores[best].tolist(), strict=True)
    ]
    return pa.Table.from_pylist(hits, schema_of("expressions", _SHOWN))


@cache
def _categories() -> dict[str, str]:
    return {subject.noun: subject.category for subject in built_in_bank().nouns}


def _appearance(stored: pa.Table, embedding: np.ndarray) -> np.ndarray:
    products = [np.zeros(0, np.float32)]
    for chunk in filter(len, stored["vector"].chunks):
        _, offsets, data = chunk.buffers()
        first = int(np.frombuffer(offsets, np.int32)[chunk.offset])
        vectors = np.frombuffer(data, np.int8, len(chunk) * len(embedding), first).reshape(len(chunk), -1)
        parts = (vectors[row : row + ROWS_AT_ONCE] for row in range(0, len(vectors), ROWS_AT_ONCE))
        products += [part.astype(np.float32) @ embedding for part in parts]
    cosines = np.concatenate(products) * stored["scale"].to_numpy()
    return SEARCH_SCORER.appearance(LOGIT_SCALE * cosines, LOGIT_SCALE * stored["baseline"].to_numpy())
