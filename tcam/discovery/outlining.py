"""From groups of tracks to movers with masks. The masks show where the grouping went wrong."""

from collections.abc import Callable, Iterator

import numpy as np

from tcam.discovery.movers import ClipMotion, Mover
from tcam.discovery.regrouping import is_part_of, split_pieces
from tcam.extraction import ExtractedClip
from tcam.model.inputs import Kinematics
from tcam.regions.backdrop import Backdrop
from tcam.regions.from_tracks import rough_masks, values_under
from tcam.regions.masks import Masks, without_traces
from tcam.regions.snapping import snap_to_colours

MIN_CONFIDENCE = 0.15
RESTING_SHARE = 0.4  # of its area in motion
ABSENT_S = 0.6  # what comes after a gap of this length may be another mover
MARGIN, PINNED_SHARE = 0.6, 0.1

Piece = tuple[np.ndarray, Masks]  # the rows of tracks, and their masks


def outlined_movers(
    clip: ExtractedClip, motion: ClipMotion, trim: Callable[[np.ndarray, Masks], np.ndarray]
) -> Iterator[tuple[Mover, Masks]]:
    """`trim` is given a group's rows and rough masks, and says which rows stay."""

    def roughly(rows: np.ndarray) -> Masks:
        return without_traces(rough_masks(clip, rows, motion.mover(rows).positions), clip.field.times_s)

    def outline(rows: np.ndarray) -> Masks:
        return snap_to_colours(clip.preview.images, roughly(rows), backdrop)

    groups = [each.tracks for each in map(motion.mover, motion.groups) if _is_likely(each) and not _is_caption(each)]
    rough = list(map(roughly, groups))
    backdrop = Backdrop.of(clip, rough) if groups else None
    pieces: list[Piece] = []
    for group, masks in zip(groups, rough, strict=True):
        rows = trim(group, masks)
        masks = snap_to_colours(clip.preview.images, masks, backdrop) if len(rows) == len(group) else outline(rows)
        parts = split_pieces(clip, rows, masks) if backdrop else [rows]
        pieces += [(rows, masks)] if len(parts) == 1 else [(part, outline(part)) for part in parts]

    for rows, whole in _joined(pieces, outline):
        for masks in _appearances(whole, clip.field.times_s):
            present = values_under(clip, rows, masks) > 0 if backdrop else np.isin(range(len(clip.frames)), list(masks))
            if _is_likely(mover := motion.mover(rows, present)) and (shown := _while_present(mover, masks)):
                yield mover, shown


def _joined(pieces: list[Piece], outline: Callable[[np.ndarray], Masks]) -> list[Piece]:
    bodies: list[Piece] = []
    for rows, masks in sorted(pieces, key=lambda piece: -sum(map(np.count_nonzero, piece[1].values()))):
        number = next((number for number, body in enumerate(bodies) if masks and is_part_of(masks, body[1])), None)
        if number is not None:
            bodies[number] = (both := np.union1d(bodies[number][0], rows)), outline(both)
        elif masks:
            bodies.append((rows, masks))
    return bodies


def _appearances(masks: Masks, times_s: np.ndarray) -> list[Masks]:
    positions = np.array(list(masks), int)
    gaps = (np.diff(times_s[positions]) > ABSENT_S) & (np.diff(positions) > 1)
    return [{at: masks[at] for at in run.tolist()} for run in np.split(positions, np.flatnonzero(gaps) + 1)]


def _is_likely(mover: Mover) -> bool:
    return mover.confidence >= MIN_CONFIDENCE and bool(mover.phases)


def _while_present(mover: Mover, masks: Masks) -> Masks:
    """A few tracks that stand before or after a mover has passed are on the ground, and not on it at rest."""
    areas = {at: int(np.count_nonzero(mask)) for at, mask in masks.items()}
    moving = [at for phase in mover.phases if phase.moving for at in range(phase.steps.start, phase.steps.stop + 1)]
    least = RESTING_SHARE * np.median([areas.get(at, 0) for at in moving])
    span = range(mover.phases[0].steps.start, mover.phases[-1].steps.stop + 1)
    return {at: mask for at, mask in masks.items() if at in moving or (at in span and areas[at] > least)}


def _is_caption(mover: Mover) -> bool:
    """A logo or a time stamp is pinned near the picture's edge, and so moves against a scene that the camera passes."""
    steps = Kinematics(mover.field)
    at_edge = (np.abs(steps.place[steps.seen]) > MARGIN * steps.half_size).any(axis=1)
    in_picture, in_scene = (np.linalg.norm(each[steps.seen], axis=1) for each in (steps.in_picture, steps.in_scene))
    pinned = in_picture < PINNED_SHARE * in_scene
    return bool(at_edge.mean() > 0.95 and pinned @ in_scene > 0.5 * in_scene.sum())
