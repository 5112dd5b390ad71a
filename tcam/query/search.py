"""Ranks entities and still objects against a sentence. A score is the product of its conditions' probabilities."""

import sys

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
from tcam.query.conditions import Predicate, conditions_of
from tcam.query.config import SEARCH
from tcam.query.descriptions import described_probabilities
from tcam.query.evidence import Query
from tcam.query.hits import LIKELY, allowed_findings, as_hits, best_per_entity, ranked, read_findings, top_rows
from tcam.query.stills import allowed_stills, read_stills
from tcam.stages.annotation_config import AnnotationConfig
from tcam.text.bank import built_in_bank, prompt_for
from tcam.text.sentence_bank import MAX_CHARACTERS
from tcam.text.sentences import tidy


@reads_whole
def search(index: Index, text: str, limit: int, where: str | None) -> pa.Table:
    """Returns a row for each of the best entities, with the finding of it that fits the text best."""
    # Check the arguments first, so that a mistake shows before the encoder loads.
    text = tidy(text)
    if not text:
        raise UsageError("Say what to search for, such as 'dog running left'.")
    if len(text) > MAX_CHARACTERS:
        raise UsageError(f"A search can have up to {MAX_CHARACTERS:,} characters, and this has {len(text):,}.")
    findings = allowed_findings(index, limit, where)
    stills = allowed_stills(index, where)
    if not (findings or stills):
        return ranked(index, [], limit)
    query = _build_query(index, text)

    def search_entities(shard: int) -> pa.Table:
        return _best_entities(index, shard, query, limit, findings[shard])

    def search_stills(shard: int) -> pa.Table:
        return _best_stills(read_stills(index, shard, stills[shard]), query, limit)

    parts = in_parallel(search_entities, list(findings))
    if query.embeddings:
        parts += in_parallel(search_stills, list(stills))
    return ranked(index, parts, limit)


def likely_hits(index: Index, text: str, limit: int | None, where: str | None) -> pa.Table:
    """Returns so many of the best hits, or without a limit all that are more likely right than not."""
    hits = search(index, text, limit or sys.maxsize, where)
    return hits if limit else hits.filter(pc.field("score") > LIKELY)


def _build_query(index: Index, text: str) -> Query:
    """Parses a text and embeds its parts. A plain motion, such as "something moving left", loads no encoder."""
    bank = AnnotationConfig.of(index).action_bank()
    subjects = built_in_bank().nouns + bank.nouns
    nouns = {subject.noun.lower(): subject for subject in subjects}
    conditions = conditions_of(text, bank, nouns)
    texts = conditions.texts
    if not texts:
        return Query(text, conditions, {}, nouns)

    from tcam.devices import best_device  # imports torch

    encoder = load_encoder(index.settings(), best_device(index.device))
    embeddings = encoder.encode_texts([prompt_for(part) for part in texts])
    return Query(text, conditions, dict(zip(texts, embeddings, strict=True)), nouns)


