"""Draws a mover for the report: as SVG paths over the video, and as a thumbnail."""

from io import BytesIO

import cv2
import numpy as np
from PIL import Image

from tcam.export.marks import Mark, MarkedFrame
from tcam.export.overlay import mover_colour
from tcam.tracking.masks.regions import corners_of
from tcam.types import Row

THUMBNAIL_SIZE = (240, 180)
THUMBNAIL_SIDES = 1.4  # a thumbnail shows this many times the width and the height of its mover
MIN_THUMBNAIL_PX = 100  # and at least this much of the picture each way, so that a small mover is not blown up


def svg_shapes(mark: Mark, frame: MarkedFrame) -> Row:
    """Returns a mark's box, and its outline and trails as SVG paths. All are in the picture's pixels."""
    mask_height, mask_width = mark.mask.shape
    scale = np.divide(frame.clip.field.size, (mask_width, mask_height))
    outlines = [_svg_path(points * scale) + "Z" for points in _outlines(mark.mask)]
    # Every second point of a trail is enough, counted back from the newest.
    trails = [_svg_path(trail[::-2]) for trail in mark.trails if len(trail) > 2]
    return {
        "box": _whole_pixels(corners_of(mark.mask) * scale),
        "outline": "".join(outlines),
        "trails": "".join(trails),
    }


def _svg_path(points: np.ndarray) -> str:
    return "M" + " ".join(map(str, _whole_pixels(points)))


def _whole_pixels(points: np.ndarray) -> list[int]:
    """Returns the rounded coordinates of some points as one flat list."""
    return points.round().astype(int).ravel().tolist()


def _outlines(mask: np.ndarray) -> list[np.ndarray]:
    """Returns the simplified contours of a mask, which run through the centres of its pixels."""
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [cv2.approxPolyDP(contour, 0.7, True)[:, 0] + 0.5 for contour in contours]


def thumbnail(image: np.ndarray, mask: np.ndarray, mover: int) -> bytes:
    """Returns a JPEG of the part of an image around a mask, which is outlined in the colour of this mover."""
    origin, zoom = _crop_around(corners_of(mask), image)
    matrix = np.column_stack([zoom * np.eye(2), -zoom * origin])
    picture = cv2.warpAffine(image, matrix, THUMBNAIL_SIZE, flags=cv2.INTER_CUBIC)
    outlines = []
    for points in _outlines(mask):
        zoomed = (points - origin) * zoom
        outlines.append(zoomed.round().astype(np.int32))
    cv2.polylines(picture, outlines, True, mover_colour(mover), 1, cv2.LINE_AA)
    return as_jpeg(picture)


def _crop_around(corners: np.ndarray, image: np.ndarray) -> tuple[np.ndarray, float]:
    """Returns the top left corner of the part of an image that a box's thumbnail shows, and how much it is enlarged."""
    height, width = image.shape[:2]
    image_size = np.array([width, height])
    thumbnail_size = np.array(THUMBNAIL_SIZE)
    box_size = np.ptp(corners, axis=0)

    # Each scale is in pixels of the image for one pixel of the thumbnail. The crop stays inside the image, unless
    # the box does not fit in it then.
    padded_size = np.maximum(THUMBNAIL_SIDES * box_size, MIN_THUMBNAIL_PX)
    wanted_scale = (padded_size / thumbnail_size).max()
    scale_inside_image = (image_size / thumbnail_size).min()
    scale_of_box = (box_size / thumbnail_size).max()
    zoom = 1 / min(wanted_scale, max(scale_inside_image, scale_of_box))

    # Centre the crop on the box as far as the image allows. Where it is larger than the image, centre it on that.
    crop_size = thumbnail_size / zoom
    spare = image_size - crop_size
    centred = corners.mean(axis=0) - crop_size / 2
    origin = np.where(spare < 0, spare / 2, centred.clip(0, np.abs(spare)))
    return origin, zoom


def as_jpeg(picture: np.ndarray) -> bytes:
    buffer = BytesIO()
    Image.fromarray(picture).save(buffer, "JPEG", quality=80)
    return buffer.getvalue()
