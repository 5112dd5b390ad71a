"""An object's colours: to know it again, and to tell it from another in words."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from tcam.tracking.masks.config import COLOUR
from tcam.tracking.masks.regions import window_around
from tcam.types import Masks

LEVELS = (6, 10, 10)  # of L, a and b
CHROMA_RANGE = 60
HUES = {"red": 14, "orange": 40, "yellow": 68, "green": 170, "blue": 255, "purple": 295, "pink": 335}  # upper ends
NAMES = (*HUES, "brown", "black", "grey", "white")
VIVID = len(HUES)


@dataclass(frozen=True)
class ColourHistogram:
    """Shares of pixels, which add up over tracklets."""

    shades: np.ndarray  # (2, *LEVELS): the upper half and the lower
    named: np.ndarray  # (len(NAMES),); zeros in footage without colour, where infrared makes any coat white

    @classmethod
    def of(cls, images: np.ndarray, masks: Masks) -> "ColourHistogram":
        shades, named = np.zeros((2, *LEVELS)), np.zeros(len(NAMES))
        for at in list(masks)[:: max(1, len(masks) // COLOUR.frames)]:
            window = window_around(masks[at], 1)
            core = cv2.erode(masks[at][window], np.ones((3, 3), np.uint8))
            rows, columns = np.nonzero(core if core.any() else masks[at][window])
            pixels = images[at][window][rows, columns][None]
            lab = cv2.cvtColor(pixels, cv2.COLOR_RGB2LAB)[0].astype(float)
            levels = (lab - (0, 128 - CHROMA_RANGE, 128 - CHROMA_RANGE)) / (256, 2 * CHROMA_RANGE, 2 * CHROMA_RANGE)
            cells = (levels.clip(0, 0.999) * LEVELS + (0, 0.5, 0.5)).astype(int).clip(0, np.subtract(LEVELS, 1))
            np.add.at(shades, ((rows > np.median(rows)).astype(int), *cells.T), 1)
            if np.ptp(images[at][::8, ::8], axis=2).mean() > COLOUR.monochrome_levels:
                named += np.bincount(_name_numbers(pixels), minlength=len(NAMES))
        return cls(gaussian_filter(shades, (0.5, 0.5, 0.4, 0.4)), named)

    def __add__(self, other: "ColourHistogram") -> "ColourHistogram":
        return ColourHistogram(self.shades + other.shades, self.named + other.named)

    def similarity(self, other: "ColourHistogram") -> float:
        """From 0 to 1: the Bhattacharyya coefficient."""
        return float(np.sqrt(self.shades * other.shades / (self.shades.sum() * other.shades.sum())).sum())

    @property
    def is_neutral(self) -> bool:
        return bool(self.named[NAMES.index("black") :].sum() >= COLOUR.neutral_share * self.named.sum())

    def share_of(self, name: str) -> float | None:
        return float(self.named[NAMES.index(name)] / self.named.sum()) if self.named.any() else None

    @property
    def name(self) -> str | None:
        """None for an object of mixed colours."""
        shares = self.named / max(self.named.sum(), 1)
        if shares[vivid := int(shares[:VIVID].argmax())] > COLOUR.vivid_share:
            return NAMES[vivid]
        return NAMES[int(shares.argmax())] if shares.max() > COLOUR.plain_share else None


def _name_numbers(pixels: np.ndarray) -> np.ndarray:
    hue, saturation, value = cv2.cvtColor(pixels.astype(np.float32) / 255, cv2.COLOR_RGB2HSV)[0].T
    by_hue = np.searchsorted(list(HUES.values()), hue) % VIVID
    plain = (saturation < 0.33) | (saturation * value < 0.13)
    dull_orange = (by_hue == NAMES.index("orange")) & ((value < 0.65) | (saturation < 0.5))
    cases = [plain & (value < 0.28), plain & (value > 0.68), plain, dull_orange]
    return np.select(cases, [NAMES.index(name) for name in ("black", "white", "grey", "brown")], by_hue)
