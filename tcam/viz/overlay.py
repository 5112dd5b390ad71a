"""Draws movers on a picture."""

import colorsys
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]

GOLDEN_TURN = 0.618034  # keeps the hues of any few consecutive movers far apart


@dataclass(frozen=True, kw_only=True)
class Overlay:
    """One mover on one frame, in the pixels of the picture that it is drawn on."""

    colour: Colour
    mask: np.ndarray  # (height, width) bool
    trails: list[np.ndarray]  # each (points, 2)
    captions: list[str]


def mover_colour(number: int) -> Colour:
    red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb((0.12 + number * GOLDEN_TURN) % 1, 0.75, 1))
    return red, green, blue


def draw(image: np.ndarray, overlays: list[Overlay]) -> np.ndarray:
    canvas = image.copy()
    for overlay in overlays:
        canvas[overlay.mask] = 0.6 * canvas[overlay.mask] + 0.4 * np.array(overlay.colour)
        outlines, _ = cv2.findContours(overlay.mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(canvas, outlines, -1, overlay.colour, 1, cv2.LINE_AA)
        trails = [trail.round().astype(np.int32) for trail in overlay.trails]
        cv2.polylines(canvas, trails, False, overlay.colour, 1, cv2.LINE_AA)
    picture = Image.fromarray(canvas)
    for overlay in overlays:
        _caption(picture, overlay)
    return np.asarray(picture)


def _caption(picture: Image.Image, overlay: Overlay) -> None:
    pen, text = ImageDraw.Draw(picture), "\n".join(overlay.captions)
    font = _font(max(11, min(picture.size) // 28))
    _, _, width, height = pen.multiline_textbbox((0, 0), text, font, spacing=1)
    left, top, mask_width, _ = cv2.boundingRect(overlay.mask.astype(np.uint8))
    x = max(2, min(left + (mask_width - width) / 2, picture.width - width - 2))
    y = max(0, top - height - 5)
    pen.rectangle((x - 2, y, x + width + 2, y + height + 2), overlay.colour)
    pen.multiline_text((x, y), text, "black", font, spacing=1)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
