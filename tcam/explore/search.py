"""Ranks an index's findings against a sentence: their looks by the encoder, and their motion by their words."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit

from tcam.discovery.bank import prompt_for
from tcam.discovery.naming import SHARPNESS
from tcam.encoders.types import Encoder
from tcam.errors import UsageError
from tcam.explore.sql import FINDINGS, select
from tcam.language.motion import DIRECTIONS, STILL, motions_in, says_moving
from tcam.language.references import reference_in
from tcam.language.sentences import tidy
from tcam.storage import in_parallel
from tcam.tables.index import Index
from tcam.tables.parquet import read_columns
from tcam.tables.schemas import SCHEMAS

HITS = 20
ROWS_AT_ONCE = 256  # as floats, these stay in the cache
# Logits. A mover that looks as much like the sentence as like its best noun has none for its looks.
CONTRARY, UNSAID, OTHER_MANNER, TRUST = -4.0, -1.5, -0.25, 1.0
EVEN_ODDS, SPREAD = -3.0, 2.0  # of the score

_OPPOSITE = {way: DIRECTIONS[place ^ 1] for place, way in enumerate(DIRECTIONS)}
_MANNERS = dict.fromkeys(["walk", "run", "swim", "fl[iy]", "driv", "rid", "skat", "ski", "surf"], OTHER_MANNER)
_MANNERS |= dict.fromkeys(["quick|fast", "slowly"], OTHER_MANNER)
_MANNERS |= dict.fromkeys(["follow|chas", "overtak", "meet", "together"], UNSAID)
_SHOWN = ["uri", "start_s", "end_s", "text", "score", "video_id", "entity_id", "expression_id"]


@dataclass(frozen=True)
class _Query:
    embedding: np.ndarray | None  # None for "something moving left"
    fit_of_motion: Callable[[str], float]


def search(index: Index, encoder: Callable[[], Encoder], text: str, limit: int, where: str | None) -> pa.Table:
    """A row for each of the best movers, with its finding that fits best. Mistakes show before the encoder loads."""
    if not (text := tidy(text)):
        raise UsageError("Say what to search for, such as 'dog running left'.")
    if limit < 1:
        raise UsageError(f"The limit must be 1 or more, not {limit}.")
    allowed: dict[int, pa.Array | None] = dict.fromkeys(index.shards("expressions"))
    if where:
        ids = (
            select(index, FINDINGS, ["shard", "expression_id"], where)
            .group_by("shard")
            .aggregate([("expression_id", "list")])
        )
        allowed = {
            shard.as_py(): each.values for shard, each in zip(ids["shard"], ids["expression_id_list"], strict=True)
        }
    query = _Query(_embedding(encoder, text) if allowed else None, cache(partial(_fit_of_motion, text)))
    parts = in_parallel(lambda shard: _best_of(index, shard, query, limit, allowed[shard]), list(allowed))
    hits = pa.concat_tables([SCHEMAS["expressions"].empty_table().select(_SHOWN), *parts])
    return hits.sort_by([("score", "descending"), ("expression_id", "ascending")])[:limit]


def _embedding(encoder: Callable[[], Encoder], text: str) -> np.ndarray | None:
    return encoder().encode_texts([prompt_for(text)])[0] if reference_in(text, ()).phrase else None


def _fit_of_motion(text: str, motion: str) -> float:
    said, fit = motions_in(motion), 0.0
    for kind in motions_in(text) - said:
        fit += CONTRARY if _OPPOSITE.get(kind) in said else OTHER_MANNER if kind == STILL else UNSAID
    if said == {STILL} and (moves := says_moving(text)) is not False:
        fit += CONTRARY if moves else OTHER_MANNER
    for stem, cost in _MANNERS.items():
        pattern = rf"\b(?:{stem})(?:s|es|e|\w?ing|ly)?\b"
        fit += cost * bool(re.search(pattern, text) and not re.search(pattern, motion))
    return fit


def _best_of(index: Index, shard: int, query: _Query, limit: int, allowed: pa.Array | None) -> pa.Table:
    rows = read_columns(index.shard_file("expressions", shard), [*_SHOWN, "motion"])
    rows = rows if allowed is None else rows.filter(pc.is_in(rows["expression_id"], allowed))
    motions = rows["motion"].fill_null("").combine_chunks().dictionary_encode()
    logits = np.array(list(map(query.fit_of_motion, motions.dictionary.to_pylist())))[motions.indices.to_numpy()]
    logits += TRUST * np.log(rows["score"].to_numpy().clip(1e-6))
    if query.embedding is not None:
        movers = read_columns(index.shard_file("appearances", shard), ["entity_id", "vector", "scale", "baseline"])
        # While a run replaces the shard, a finding may be here before its mover.
        places = pc.index_in(rows["entity_id"], movers["entity_id"].combine_chunks()).fill_null(len(movers))
        logits += np.append(_looks(movers, query.embedding), -np.inf)[places.to_numpy()]
    order = np.argsort(-logits, kind="stable")
    entities = rows["entity_id"].combine_chunks().dictionary_encode().indices.to_numpy()
    best = order[np.sort(np.unique(entities[order], return_index=True)[1])[:limit]]
    scores = pa.array(expit((logits[best] - EVEN_ODDS) / SPREAD), pa.float32())
    return rows.take(best).select(_SHOWN).set_column(_SHOWN.index("score"), "score", scores)


def _looks(movers: pa.Table, embedding: np.ndarray) -> np.ndarray:
    products = [np.zeros(0, np.float32)]
    for chunk in filter(len, movers["vector"].chunks):
        _, offsets, data = chunk.buffers()
        first = int(np.frombuffer(offsets, np.int32)[chunk.offset])
        vectors = np.frombuffer(data, np.int8, len(chunk) * len(embedding), first).reshape(len(chunk), -1)
        parts = (vectors[row : row + ROWS_AT_ONCE] for row in range(0, len(vectors), ROWS_AT_ONCE))
        products += [part.astype(np.float32) @ embedding for part in parts]
    return SHARPNESS * (np.concatenate(products) * movers["scale"].to_numpy() - movers["baseline"].to_numpy())
