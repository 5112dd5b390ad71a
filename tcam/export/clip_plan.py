"""Works out which footage the clip of each selected object shows."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from tcam.export.source import SLACK_S
from tcam.export.timeline import Part, Span, Timeline, timelines_of
from tcam.export.tracks import ObjectIds, ids_of, object_id_of
from tcam.query.selection import Selection
from tcam.query.sql import FINDINGS, among, select
from tcam.types import Row

AWAY_S = 120.0  # a clip skips a longer time in which its object is not in view
WHOLE_S = 0.5  # by which a hit may fall short of its entity's ends, and still be about all of it
_SPAN_COLUMNS = ["object_id", "entity_id", "video_id", "start_s", "end_s"]


@dataclass(frozen=True)
class Clip:
    """The footage of one object."""

    object_id: str
    ids: ObjectIds  # those of its tracks
    findings: list[Row]  # those that are selected
    parts: list[Part]  # in the order in which they play

    @property
    def duration_s(self) -> float:
        return sum(part.duration_s for part in self.parts)


def plan_clips(selection: Selection, pad_s: float) -> list[Clip]:
    """Returns a clip for each object that has a selected finding, in the order of their first findings."""
    annotated = [video for video in selection.archive if video["status"] == "ok" and video["annotation_id"]]
    timelines = timelines_of(annotated)
    selected = _grouped(selection.findings.to_pylist())
    stored = selected if selection.is_whole else _stored_findings(selection, list(selected))

    clips = []
    for object_id, findings in selected.items():
        everything = [*findings, *stored.get(object_id, [])]
        parts = []
        own_timelines = dict.fromkeys(timelines[finding["video_id"]] for finding in findings)
        for timeline in sorted(own_timelines, key=_started_at):
            parts += _parts(timeline, _placed(findings, timeline), _placed(everything, timeline), pad_s)
        clips.append(Clip(object_id, ids_of(everything), findings, parts))
    return clips


def _grouped(findings: list[Row]) -> dict[str, list[Row]]:
    by_object = defaultdict(list)
    for finding in findings:
        by_object[object_id_of(finding)].append(finding)
    return by_object


def _stored_findings(selection: Selection, object_ids: list[str]) -> dict[str, list[Row]]:
    """Returns all findings of these objects, selected or not."""
    if not object_ids:
        return {}
    is_wanted = among("object_id", object_ids)
    return _grouped(select(selection.index, FINDINGS, _SPAN_COLUMNS, is_wanted).to_pylist())


def _started_at(timeline: Timeline) -> float:
    recorded_at: datetime | None = timeline.videos[0]["recorded_at"]
    return recorded_at.timestamp() if recorded_at else 0.0


def _placed(findings: list[Row], timeline: Timeline) -> list[Row]:
    """Returns the findings that are on a timeline, each with its `span` there."""
    placed = []
    for finding in findings:
        offset_s = timeline.starts_s.get(finding["video_id"])
        if offset_s is not None:
            placed.append(finding | {"span": (offset_s + finding["start_s"], offset_s + finding["end_s"])})
    return placed


def _parts(timeline: Timeline, selected: list[Row], everything: list[Row], pad_s: float) -> list[Part]:
    """Returns the footage from an object's first selected finding to its last.

    An entity ends with its file. So if all of one is selected, the object is followed for as long as it stays in view.
    """
    entity_spans = _spans_by("entity_id", everything)
    stays = _joined(entity_spans.values(), AWAY_S)
    wanted: dict[Span, list[Span]] = defaultdict(list)
    for entity_id, (start_s, end_s) in _spans_by("entity_id", selected).items():
        first_s, last_s = entity_spans[entity_id]
        stay = next(stay for stay in stays if stay[0] <= first_s and last_s <= stay[1])
        is_whole = start_s <= first_s + WHOLE_S and end_s >= last_s - WHOLE_S
        wanted[stay].append(stay if is_whole else (start_s, end_s))

    padded = []
    for spans in wanted.values():
        start_s, end_s = _hull(spans)
        padded.append((start_s - pad_s, max(end_s, start_s + 2 * SLACK_S) + pad_s))  # even the briefest has a frame
    seen = _spans_by("video_id", everything)
    return [part for span in _joined(padded, 0.0) for part in timeline.parts(span, seen)]


def _spans_by(column: str, findings: list[Row]) -> dict[str, Span]:
    spans = defaultdict(list)
    for finding in findings:
        spans[finding[column]].append(finding["span"])
    return {key: _hull(own) for key, own in spans.items()}


def _hull(spans: list[Span]) -> Span:
    return min(start_s for start_s, _ in spans), max(end_s for _, end_s in spans)


def _joined(spans: Iterable[Span], within_s: float) -> list[Span]:
    """Returns the spans in order, with those joined that are no further apart than this."""
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span[0] <= joined[-1][1] + within_s:
            joined[-1] = _hull([joined[-1], span])
        else:
            joined.append(span)
    return joined
