"""Events that no entity has: crossings that a person has added, and the stays of what is parked in a zone.

Each comes with a row that stands in for its entity, so that a condition can choose it like any other.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tcam.captioning.labels import find_noun
from tcam.index.corrections.reading import CorrectedIndex
from tcam.index.schemas import schema_of
from tcam.query.counts import geometry
from tcam.query.counts.areas import ZONE, Area
from tcam.query.counts.config import COUNTING
from tcam.query.counts.footage import Footage
from tcam.query.counts.review import crossings_to_add
from tcam.text.bank import Subject, built_in_bank
from tcam.tracking.recordings import MAX_GAP_S, gap_s
from tcam.types import Row

_SHARED = ["video_id", "object_id", "label", "score", "start_s", "end_s"]
_STILLS = [*_SHARED, "x0", "x1", "y1"]
STAND_INS = schema_of("entities", [*_SHARED, "entity_id", "subject", "category"]).append(pa.field("moving", pa.bool_()))


def added_crossings(index: CorrectedIndex, footage: Footage, areas: dict[str, list[Area]]) -> list[Row]:
    """Returns a row for each, with the columns of both an event and a stand-in. Its ids are that of its correction."""
    videos = {video["video_id"]: video for video in footage.videos}
    rows = []
    for added, line, direction in crossings_to_add(index, videos, areas):
        video = videos[added["video_id"]]
        row = {"video_id": video["video_id"], "entity_id": added["correction_id"], "object_id": added["correction_id"]}
        row |= {"label": added["text"], "subject": added["text"], "category": added["category"]}
        row |= {"score": 1.0, "moving": True, "start_s": added["time_s"], "end_s": added["time_s"]}
        row |= {"video": video["number"], "area": line.name, "direction": direction, "is_parked": False}
        rows.append(row | {"axis_s": video["origin_s"] + added["time_s"]})
    return rows


def parked_stays(index: CorrectedIndex, footage: Footage, areas: dict[str, list[Area]]) -> Iterator[list[Row]]:
    """Yields the stays of the still people, animals, vehicles and machines in zones, a shard at a time."""
    by_shard: dict[int, dict[str, Row]] = defaultdict(dict)
    for video in footage.videos:
        if any(area.kind == ZONE for area in areas[video["camera"]]):
            by_shard[video["shard"]][video["video_id"]] = video
    handovers_s = _handovers_s(footage)

    for shard, videos in by_shard.items():
        stills_by_video = defaultdict(list)
        rows = index.shard_rows("still_objects", shard, _STILLS)
        for still in rows.filter(pc.field("score") >= COUNTING.parked_score).to_pylist():
            if still["video_id"] in videos and _is_parked(still, videos[still["video_id"]]):
                stills_by_video[still["video_id"]].append(still)
        stays: list[Row] = []
        for video_id, stills in stills_by_video.items():
            video = videos[video_id]
            stays += _stays(video, stills, areas[video["camera"]], handovers_s.get(video_id, np.inf))
        yield stays


def _is_parked(still: Row, video: Row) -> bool:
    """Glimpses of passing cars are still objects too, and so is street furniture."""
    is_lasting = still["end_s"] - still["start_s"] >= min(COUNTING.parked_s, video["duration_s"] / 2)
    subject = _subject_of(still["label"])
    return is_lasting and subject is not None and subject.category != "thing"


@cache
def _subject_of(label: str) -> Subject | None:
    subjects = {subject.noun: subject for subject in built_in_bank().nouns}
    noun = find_noun(label, subjects)
    return subjects[noun] if noun else None


def _handovers_s(footage: Footage) -> dict[str, float]:
    """Returns when the next counted file takes over from each video, so that nothing is parked in both at once."""
    counted = {video["video_id"] for video in footage.videos}
    handovers_s: dict[str, float] = {}
    for recording in footage.recordings:
        for before, video in recording:
            if not before or video["video_id"] not in counted or _is_repeated(video):
                continue
            if video["overlap_s"] or gap_s(before, video) >= -MAX_GAP_S:
                handovers_s[before["video_id"]] = video["origin_s"]
    return handovers_s


def _is_repeated(video: Row) -> bool:
    """Tells whether an earlier file shows all of a video."""
    return (video["overlap_s"] or 0) >= video["duration_s"]


def _stays(video: Row, stills: list[Row], areas: list[Area], handover_s: float) -> Iterator[Row]:
    if _is_repeated(video):
        return
    spans_s = np.array(video["spans_s"])
    if video["overlap_s"] and spans_s[0, 0] <= video["origin_s"] + video["overlap_s"]:
        spans_s[0, 0] = video["origin_s"]  # the file before has handed over at this one's start
    feet_px = np.array([((still["x0"] + still["x1"]) / 2, still["y1"]) for still in stills])
    xy = feet_px / (video["width"], video["height"])

    for zone in areas:
        if zone.kind != ZONE:
            continue
        for number in np.flatnonzero(geometry.is_in_zone(zone, xy)):
            still = stills[number]
            from_s = video["origin_s"] + still["start_s"]
            to_s = min(video["origin_s"] + still["end_s"], handover_s)
            for start_s, end_s in spans_s.clip(from_s, max(from_s, to_s)).tolist():
                if end_s > start_s:
                    yield _stay(video, still, zone, start_s, end_s) | {"entity_id": f"{zone.name} {number} {start_s}"}


def _stay(video: Row, still: Row, zone: Area, start_s: float, end_s: float) -> Row:
    subject = _subject_of(still["label"])
    assert subject is not None
    stand_in = still | {
        "label": subject.general,
        "subject": subject.noun,
        "category": subject.category,
        "moving": False,
    }
    event = {"video": video["number"], "area": zone.name, "axis_s": start_s, "duration_s": end_s - start_s}
    return stand_in | event | {"is_parked": True}
