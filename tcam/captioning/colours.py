"""The colours of an object, by their names."""

from dataclasses import dataclass

import cv2
import numpy as np

from tcam.captioning.config import COLOUR
from tcam.tracking.masks.regions import window_around
from tcam.types import Masks

HUES = {"red": 14, "orange": 40, "yellow": 68, "green": 170, "blue": 255, "purple": 295, "pink": 335}  # upper ends
NAMES = (*HUES, "brown", "black", "grey", "white")
VIVID = len(HUES)


@dataclass(frozen=True)
class Colours:
    """Counts of pixels, which add up over an object's life."""

    named: np.ndarray  # (len(NAMES),); zeros in footage without colour, where infrared makes any coat white

    @classmethod
    def of(cls, images: np.ndarray, masks: Masks) -> "Colours":
        named = np.zeros(len(NAMES))
        for at in list(masks)[:: max(1, len(masks) // COLOUR.frames)]:
            if not has_colour(images[at]):
                continue
            window = window_around(masks[at], 1)
            core = cv2.erode(masks[at][window], np.ones((3, 3), np.uint8))
            pixels = images[at][window][np.nonzero(core if core.any() else masks[at][window])]
            named += np.bincount(_name_numbers(pixels), minlength=len(NAMES))
        return cls(named)

    def __add__(self, other: "Colours") -> "Colours":
        return Colours(self.named + other.named)

    def share_of(self, name: str) -> float | None:
        return float(self.named[NAMES.index(name)] / self.named.sum()) if self.named.any() else None

    @property
    def name(self) -> str | None:
        """Returns None for an object of mixed colours."""
        shares = self.named / max(self.named.sum(), 1)
        vivid = int(shares[:VIVID].argmax())
        if shares[vivid] > COLOUR.vivid_share:
            return NAMES[vivid]
        return NAMES[int(shares.argmax())] if shares.max() > COLOUR.plain_share else None


def has_colour(image: np.ndarray) -> bool:
    return bool(np.ptp(image[::8, ::8], axis=2).mean() > COLOUR.monochrome_levels)


def _name_numbers(pixels: np.ndarray) -> np.ndarray:
    hue, saturation, value = cv2.cvtColor(pixels[None].astype(np.float32) / 255, cv2.COLOR_RGB2HSV)[0].T
    by_hue = np.searchsorted(list(HUES.values()), hue) % VIVID
    plain = (saturation < 0.33) | (saturation * value < 0.13)
    dull_orange = (by_hue == NAMES.index("orange")) & ((value < 0.65) | (saturation < 0.5))
    cases = [plain & (value < 0.28), plain & (value > 0.68), plain, dull_orange]
    return np.select(cases, [NAMES.index(name) for name in ("black", "white", "grey", "brown")], by_hue)
