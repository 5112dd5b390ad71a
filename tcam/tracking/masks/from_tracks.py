"""From tracks to masks and back. A mask is the pixels that are nearer to a chosen track than to any other."""

import cv2
import numpy as np

from tcam.tracking.masks.config import OUTLINE
from tcam.tracking.masks.regions import without_specks
from tcam.tracking.masks.snapping import snap_to_colours
from tcam.types import ExtractedClip, Masks


def outline(clip: ExtractedClip, rows: np.ndarray, positions: np.ndarray) -> Masks:
    """Returns the masks of these tracks, at those of the positions where they have one."""
    return snap_to_colours(clip.preview.images, rough_masks(clip, rows, positions))


def rough_masks(clip: ExtractedClip, rows: np.ndarray, positions: np.ndarray) -> Masks:
    tracks = clip.field.tracks
    size = np.array(clip.preview.size)
    chosen = np.isin(np.arange(len(tracks)), rows)
    spacing_px = (size.prod() / tracks.visible.sum(axis=0).max(initial=1)) ** 0.5
    reach_px = int(np.clip(np.ceil(0.8 * spacing_px), OUTLINE.reach_px, 3 * OUTLINE.reach_px))
    masks = {}
    for position in positions.tolist():
        visible = np.flatnonzero(tracks.visible[:, position])
        pixels = clip.preview_pixels(tracks.xy_px[visible, position])
        if not chosen[visible].any():
            continue
        mask = _nearest_track_mask(pixels, chosen[visible], size, reach_px)
        if mask.any():
            masks[position] = mask
    return masks


def values_under(clip: ExtractedClip, rows: np.ndarray, pictures: dict[int, np.ndarray]) -> np.ndarray:
    """Returns (rows, T): the byte of each mask-sized picture under each track, and 0 where either is missing."""
    tracks = clip.field.tracks[rows]
    values = np.zeros(tracks.visible.shape, np.uint8)
    for at, picture in pictures.items():
        x, y = clip.preview_pixels(tracks.xy_px[:, at]).T
        values[:, at] = picture[y, x] * tracks.visible[:, at]
    return values


def tracks_under(clip: ExtractedClip, masks: Masks) -> np.ndarray:
    """Returns the rows of the tracks that are inside on most of the masks that they meet."""
    inside = values_under(clip, np.arange(len(clip.track_ids)), masks).sum(axis=1)
    return np.flatnonzero(2 * inside > clip.field.tracks.visible[:, list(masks)].sum(axis=1))


def _nearest_track_mask(points: np.ndarray, inside: np.ndarray, size: np.ndarray, reach_px: int) -> np.ndarray:
    low = np.maximum(points[inside].min(axis=0) - 2 * reach_px, 0)
    high = np.minimum(points[inside].max(axis=0) + 2 * reach_px + 1, size)
    within = ((points >= low) & (points < high)).all(axis=1)

    def distance_to(some: np.ndarray) -> np.ndarray:
        free = np.ones((high - low)[::-1], np.uint8)
        free[tuple((points[some & within] - low).T[::-1])] = 0
        return cv2.distanceTransform(free, cv2.DIST_L2, 3)

    nearest = distance_to(inside) < np.minimum(distance_to(~inside), reach_px)
    smooth = cv2.GaussianBlur(nearest.astype(np.float32), (0, 0), OUTLINE.edge_px) > 0.5
    mask = np.zeros(size[::-1], np.uint8)
    mask[low[1] : high[1], low[0] : high[0]] = without_specks(smooth)
    return mask
