"""A mask from tracks: the pixels that are nearer to a chosen track than to any other."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from pycocotools import mask as rle

from tcam.tracking.types import Tracks

MASK_PIXELS = 427 * 240
REACH_PX = 9  # of the mask; how far a track speaks for the picture around it, if tracks are dense
SMOOTHING_PX = 2.5
SPECK_SHARE = 0.15  # of the largest piece


@dataclass(frozen=True)
class Region:
    counts: str  # COCO run-length code
    height: int
    width: int
    box_px: tuple[float, float, float, float]  # x0, y0, x1, y1 in the picture, which may be larger than the mask
    area: float  # as a share of the picture

    @property
    def centre_px(self) -> np.ndarray:
        return np.reshape(self.box_px, (2, 2)).mean(axis=0)

    def decode(self) -> np.ndarray:
        return decode_mask(self.counts, self.height, self.width)


def encode_mask(mask: np.ndarray) -> str:
    return rle.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()


def decode_mask(counts: str, height: int, width: int) -> np.ndarray:
    return rle.decode({"counts": counts, "size": [height, width]})


def regions_from_tracks(
    tracks: Tracks, picture: tuple[int, int], chosen: np.ndarray, positions: np.ndarray
) -> dict[int, Region]:
    """The region of the `chosen` tracks (N,) at each of these frame positions where it is not empty."""
    shrink = min(1.0, (MASK_PIXELS / (picture[0] * picture[1])) ** 0.5)
    size = np.maximum(1, np.round(np.array(picture) * shrink)).astype(int)
    scale = size / picture
    spacing_px = (size.prod() / tracks.visible.sum(axis=0).max(initial=1)) ** 0.5
    reach_px = int(np.clip(np.ceil(0.8 * spacing_px), REACH_PX, 3 * REACH_PX))
    regions = {}
    for position in positions.tolist():
        visible = tracks.visible[:, position]
        points = (tracks.xy_px[visible, position] * scale).astype(int).clip(0, size - 1)
        mask = _nearest_track_mask(points, chosen[visible], size, reach_px)
        if mask.any():
            x, y, width, height = cv2.boundingRect(mask)
            x0, y0, x1, y1 = (np.array([[x, y], [x + width, y + height]]) / size * picture).ravel()
            regions[position] = Region(
                encode_mask(mask), int(size[1]), int(size[0]), (x0, y0, x1, y1), float(mask.mean())
            )
    return regions


def _nearest_track_mask(points: np.ndarray, inside: np.ndarray, size: np.ndarray, reach_px: int) -> np.ndarray:
    mask = np.zeros(size[::-1], np.uint8)
    if not inside.any():
        return mask
    low = np.maximum(points[inside].min(axis=0) - 2 * reach_px, 0)
    high = np.minimum(points[inside].max(axis=0) + 2 * reach_px + 1, size)
    within = ((points >= low) & (points < high)).all(axis=1)

    def distance_to(some: np.ndarray) -> np.ndarray:
        free = np.ones((high - low)[::-1], np.uint8)
        free[tuple((points[some & within] - low).T[::-1])] = 0
        return cv2.distanceTransform(free, cv2.DIST_L2, 3)

    nearest = distance_to(inside) < np.minimum(distance_to(~inside), reach_px)
    smooth = cv2.GaussianBlur(nearest.astype(np.float32), (0, 0), SMOOTHING_PX) > 0.5
    mask[low[1] : high[1], low[0] : high[0]] = _without_specks(smooth)
    return mask


def _without_specks(mask: np.ndarray) -> np.ndarray:
    """One stray track far away would stretch the box."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    areas[0] = 0
    return (areas > SPECK_SHARE * areas.max())[labels]


MaskMaker = Callable[[Tracks, tuple[int, int], np.ndarray, np.ndarray], dict[int, Region]]
MASK_MAKERS: dict[str, MaskMaker] = {"tracks": regions_from_tracks}
