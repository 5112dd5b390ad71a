"""Links the detections of one clip into objects, and gives each a box on every frame in between.

Point tracks link a detection to the next where that is beyond doubt. The trajectories of those runs settle the rest.
"""

from dataclasses import replace
from functools import cache, partial
from itertools import pairwise
from typing import TypeVar

import numpy as np
from scipy.optimize import linear_sum_assignment

from tcam import boxes
from tcam.instances.detected.config import LINKING
from tcam.instances.detected.objects import DetectedObject, Detection
from tcam.instances.detected.trajectories import (
    colour_affinity,
    label_affinity,
    log_odds,
    trajectory_affinity,
    within_reach,
)
from tcam.models.points.boxes import BoxPropagator
from tcam.models.points.texture import box_correlation
from tcam.tracking.masks.colours import ColourHistogram
from tcam.tracking.masks.from_boxes import core_mask
from tcam.types import Detections, ExtractedClip

Item = TypeVar("Item")


def link_detections(clip: ExtractedClip, propagator: BoxPropagator) -> list[DetectedObject]:
    """The surest come first."""
    by_frame = [_whole_objects(clip, at, found) for at, found in clip.detections.items()]
    links: dict[Detection, Detection] = {}
    for before, after in pairwise(by_frame):
        links |= _next_detections(clip, before, after, propagator)
    detections = [each for found in by_frame for each in found]
    runs = [DetectedObject(chain, clip, propagator) for chain in _chains(detections, links)]
    objects = _joined([run for run in runs if run.score >= LINKING.sure_score])
    kept: list[DetectedObject] = []
    for each in sorted(objects, key=lambda one: -one.score):
        # What was never detected is left to Motion Field Attention, unless there are too few frames for tracks.
        score = each.score if clip.field.is_sparse else each.labels.total()
        if score >= LINKING.min_total_score and not _is_duplicate(each, kept):
            kept.append(each)
    for number, each in enumerate(kept):
        kept[number] = _prolonged(each, kept)
    return kept


def _prolonged(found: DetectedObject, objects: list[DetectedObject]) -> DetectedObject:
    """For as long as the points on it are tracked, whether the detector sees it or not, up to any other object."""
    followed = []
    for end, way in ((found.detections[0], -1), (found.detections[-1], 1)):
        limit = found.propagator.followed_until(end.position, end.box_px, way)
        for step, box in enumerate(found.propagator.by_tracks(end.box_px, end.position, limit)):
            if (at := end.position + way * step) not in found.path:
                others = [(each.path[at], each.label == found.label) for each in objects if at in each.path]
                if any(
                    (boxes.share_inside if alike else boxes.iou)(box, other) > LINKING.duplicate_iou
                    for other, alike in others
                ):
                    break
                followed.append(at)
    return replace(found, followed=tuple(followed)) if followed else found


def _whole_objects(clip: ExtractedClip, at: int, found: Detections) -> list[Detection]:
    """Without the boxes around a part of an object, or around a group."""
    found = found[found.scores >= LINKING.min_score]
    inside = boxes.share_inside(found.boxes_px[:, None], found.boxes_px) > LINKING.part_share
    surer = (found.labels[:, None] == found.labels) & (found.scores[:, None] < found.scores)
    found = found[~((inside | inside.T) & surer).any(axis=1) | (found.scores > LINKING.certain_score)]
    return [
        Detection(at, box, label or None, score, ColourHistogram.of(clip.preview.images, {at: core_mask(clip, box)}))
        for box, label, score in zip(
            found.boxes_px.astype(float), found.labels.tolist(), found.scores.tolist(), strict=True
        )
    ]


def _next_detections(
    clip: ExtractedClip, before: list[Detection], after: list[Detection], propagator: BoxPropagator
) -> dict[Detection, Detection]:
    """Each box is carried to the time of the others."""
    if not (before and after):
        return {}
    start, stop = before[0].position, after[0].position
    early, late = (np.array([each.box_px for each in side]) for side in (before, after))
    onward, standing = (
        np.array([carry(box, start, stop)[-1] for box in early])
        for carry in (propagator.by_tracks, propagator.by_camera)
    )
    back = np.array([propagator.by_tracks(box, stop, start)[-1] for box in late])
    fits = np.maximum((_overlaps(onward, late) + _overlaps(early, back)) / 2, _overlaps(standing, late) ** 3)
    fits[fits < LINKING.min_overlap] = 0
    for row, column in np.argwhere(fits).tolist():
        ours, theirs = before[row], after[column]
        if min(propagator.count(start, ours.box_px), propagator.count(stop, theirs.box_px)) < LINKING.min_tracks:
            # So few may have lost it, and another may have taken its place.
            fits[row, column] *= (
                box_correlation(clip, (start, ours.box_px), (stop, standing[row])) > LINKING.same_correlation
            )
        similarity, side_px = ours.histogram.similarity(theirs.histogram), float(boxes.sides(ours.box_px))
        colours = colour_affinity(similarity, side_px, propagator.field.size)
        fits[row, column] *= label_affinity(ours.label, theirs.label) * (colours * ours.score * theirs.score) ** 0.5
    links = {before[row]: after[column] for row, column in _assigned(fits) if _is_clear(fits, row, column)}
    for row, column in _changes_of_posture(before, after, standing):
        if before[row] not in links and after[column] not in links.values():
            links[before[row]] = after[column]
    return links


