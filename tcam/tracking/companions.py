"""Sorts out the tracks that are no objects of their own: duplicates, parts, reflections, overlays and riders."""

import numpy as np

from tcam import boxes
from tcam.tracking.classes import MOUNTS, PERSON, is_rider_and_mount, kind_of, moves_by_itself
from tcam.tracking.config import MATCHING, TRACKING
from tcam.tracking.paths import PATCH_SIZE, Path, beside, extended, likeness, path_of, shared_frames
from tcam.tracking.shot import Shot


def merged(shot: Shot, paths: list[Path]) -> list[Path]:
    """Merges the paths that agree for as long as both last. The best supported come first."""
    kept: list[Path] = []
    for path in sorted(paths, key=lambda path: -path.support):
        for number, other, _, ours, theirs in beside(path, kept):
            if boxes.iou(ours, theirs).mean() > TRACKING.same_iou and not is_rider_and_mount(path.label, other.label):
                kept[number] = _union(shot, other, path)
                break
        else:
            kept.append(path)
    return kept


def is_part(path: Path, movers: list[Path]) -> bool:
    """Says whether it spends most of its time on these, as a limb, a shadow, a bag or a box around two people does."""
    is_on_one = _objects_inside(path, movers) > 1
    for _, other, frames, ours, theirs in beside(path, movers):
        if not moves_by_itself(path.label) and (other.label or other.support > path.support):
            # What only motion shows beside a known object is its shadow, or an end that its box has missed.
            least_share = 0 if other.label and not path.label else 0.5
            is_held = boxes.share_inside(ours, boxes.scaled(theirs, TRACKING.limb_scale)) > least_share
            is_held &= boxes.areas(ours) < 2 * boxes.areas(other.boxes_px).max()
        elif kind_of(path.label) == kind_of(other.label) and path.score < min(TRACKING.sure_score, other.score):
            is_held = (
                np.maximum(boxes.share_inside(ours, theirs), boxes.share_inside(theirs, ours)) > TRACKING.part_share
            )
        else:
            continue
        is_on_one[frames.start - path.first : frames.stop - path.first] |= is_held
    return bool(is_on_one.mean() > TRACKING.part_share)


def _objects_inside(path: Path, movers: list[Path]) -> np.ndarray:
    """Counts the better supported movers of its kind in each of its boxes. A detector can be sure of a pair as one."""
    counts = np.zeros(len(path.boxes_px), int)
    for _, other, frames, ours, theirs in beside(path, movers):
        if other.support > path.support and kind_of(path.label) == kind_of(other.label):
            is_inside = boxes.share_inside(theirs, ours) > TRACKING.part_share
            counts[frames.start - path.first : frames.stop - path.first] += is_inside
    return counts


def is_reflection(shot: Shot, path: Path, others: list[Path]) -> bool:
    """A reflection stays right under an object, and looks like it upside down."""
    for _, _, frames, ours, theirs in beside(path, others):
        mirrored = np.column_stack([theirs[:, 0], theirs[:, 3], theirs[:, 2], 2 * theirs[:, 3] - theirs[:, 1]])
        mirrored = boxes.clipped(mirrored, shot.size)
        is_under = np.flatnonzero(boxes.share_inside(ours, mirrored) > 0.5)
        if len(is_under) <= TRACKING.part_share * len(path.boxes_px):
            continue
        flipped = []
        upright = []
        for row in is_under[:: 1 + len(is_under) // 8]:
            reflection = shot.patch(frames[row], ours[row], PATCH_SIZE)
            original = shot.patch(frames[row], theirs[row], PATCH_SIZE)
            flipped.append(likeness(reflection, original[::-1]))
            upright.append(likeness(reflection, original))
        if np.mean(flipped) > max(TRACKING.mirror_correlation, float(np.mean(upright))):
            return True
    return False


def is_overlay(shot: Shot, path: Path) -> bool:
    """A logo or a clock is pinned near the picture's edge, and so seems to move when the camera does."""
    centres_px = boxes.centres(path.boxes_px)
    side_px = np.median(boxes.sides(path.boxes_px))
    is_pinned = np.linalg.norm(centres_px.std(axis=0)) < MATCHING.box_error_sides * side_px
    is_passed = np.linalg.norm(np.ptp(shot.camera_shifts(path.first, path.boxes_px), axis=0)) > side_px
    middle_px = boxes.scaled(np.array([0, 0, *shot.size]), TRACKING.part_share)
    is_at_edge = not boxes.contains(middle_px, centres_px.mean(axis=0))
    return bool(is_pinned and is_passed and is_at_edge and not moves_by_itself(path.label))


def mount_of(path: Path, movers: list[Path]) -> Path | None:
    """Returns what a person rides on or in. They keep their place on it, and their feet are off the ground."""
    if path.label != PERSON:
        return None
    best = None
    most_frames = (1 - TRACKING.part_share) * len(path.boxes_px)
    for _, other, _, ours, theirs in beside(path, [mover for mover in movers if mover.label in MOUNTS]):
        is_on_it = boxes.share_inside(ours, theirs) > MATCHING.box_error_sides
        is_on_it &= ours[:, 3] < theirs[:, 3] + MATCHING.box_error_sides * boxes.sizes(theirs)[:, 1]
        places = (boxes.centres(ours) - boxes.centres(theirs)) / boxes.sides(theirs)[:, None]
        is_on_it &= np.linalg.norm(places - np.median(places, axis=0), axis=1) < 0.5
        if is_on_it.mean() > TRACKING.part_share and is_on_it.sum() > most_frames:
            best = other
            most_frames = is_on_it.sum()
    return best


def with_rider(mount: Path, rider: Path) -> Path:
    """Continues a mount for as long as its rider is seen. A detector finds a cyclist sooner than their bicycle."""
    frames = shared_frames(mount.frames, rider.frames)
    riders_px = rider.during(frames)
    scales = np.tile(boxes.sides(riders_px)[:, None], 4)
    offsets = np.median((mount.during(frames) - riders_px) / scales, axis=0)
    guessed_px = rider.boxes_px + offsets * boxes.sides(rider.boxes_px)[:, None]
    before_px = guessed_px[: frames.start - rider.first]
    boxes_px = np.concatenate([before_px, mount.boxes_px, guessed_px[frames.stop - rider.first :]])
    return Path(mount.chain, mount.first - len(before_px), boxes_px)


def _union(shot: Shot, stronger: Path, weaker: Path) -> Path:
    by_frame = {proposal.frame: proposal for proposal in weaker.chain}
    if not weaker.label:  # a detector's boxes are better than a mover's
        known = range(stronger.chain[0].frame, stronger.chain[-1].frame)
        by_frame = {frame: proposal for frame, proposal in by_frame.items() if frame not in known}
    by_frame |= {proposal.frame: proposal for proposal in stronger.chain}
    return extended(shot, path_of(shot, [by_frame[frame] for frame in sorted(by_frame)]))
