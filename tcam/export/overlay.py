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
    """Returns the colour of the mover with this number, as RGB."""
    hue = (0.12 + number * GOLDEN_TURN) % 1
    red, green, blue = colorsys.hsv_to_rgb(hue, 0.75, 1)
    return round(255 * red), round(255 * green), round(255 * blue)


def draw(image: np.ndarray, overlays: list[Overlay]) -> np.ndarray:
    """Returns a copy of the image with each mover's mask, trails and captions."""
    canvas = image.copy()
    for overlay in overlays:
        _draw_shapes(canvas, overlay)

    # The captions come last, so that no mask covers one.
    picture = Image.fromarray(canvas)
    caption_boxes: list[Box] = []
    for overlay in overlays:
        left, top, width, height = cv2.boundingRect(overlay.mask.astype(np.uint8))
        mover_box = (left, top, left + width, top + height)
        text = "\n".join(overlay.captions)
        caption_box = _draw_caption(picture, text, overlay.colour, mover_box, caption_boxes)
        caption_boxes.append(caption_box)
    return np.asarray(picture)


def _draw_shapes(canvas: np.ndarray, overlay: Overlay) -> None:
    """Tints and outlines a mover's mask, and draws its trails."""
    canvas[overlay.mask] = 0.6 * canvas[overlay.mask] + 0.4 * np.array(overlay.colour)
    outlines, _ = cv2.findContours(overlay.mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(canvas, outlines, -1, overlay.colour, 1, cv2.LINE_AA)
    trails = [trail.round().astype(np.int32) for trail in overlay.trails]
    cv2.polylines(canvas, trails, False, overlay.colour, 1, cv2.LINE_AA)


def draw_box(image: np.ndarray, box_px: np.ndarray, caption: str | None, colour: Colour) -> np.ndarray:
    """Returns the image with a box. The line runs just outside the object, so that it hides none of it."""
    picture = Image.fromarray(image)
    line_px = max(2, min(image.shape[:2]) // 270)
    left, top, right, bottom = box_px + line_px * np.array([-1, -1, 1, 1])
    box = (left, top, right, bottom)
    ImageDraw.Draw(picture).rectangle(box, outline=colour, width=line_px)
    if caption:
        _draw_caption(picture, caption, colour, box, taken=[])
    return np.asarray(picture)


def draw_stamp(image: np.ndarray, text: str) -> np.ndarray:
    """Returns the image with a line of text on a strip below it, where the text hides nothing."""
    height, width = image.shape[:2]
    font_size = max(9, min(height // 24, width // 30))
    strip_height = 2 * (font_size * 3 // 4)  # even, as H.264 needs
    strip = Image.new("RGB", (width, strip_height))
    position = (font_size // 2, strip_height / 2)
    ImageDraw.Draw(strip).text(position, text, fill="white", font=_font(font_size), anchor="lm")
    return np.vstack([image, np.asarray(strip)])


def _draw_caption(picture: Image.Image, text: str, colour: Colour, mover_box: Box, taken: list[Box]) -> Box:
    """Draws a caption above a mover, or as near to there as the `taken` boxes allow. Returns the caption's box."""
    pen = ImageDraw.Draw(picture)
    font = _font(max(11, min(picture.size) // 28))
    _, _, width, height = pen.multiline_textbbox((0, 0), text, font, spacing=1)

    left, top, right, _ = mover_box
    centred_x = (left + right - width) / 2
    x = max(2, min(centred_x, picture.width - width - 2))
    in_the_way = []
    for other in taken:
        other_left, _, other_right, _ = other
        if other_left <= x + width + 2 and x - 2 <= other_right:
            in_the_way.append(other)
    wanted_y = max(0, top - height - 5)
    y = _nearest_free_top(wanted_y, height + 2, in_the_way, picture.height)

    box = (x - 2, y, x + width + 2, y + height + 2)
    pen.rectangle(box, colour)
    pen.multiline_text((x, y), text, "black", font, spacing=1)
    return box


def _nearest_free_top(wanted: float, height: float, boxes: list[Box], picture_height: int) -> float:
    """Returns the top nearest to `wanted` at which a caption overlaps no box, or `wanted` if there is no room."""
    candidates = [wanted]
    for _, box_top, _, box_bottom in boxes:
        candidates.append(box_top - height - 1)
        candidates.append(box_bottom + 1)

    free = []
    for top in candidates:
        is_inside = 0 <= top < picture_height - height
        is_clear = all(top > box_bottom or top + height < box_top for _, box_top, _, box_bottom in boxes)
        if is_inside and is_clear:
            free.append(top)
    return min(free, key=lambda top: abs(top - wanted), default=wanted)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
