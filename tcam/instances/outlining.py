"""From groups of tracks to instances with masks. The masks show where the grouping went wrong."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from tcam.instances.config import SEGMENTER
from tcam.instances.grouping import is_part_of, split_pieces
from tcam.instances.motion_encoder import MotionEncoder
from tcam.instances.phases import Phase
from tcam.instances.segmenter import DescribedTracks
from tcam.models.motion.inputs import Kinematics
from tcam.tracking.masks.background import BackgroundModel
from tcam.tracking.masks.from_tracks import rough_masks, values_under
from tcam.tracking.masks.regions import without_traces
from tcam.tracking.masks.snapping import snap_to_colours
from tcam.types import ExtractedClip, Instance, Masks

Piece = tuple[np.ndarray, Masks]  # the rows of tracks, and their masks


def outline_groups(
    clip: ExtractedClip,
    found: DescribedTracks,
    groups: list[np.ndarray],
    motion: MotionEncoder,
    trim: Callable[[np.ndarray, Masks], np.ndarray],
    others: Sequence[Masks],
) -> Iterator[Instance]:
    """`trim` is given a group's rows and rough masks, and says which rows stay. `others` move in the clip too."""

    def is_likely(instance: Instance) -> bool:
        return instance.confidence >= SEGMENTER.min_confidence and bool(motion.phases(instance))

    def roughly(rows: np.ndarray) -> Masks:
        positions = np.flatnonzero(clip.field.tracks.visible[rows].sum(axis=0) >= 2)
        return without_traces(rough_masks(clip, rows, positions), clip.field.times_s)

    def outline(rows: np.ndarray) -> Masks:
        return snap_to_colours(clip.preview.images, roughly(rows), background)

    groups = [each.track_rows for each in map(found.instance, groups) if is_likely(each) and not _is_logo(each)]
    rough = list(map(roughly, groups))
    background = BackgroundModel.of(clip, [*rough, *others], may_sway=bool(clip.detections)) if groups else None
    pieces: list[Piece] = []
    for group, masks in zip(groups, rough, strict=True):
        rows = trim(group, masks)
        masks = snap_to_colours(clip.preview.images, masks, background) if len(rows) == len(group) else outline(rows)
        parts = split_pieces(clip, rows, masks) if background else [rows]
        pieces += [(rows, masks)] if len(parts) == 1 else [(part, outline(part)) for part in parts]

    for rows, whole in _joined(pieces, outline):
        uncovered = {at: mask for at, mask in whole.items() if not _is_covered(at, mask, others)}
        for masks in _appearances(uncovered, clip.field.times_s) if uncovered else ():
            has_mask = np.isin(range(len(clip.frames)), list(masks))
            present = values_under(clip, rows, masks) > 0 if background else has_mask
            instance = found.instance(rows, present)
            if is_likely(instance) and (shown := _while_present(motion.phases(instance), masks)):
                yield replace(instance, masks=shown)


def _joined(pieces: list[Piece], outline: Callable[[np.ndarray], Masks]) -> list[Piece]:
    bodies: list[Piece] = []
    for rows, masks in sorted(pieces, key=lambda piece: -sum(map(np.count_nonzero, piece[1].values()))):
        number = next((number for number, body in enumerate(bodies) if masks and is_part_of(masks, body[1])), None)
        if number is not None:
            bodies[number] = (both := np.union1d(bodies[number][0], rows)), outline(both)
        elif masks:
            bodies.append((rows, masks))
    return bodies


def _is_covered(at: int, mask: np.ndarray, others: Sequence[Masks]) -> bool:
    """The detector may see an object for only a part of its time."""
    inside = (np.count_nonzero(mask & each[at]) for each in others if at in each)
    return bool(sum(inside) > SEGMENTER.inside_share * np.count_nonzero(mask))


def _appearances(masks: Masks, times_s: np.ndarray) -> list[Masks]:
    positions = np.array(list(masks), int)
    gaps = (np.diff(times_s[positions]) > SEGMENTER.absent_s) & (np.diff(positions) > 1)
    return [{at: masks[at] for at in run.tolist()} for run in np.split(positions, np.flatnonzero(gaps) + 1)]


def _while_present(phases: list[Phase], masks: Masks) -> Masks:
    """A few tracks that stand before or after an object has passed are on the ground, and not on it at rest."""
    areas = {at: int(np.count_nonzero(mask)) for at, mask in masks.items()}
    moving = [at for phase in phases if phase.moving for at in range(phase.steps.start, phase.steps.stop + 1)]
    least = SEGMENTER.resting_area_share * np.median([areas.get(at, 0) for at in moving])
    span = range(phases[0].steps.start, phases[-1].steps.stop + 1)
    return {at: mask for at, mask in masks.items() if at in moving or (at in span and areas[at] > least)}


def _is_logo(instance: Instance) -> bool:
    """A logo or a time stamp is pinned near the picture's edge, and so moves against a scene that the camera passes."""
    steps = Kinematics(instance.field)
    at_edge = (np.abs(steps.place[steps.seen]) > SEGMENTER.logo_margin_share * steps.half_size).any(axis=1)
    in_picture, in_scene = (np.linalg.norm(each[steps.seen], axis=1) for each in (steps.in_picture, steps.in_scene))
    pinned = in_picture < SEGMENTER.logo_speed_share * in_scene
    return bool(at_edge.mean() > 0.95 and pinned @ in_scene > 0.5 * in_scene.sum())
