"""Masks, as arrays and as the tables hold them."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from pycocotools import mask as rle

from tcam.tracking.masks.config import OUTLINE
from tcam.types import Boxes, ExtractedClip, Masks, Row, Window


@dataclass(frozen=True)
class Region:
    counts: str  # COCO run-length code
    height: int
    width: int
    box_px: tuple[float, float, float, float]  # x0, y0, x1, y1 in the picture, which may be larger than the mask
    area: float  # as a share of the picture
    source: str = "tracks"

    @classmethod
    def of(cls, mask: np.ndarray, picture: tuple[int, int], source: str = "tracks") -> "Region":
        x0, y0, x1, y1 = (corners_of(mask) / mask.shape[::-1] * picture).ravel().tolist()
        height, width = mask.shape
        return cls(encode_mask(mask), height, width, (x0, y0, x1, y1), cv2.countNonZero(mask) / mask.size, source)

    def columns(self) -> dict[str, float | str]:
        """Returns the columns as the table `regions` has them."""
        box = dict(zip(("x0", "y0", "x1", "y1"), self.box_px, strict=True))
        mask: Row = {
            "mask": self.counts,
            "mask_height": self.height,
            "mask_width": self.width,
            "mask_source": self.source,
        }
        return {**box, **mask}

    def decode(self) -> np.ndarray:
        return decode_mask(self.counts, self.height, self.width)


def encode_mask(mask: np.ndarray) -> str:
    return rle.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()


def decode_mask(counts: str, height: int, width: int) -> np.ndarray:
    return np.ascontiguousarray(rle.decode({"counts": counts, "size": [height, width]}))


def corners_of(mask: np.ndarray) -> np.ndarray:
    """Returns (2, 2): the top left and the bottom right of the mask's box, as x and y."""
    x, y, width, height = cv2.boundingRect(mask)
    return np.array([[x, y], [x + width, y + height]])


def window_around(mask: np.ndarray, margin_px: int) -> Window:
    (x0, y0), (x1, y1) = corners_of(mask).tolist()
    height, width = mask.shape
    return np.s_[
        max(0, y0 - margin_px) : min(height, y1 + margin_px), max(0, x0 - margin_px) : min(width, x1 + margin_px)
    ]


def overlap(first: np.ndarray, second: np.ndarray) -> float:
    return cv2.countNonZero(first & second) / max(1, cv2.countNonZero(first | second))


def depth_inside(mask: np.ndarray) -> np.ndarray:
    """Returns each pixel's distance from the outline, negative outside."""
    inside = cv2.distanceTransform(mask, cv2.DIST_L2, 3).clip(max=1e3)
    outside = cv2.distanceTransform(1 - mask, cv2.DIST_L2, 3).clip(max=1e3)
    return inside - outside


def without_specks(mask: np.ndarray, share: float = OUTLINE.speck_share) -> np.ndarray:
    """Returns the mask without its small pieces. One stray piece far away would stretch the box."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    areas[0] = 0
    return (areas > share * areas.max()).astype(np.uint8)[labels]


# Gives a region for each mask. Only a detected object has boxes.
Refine = Callable[[ExtractedClip, Masks, Boxes], dict[int, Region]]