def _changes_of_posture(before: list[Detection], after: list[Detection], standing: np.ndarray) -> list[list[int]]:
    """A person who falls or gets up has a box of another shape, on the same ground and with nobody else there."""
    late = np.array([each.box_px for each in after])
    ours, theirs = (
        [each.label == "person" and each.score > LINKING.sure_score for each in side] for side in (before, after)
    )
    touches = (_overlaps(standing, late) > 0) & np.outer(ours, theirs)
    is_alone = touches & (touches.sum(axis=0) == 1) & (touches.sum(axis=1, keepdims=True) == 1)
    heights = np.stack(np.broadcast_arrays(boxes.sizes(standing)[:, None, 1], boxes.sizes(late)[:, 1]))
    is_level = np.abs(standing[:, None, 3] - late[:, 3]) < LINKING.ground_share * heights.max(axis=0)
    return np.argwhere(
        is_alone & is_level & (heights.min(axis=0) < LINKING.posture_share * heights.max(axis=0))
    ).tolist()


def _joined(runs: list[DetectedObject]) -> list[DetectedObject]:
    """The clear cases go first, and then the early ones, since each tells more of where a run is going."""
    ends, starts = (cache(partial(DetectedObject.state, way=way)) for way in (-1, 1))
    affinity = cache(lambda run, later: trajectory_affinity(ends(run), starts(later), run.clip.field.size))
    while True:
        first, last = (np.array([run.detections[end].position for run in runs]) for end in (0, -1))
        fits = np.zeros((len(runs), len(runs)))
        possible = (last[:, None] < first) & within_reach([*map(ends, runs)], [*map(starts, runs)])
        for row, column in np.argwhere(possible).tolist():
            fits[row, column] = affinity(runs[row], runs[column])
        # Before a moving camera, a row of parked cars would otherwise be one that drives.
        doubtful = (first == last) & np.array([not run.propagator.camera_is_fixed for run in runs], bool)
        fits[doubtful[:, None] & doubtful & (fits < LINKING.single_affinity)] = 0
        if not (pairs := _assigned(log_odds(fits))):
            return runs
        earliest = min(first[column] for _, column in pairs)
        clear = [pair for pair in pairs if _is_clear(fits, *pair)]
        pairs = clear or [pair for pair in pairs if first[pair[1]] == earliest]
        runs = [
            replace(chain[0], detections=[each for run in chain for each in run.detections]) if chain[1:] else chain[0]
            for chain in _chains(runs, {runs[row]: runs[column] for row, column in pairs})
        ]


def _assigned(fits: np.ndarray) -> list[tuple[int, int]]:
    return [pair for pair in zip(*linear_sum_assignment(fits, maximize=True), strict=True) if fits[pair]]


def _is_clear(fits: np.ndarray, row: int, column: int) -> bool:
    return bool((np.append(fits[row], fits[:, column]) > LINKING.rival_share * fits[row, column]).sum() == 2)


def _chains(items: list[Item], links: dict[Item, Item]) -> list[list[Item]]:
    followers = set(links.values())
    chains = [[each] for each in items if each not in followers]
    for chain in chains:
        while chain[-1] in links:
            chain.append(links[chain[-1]])
    return chains


def _overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return boxes.iou(boxes.scaled(first, LINKING.buffer_scale)[:, None], boxes.scaled(second, LINKING.buffer_scale))


def _is_duplicate(found: DetectedObject, surer: list[DetectedObject]) -> bool:
    def is_taken(detection: Detection) -> bool:
        others = [each.path[detection.position] for each in surer if detection.position in each.path]
        return bool(others) and boxes.iou(detection.box_px, np.array(others)).max() > LINKING.duplicate_iou

    return all(each.score < LINKING.certain_score and is_taken(each) for each in found.detections)
