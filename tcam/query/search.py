"""Ranks entities and still objects against a sentence. A score is the product of its conditions' probabilities."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tcam.errors import UsageError
from tcam.index.changes import reads_whole
from tcam.index.parquet import read_columns
from tcam.index.reader import Index
from tcam.index.schemas import SCHEMAS
from tcam.io.storage import exists, in_parallel
from tcam.models.encoders import load_encoder
from tcam.query.conditions import conditions_of
from tcam.query.config import SEARCH
from tcam.query.evidence import Query
from tcam.query.hits import allowed_findings, as_hits, best_of_each, ranked, read_findings
from tcam.query.stills import allowed_stills, read_stills
from tcam.stages.annotation_config import AnnotationConfig
from tcam.text.bank import built_in_bank, prompt_for
from tcam.text.sentence_bank import MAX_CHARACTERS
from tcam.text.sentences import tidy


@reads_whole
def search(index: Index, text: str, limit: int, where: str | None) -> pa.Table:
    """A row for each of the best entities, with its finding that fits best. Mistakes show before the encoder loads."""
    if not (text := tidy(text)):
        raise UsageError("Say what to search for, such as 'dog running left'.")
    if len(text) > MAX_CHARACTERS:
        raise UsageError(f"A search can have up to {MAX_CHARACTERS:,} characters, and this has {len(text):,}.")
    allowed = allowed_findings(index, limit, where)
    stills = allowed_stills(index, where)
    if not (allowed or stills):
        return ranked(index, [], limit)
    query = _query(index, text)
    parts = in_parallel(lambda shard: _best_entities(index, shard, query, limit, allowed[shard]), list(allowed))
    if query.embeddings:
        parts += in_parallel(
            lambda shard: _best_stills(read_stills(index, shard, stills[shard]), query, limit), list(stills)
        )
    return ranked(index, parts, limit)


def _query(index: Index, text: str) -> Query:
    bank = AnnotationConfig.of(index).action_bank()
    nouns = {subject.noun.lower(): subject for subject in (*built_in_bank().nouns, *bank.nouns)}
    conditions = conditions_of(text, bank, nouns)
    if not (texts := conditions.texts):
        return Query(conditions, {}, nouns)
    from tcam.devices import best_device  # imports torch

    embeddings = load_encoder(index.settings(), best_device(index.device)).encode_texts(list(map(prompt_for, texts)))
    return Query(conditions, dict(zip(texts, embeddings, strict=True)), nouns)


def _best_entities(index: Index, shard: int, query: Query, limit: int, allowed: pa.Array | None) -> pa.Table:
    """Each thing that an entity has to do may hold in another of its findings. The span covers them all."""
    rows, stored, owners = read_findings(index, shard, allowed)
    leads = {text: values[owners] for text, values in query.leads(stored).items()}
    sureness, doings = rows["score"].to_numpy() ** SEARCH.confidence_power, query.conditions.doings
    actions = SCHEMAS["actions"].empty_table()
    if any(each.picture for each in doings) and exists(uri := index.shard_file("actions", shard)):
        actions = read_columns(uri, SCHEMAS["actions"])
    findings = pc.index_in(actions["expression_id"], rows["expression_id"].combine_chunks())
    actions, findings = actions.filter(findings.is_valid()), findings.drop_null().to_numpy()

    best = best_of_each(owners, sureness)
    chances, asserted = np.ones(len(best)), list[np.ndarray]()
    for doing in sorted(doings, key=lambda each: each.clause.negated):
        of_findings, spans_s = np.full(len(rows), np.nan), _spans_s(rows)
        if doing.picture:
            of_actions = query.by_action(doing, actions)
            of_findings[np.isin(owners, owners[findings])] = 0
            np.fmax.at(of_findings, findings, of_actions)
            holds = (of_actions >= SEARCH.span_share * of_findings[findings]) & (not doing.clause.negated)
            spans_s[findings[holds]] = np.inf, -np.inf
            np.minimum.at(spans_s[:, 0], findings[holds], _spans_s(actions)[holds, 0])
            np.maximum.at(spans_s[:, 1], findings[holds], _spans_s(actions)[holds, 1])
        fits = query.by_doing(doing, rows["motion"], leads, of_findings)
        # What is denied has to be false of the finding that is shown.
        own = best if doing.clause.negated and asserted else best_of_each(owners, fits * sureness)
        best, chances = best if asserted else own, chances * fits[own]
        asserted.append(spans_s[own])
    scores = chances * (sureness * query.by_looks(rows["subject"], leads))[best]
    top, spans_s = np.argsort(-scores, kind="stable")[:limit], np.array(asserted or [_spans_s(rows)[best]])
    span = {"start_s": spans_s[:, top, 0].min(axis=0), "end_s": spans_s[:, top, 1].max(axis=0)}
    return as_hits(rows.take(best[top]), score=scores[top], **span)


def _spans_s(rows: pa.Table) -> np.ndarray:
    return np.column_stack([rows["start_s"].to_numpy(), rows["end_s"].to_numpy()])


def _best_stills(rows: pa.Table, query: Query, limit: int) -> pa.Table:
    leads = query.leads(rows)
    scores = query.by_looks(rows["subject"], leads) * rows["score"].to_numpy() ** SEARCH.confidence_power
    for doing in query.conditions.doings:
        scores = scores * query.by_doing(doing, rows["motion"], leads, np.full(len(rows), np.nan))
    top = np.argsort(-scores, kind="stable")[:limit]
    return as_hits(rows.take(top), score=scores[top])