def _best_entities(index: Index, shard: int, query: Query, limit: int, allowed: pa.Array | None) -> pa.Table:
    """Returns the best hits among the entities of a shard.

    Each predicate may hold in a different finding of an entity. A hit shows the finding for the first predicate, and
    its span covers those for all of them.
    """
    findings, appearances, entities = read_findings(index, shard, allowed)
    leads = {text: values[entities] for text, values in query.leads(appearances).items()}
    confidences = findings["score"].to_numpy() ** SEARCH.confidence_power
    predicates = sorted(query.conditions.predicates, key=lambda predicate: predicate.clause.negated)
    actions, action_findings = _read_actions(index, shard, predicates, findings)

    # `shown`, `probabilities` and each array of `predicate_spans_s` have one row for each entity.
    shown = best_per_entity(entities, confidences)
    probabilities = np.ones(len(shown))
    predicate_spans_s = []
    for number, predicate in enumerate(predicates):
        stored = np.full(len(findings), np.nan)
        spans_s = _spans_s(findings)
        if predicate.picture:
            action_probabilities = query.action_probabilities(predicate, actions)
            stored = _best_action_per_finding(action_probabilities, action_findings, entities)
            if not predicate.clause.negated:
                holds = action_probabilities >= SEARCH.span_share * stored[action_findings]
                _narrow_spans(spans_s, action_findings[holds], _spans_s(actions)[holds])
        fits = query.predicate_probabilities(predicate, findings["motion"], leads, stored)

        if number == 0:
            shown = best_per_entity(entities, fits * confidences)
            chosen = shown
        elif predicate.clause.negated:
            chosen = shown  # what the search denies has to be false of the finding that is shown
        else:
            chosen = best_per_entity(entities, fits * confidences)
        probabilities = probabilities * fits[chosen]
        predicate_spans_s.append(spans_s[chosen])
    if not predicates:
        predicate_spans_s.append(_spans_s(findings)[shown])

    looks = confidences * query.looks_probabilities(findings["subject"], leads)
    scores = probabilities * looks[shown]
    scores = np.maximum(scores, confidences[shown] * described_probabilities(index, shard, query, findings.take(shown)))
    top = top_rows(scores, limit)
    top_spans_s = np.array(predicate_spans_s)[:, top]  # (predicates, hits, 2)
    return as_hits(
        findings.take(shown[top]),
        score=scores[top],
        start_s=top_spans_s[:, :, 0].min(axis=0),
        end_s=top_spans_s[:, :, 1].max(axis=0),
    )


def _read_actions(
    index: Index, shard: int, predicates: list[Predicate], findings: pa.Table
) -> tuple[pa.Table, np.ndarray]:
    """Returns the findings' rows of `actions` if a predicate needs them, and for each the row of its finding."""
    uri = index.shard_file("actions", shard)
    if any(predicate.picture for predicate in predicates) and exists(uri):
        actions = read_columns(uri, SCHEMAS["actions"])
    else:
        actions = SCHEMAS["actions"].empty_table()
    finding_rows = pc.index_in(actions["expression_id"], findings["expression_id"].combine_chunks())
    return actions.filter(finding_rows.is_valid()), finding_rows.drop_null().to_numpy()


def _best_action_per_finding(
    action_probabilities: np.ndarray, action_findings: np.ndarray, entities: np.ndarray
) -> np.ndarray:
    """Returns the highest probability among each finding's rows of `actions`.

    A finding without such rows gets 0 if its entity has some elsewhere, and NaN if the entity has none at all.
    """
    has_actions = np.isin(entities, entities[action_findings])
    best = np.where(has_actions, 0.0, np.nan)
    np.fmax.at(best, action_findings, action_probabilities)
    return best


def _narrow_spans(spans_s: np.ndarray, action_findings: np.ndarray, action_spans_s: np.ndarray) -> None:
    """Replaces the span of each finding that has any of these actions by the span that covers them."""
    starts_s = spans_s[:, 0]
    ends_s = spans_s[:, 1]
    starts_s[action_findings] = np.inf
    ends_s[action_findings] = -np.inf
    np.minimum.at(starts_s, action_findings, action_spans_s[:, 0])
    np.maximum.at(ends_s, action_findings, action_spans_s[:, 1])


def _spans_s(rows: pa.Table) -> np.ndarray:
    return np.column_stack([rows["start_s"].to_numpy(), rows["end_s"].to_numpy()])


def _best_stills(stills: pa.Table, query: Query, limit: int) -> pa.Table:
    """Returns the best hits among some still objects."""
    leads = query.leads(stills)
    confidences = stills["score"].to_numpy() ** SEARCH.confidence_power
    scores = query.looks_probabilities(stills["subject"], leads) * confidences
    no_actions = np.full(len(stills), np.nan)
    for predicate in query.conditions.predicates:
        scores = scores * query.predicate_probabilities(predicate, stills["motion"], leads, no_actions)
    top = top_rows(scores, limit)
    return as_hits(stills.take(top), score=scores[top])
