"""Proposes whatever moves and is in no detected object's box, such as a fish, a fly or a walker who is too small."""

import cv2
import numpy as np

from tcam import boxes
from tcam.tracking.config import MOVERS, TRACKING
from tcam.tracking.masks.background import BackgroundModel
from tcam.tracking.masks.from_tracks import outline
from tcam.tracking.masks.regions import corners_of
from tcam.tracking.masks.snapping import decide
from tcam.tracking.paths import Path, shared_frames
from tcam.tracking.proposals import Proposal, propose
from tcam.tracking.segmenter import DescribedTracks, MotionSegmenter
from tcam.tracking.shot import Shot
from tcam.types import Boxes, ExtractedClip


def boxes_in_clip(path: Path, span: range) -> Boxes:
    frames = shared_frames(path.frames, span)
    return dict(enumerate(path.during(frames), frames.start - span.start)) if frames else {}


def points_inside(clip: ExtractedClip, boxes_px: Boxes, scale: float = 1.0) -> np.ndarray:
    """Returns (N, T): which point tracks are seen inside an object's box."""
    tracks = clip.field.tracks
    is_inside = np.zeros_like(tracks.visible)
    for at, box_px in boxes_px.items():
        rows = np.flatnonzero(tracks.visible[:, at])
        is_inside[rows, at] = boxes.contains(boxes.scaled(box_px, scale), tracks.xy_px[rows, at])
    return is_inside


def mover_proposals(
    shot: Shot, number: int, tracks: DescribedTracks, segmenter: MotionSegmenter, known: list[Path]
) -> list[Proposal]:
    """Takes the number of a clip in the shot, and the objects that move there and are known already."""
    clip = shot.clips[number]
    span = shot.spans[number]
    known_boxes = [boxes_in_clip(path, span) for path in known]
    is_taken = np.zeros_like(clip.field.tracks.visible)
    for boxes_px in known_boxes:
        is_taken |= points_inside(clip, boxes_px, TRACKING.limb_scale)
    is_moving = (shot.moving[number] > 0.5) & clip.field.tracks.stepped.any(axis=1)
    is_free = 2 * is_taken.sum(axis=1) < clip.field.tracks.visible.sum(axis=1)
    rows = np.flatnonzero(is_moving & is_free)
    if len(rows) < MOVERS.min_points and not shot.is_sparse:
        return []

    positions = _spaced_positions(clip)
    background = BackgroundModel.of(clip, known_boxes, is_moving & (not shot.is_sparse))
    if background:
        found = {at: _covering_boxes(clip, at, background, known_boxes, rows) for at in positions.tolist()}
    else:
        found = _boxes_of_groups(clip, positions, segmenter.group(tracks, rows) if len(rows) else [])

    proposals = []
    for at, candidates in found.items():
        taken = [boxes_px[at] for boxes_px in known_boxes if at in boxes_px]
        distinct = _outside_each_other(candidates, taken)
        if at in clip.detections:  # which are proposals already, whether or not they are known to move
            detected_px = clip.detections[at].boxes_px[clip.detections[at].scores > TRACKING.sure_score]
            distinct = distinct[np.all(boxes.iou(distinct[:, None], detected_px) < TRACKING.same_iou, axis=1)]
        proposals += propose(shot, span[at], distinct, _scores(clip, at, distinct, rows), [{}] * len(distinct))
    return proposals


def _covering_boxes(
    clip: ExtractedClip, at: int, background: BackgroundModel, known: list[Boxes], rows: np.ndarray
) -> list[np.ndarray]:
    """Before a fixed camera, a mover is what covers the empty scene and has moving points on it."""
    covers = decide(background.evidence(at, np.s_[:, :]))
    for boxes_px in known:
        if at in boxes_px:
            covers[clip.window_of(boxes.scaled(boxes_px[at], TRACKING.limb_scale))] = 0
    count, labels, stats, _ = cv2.connectedComponentsWithStats(covers)
    tracks = clip.field.tracks
    x, y = clip.preview_pixels(tracks.xy_px[rows[tracks.visible[rows, at]], at]).T
    is_mover = np.bincount(labels[y, x], minlength=count) >= MOVERS.min_points / 2
    if clip.field.is_sparse:  # point tracks lose what moves, so it only has to be large enough to have had some
        is_mover = stats[:, cv2.CC_STAT_AREA] > MOVERS.min_points * covers.size / max(1, tracks.visible[:, at].sum())
    found = []
    for left, top, width, height in stats[1:][is_mover[1:], :4].tolist():
        box_px = _in_picture(clip, np.array([left, top, left + width, top + height]))
        if background.shows_an_object(at, clip.window_of(box_px, margin_px=2)):
            found.append(box_px)
    return found


def _boxes_of_groups(
    clip: ExtractedClip, positions: np.ndarray, groups: list[np.ndarray]
) -> dict[int, list[np.ndarray]]:
    """Before a camera that moves, a mover is the outline of the point tracks that move as one."""
    found: dict[int, list[np.ndarray]] = {at: [] for at in positions.tolist()}
    for rows in groups:
        is_shown = clip.field.tracks.visible[rows][:, positions].sum(axis=0) >= MOVERS.min_points / 2
        for at, mask in outline(clip, rows, positions[is_shown]).items():
            found[at].append(_in_picture(clip, corners_of(mask).ravel()))
    return found


def _scores(clip: ExtractedClip, at: int, boxes_px: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A box with few moving points in it may be a snowflake. None scores as a sure detection does."""
    tracks = clip.field.tracks
    chosen = tracks.visible[:, at] & (clip.field.is_sparse or np.isin(np.arange(len(tracks)), rows))
    counts = boxes.contains(boxes_px[:, None], tracks.xy_px[chosen, at]).sum(axis=1) + 1
    return TRACKING.sure_score * counts / (counts + MOVERS.half_score_points)


def _in_picture(clip: ExtractedClip, in_preview: np.ndarray) -> np.ndarray:
    return in_preview * np.tile(np.divide(clip.field.size, clip.preview.size), 2)


def _spaced_positions(clip: ExtractedClip) -> np.ndarray:
    ticks = np.floor(clip.field.times_s / MOVERS.every_s + 0.1)
    return np.unique(ticks, return_index=True)[1]


def _outside_each_other(candidates: list[np.ndarray], taken: list[np.ndarray]) -> np.ndarray:
    """Leaves out a box that lies mostly in a larger or a known one, as that of a limb does."""
    kept: list[np.ndarray] = []
    for box_px in sorted(candidates, key=boxes.areas, reverse=True):
        others = np.reshape(taken + kept, (-1, 4))
        if boxes.share_inside(box_px, others).sum() < 0.5:
            kept.append(box_px)
    return np.reshape(kept, (-1, 4))
