"""Draws movers on a picture."""

import colorsys
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]
Box = tuple[float, float, float, float]  # left, top, right, bottom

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
    taken: list[Box] = []
    for overlay in overlays:
        left, top, width, height = cv2.boundingRect(overlay.mask.astype(np.uint8))
        around = left, top, left + width, top + height
        taken.append(_caption(picture, "\n".join(overlay.captions), overlay.colour, around, taken))
    return np.asarray(picture)


def draw_box(image: np.ndarray, box_px: np.ndarray, caption: str, colour: Colour) -> np.ndarray:
    """Just outside the object, so that it hides none of it."""
    picture, width_px = Image.fromarray(image), max(2, min(image.shape[:2]) // 270)
    left, top, right, bottom = box_px + width_px * np.array([-1, -1, 1, 1])
    ImageDraw.Draw(picture).rectangle((left, top, right, bottom), outline=colour, width=width_px)
    _caption(picture, caption, colour, (left, top, right, bottom), [])
    return np.asarray(picture)


def draw_stamp(image: np.ndarray, text: str) -> np.ndarray:
    """On a strip below the picture, where it hides nothing."""
    size = max(9, min(image.shape[0] // 24, image.shape[1] // 30))
    strip = Image.new("RGB", (image.shape[1], 2 * (size * 3 // 4)))
    ImageDraw.Draw(strip).text((size // 2, strip.height / 2), text, "white", _font(size), "lm")
    return np.vstack([image, np.asarray(strip)])


def _caption(picture: Image.Image, text: str, colour: Colour, around: Box, taken: list[Box]) -> Box:
    pen, (left, top, right, _) = ImageDraw.Draw(picture), around
    font = _font(max(11, min(picture.size) // 28))
    _, _, width, height = pen.multiline_textbbox((0, 0), text, font, spacing=1)
    x = max(2, min((left + right - width) / 2, picture.width - width - 2))
    in_the_way = [box for box in taken if box[0] <= x + width + 2 and x - 2 <= box[2]]
    y = _nearest_free_top(max(0, top - height - 5), height + 2, in_the_way, picture.height)
    pen.rectangle(box := (x - 2, y, x + width + 2, y + height + 2), colour)
    pen.multiline_text((x, y), text, "black", font, spacing=1)
    return box


def _nearest_free_top(wanted: float, height: float, boxes: list[Box], picture_height: int) -> float:
    tops = [wanted, *(top for box in boxes for top in (box[1] - height - 1, box[3] + 1))]
    inside = (top for top in tops if 0 <= top < picture_height - height)
    free = [top for top in inside if all(top > box[3] or top + height < box[1] for box in boxes)]
    return min(free, key=lambda top: abs(top - wanted), default=wanted)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
