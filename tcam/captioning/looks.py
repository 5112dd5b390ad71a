"""Shows an object's crops to the encoder. One pass over a crop gives the embeddings of all its parts."""

from dataclasses import dataclass

import cv2
import numpy as np

from tcam import boxes
from tcam.captioning.colours import has_colour
from tcam.captioning.config import ATTRIBUTES
from tcam.models.encoders import Encoder
from tcam.types import Crop, ExtractedClip
from tcam.video.jpeg import decode_jpeg

FINE_PX = 112  # the side of the grid on which a part is drawn, before it is averaged over each patch


@dataclass(frozen=True, kw_only=True)
class Looks:
    """Embeddings (D,) that add up over an object's crops. One is zero while no crop has shown its part in colour."""

    whole: np.ndarray
    own: np.ndarray  # under its mask, and so with little of its setting
    in_colour: np.ndarray  # the whole, without the crops from infrared or other grey footage
    upper: np.ndarray  # where a person's chest would be
    lower: np.ndarray  # and their legs

    @classmethod
    def of(cls, encoder: Encoder, clip: ExtractedClip, crop: Crop, box_px: np.ndarray, mask: np.ndarray) -> "Looks":
        """The mask covers the whole picture, at any size."""
        [embedding], [tokens] = encoder.encode_images([decode_jpeg(crop.jpeg)])
        parts = [_own_pixels(mask, crop, clip.field.size)]
        parts += [_box_pixels(part_px, crop) for part_px in clothes_boxes_px(box_px, clip.field.height)]
        covers = np.array([cv2.resize(part, tokens.shape[1::-1], interpolation=cv2.INTER_AREA) for part in parts])
        is_seen = covers.sum(axis=(1, 2)) > 0
        own, upper, lower = encoder.pool(tokens, covers + ATTRIBUTES.context_weight) * is_seen[:, None]
        whole = embedding + own
        is_in_colour = has_colour(clip.preview.images[crop.position])
        in_colour = {"in_colour": whole, "upper": upper, "lower": lower}
        return cls(whole=whole, own=own, **{part: is_in_colour * values for part, values in in_colour.items()})

    def __add__(self, other: "Looks") -> "Looks":
        return Looks(**{name: values + getattr(other, name) for name, values in vars(self).items()})


def clothes_boxes_px(box_px: np.ndarray, picture_height: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the boxes of a person's chest and legs. The latter is empty unless they stand whole in the picture."""
    left, top, right, bottom = box_px
    width, height = boxes.sizes(box_px)
    is_cut_off = picture_height - bottom < ATTRIBUTES.cut_off_share * height
    if is_cut_off:
        height = max(height, ATTRIBUTES.body_aspect * width)
    inset = ATTRIBUTES.inset_share * width

    def band(shares: tuple[float, float]) -> np.ndarray:
        return np.array([left + inset, top + shares[0] * height, right - inset, top + shares[1] * height])

    shows_legs = not is_cut_off and height > ATTRIBUTES.upright_aspect * width
    return band(ATTRIBUTES.upper_shares), band(ATTRIBUTES.lower_shares) if shows_legs else np.zeros(4)


def _box_pixels(box_px: np.ndarray, crop: Crop) -> np.ndarray:
    window_px = np.reshape(crop.window_px, (2, 2))
    shares = (box_px.reshape(2, 2) - window_px[0]) / np.ptp(window_px, axis=0)
    x0, y0, x1, y1 = np.rint(FINE_PX * shares.clip(0, 1)).astype(int).ravel()
    pixels = np.zeros((FINE_PX, FINE_PX), np.float32)
    pixels[y0:y1, x0:x1] = 1
    return pixels


def _own_pixels(mask: np.ndarray, crop: Crop, size: tuple[int, int]) -> np.ndarray:
    first, last = np.reshape(crop.window_px, (2, 2)) / size * mask.shape[::-1]
    centres = np.linspace(first, last, 2 * FINE_PX + 1)[1::2]
    columns, rows = np.minimum(centres, np.subtract(mask.shape[::-1], 1)).astype(int).T
    return mask[np.ix_(rows, columns)].astype(np.float32)
