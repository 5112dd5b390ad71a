"""Turns a decoded frame into the picture that a player shows: upright, without combing, and in its own colours."""

from dataclasses import dataclass
from functools import cache

import av
import cv2
import numpy as np

from tcam.video.matrices import HLG, MATRICES, PQ, linear_light, rgb_signals

UNTAGGED = 2
FFMPEG_MATRICES = {0, 1, 4, 5, 6, 7, 9}  # the colour matrices that its scaler converts
WHITE_NITS = 203  # diffuse white in HDR, by BT.2408
PEAK_NITS = 1000  # highlights up to this brightness stay distinct
BT2020_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])


def is_high_definition(width: int, height: int) -> bool:
    return width >= 1280 or height > 576


def is_plain(frame: av.VideoFrame) -> bool:
    """Tells whether FFmpeg's default conversion is all that the frame needs."""
    return not (frame.interlaced_frame or _assumed_matrix(frame) or frame.color_trc in (PQ, HLG))


@dataclass(frozen=True)
class Orientation:
    """How a player turns or mirrors the stored picture."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Orientation":
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        (a, b, _), (c, d, _), _ = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3).tolist()
        if abs(b) > abs(a):
            return cls(transpose=True, flip_x=c < 0, flip_y=b < 0)
        return cls(transpose=False, flip_x=a < 0, flip_y=d < 0)

    def upright(self, frame: av.VideoFrame, size: tuple[int, int]) -> np.ndarray:
        """Returns the frame as an upright RGB image of this width and height."""
        width, height = size
        if self.transpose:
            image = _as_rgb(frame, width=height, height=width).swapaxes(0, 1)
        else:
            image = _as_rgb(frame, width, height)
        if self.flip_y:
            image = image[::-1]
        if self.flip_x:
            image = image[:, ::-1]
        return np.ascontiguousarray(image)


def _assumed_matrix(frame: av.VideoFrame) -> str | None:
    """Returns the matrix that players assume for a missing or unknown one, or None where FFmpeg needs no telling."""
    if frame.colorspace in FFMPEG_MATRICES:
        return None
    if is_high_definition(frame.width, frame.height):
        return "ITU709"
    return None if frame.colorspace == UNTAGGED else "ITU601"


def _as_rgb(frame: av.VideoFrame, width: int, height: int) -> np.ndarray:
    is_hdr = frame.color_trc in (PQ, HLG)
    if frame.interlaced_frame:  # FFmpeg would shrink each field apart, and keep the comb
        fields = _converted(frame, width, frame.height, is_hdr)
        image = cv2.resize(cv2.blur(fields, (1, 2)), (width, height), interpolation=cv2.INTER_AREA)
    else:
        image = _converted(frame, width, height, is_hdr)
    return _tone_mapped(image, frame.color_trc) if is_hdr else image


def _converted(frame: av.VideoFrame, width: int, height: int, in_16_bits: bool) -> np.ndarray:
    if frame.colorspace in MATRICES and not frame.format.is_rgb:
        dtype = np.uint16 if in_16_bits else np.uint8
        return np.rint(rgb_signals(frame, width, height) * np.iinfo(dtype).max).astype(dtype)
    return frame.to_ndarray(
        width=width,
        height=height,
        format="rgb48le" if in_16_bits else "rgb24",
        src_colorspace=_assumed_matrix(frame),
        interpolation="AREA",
        threads=1,
    )


def _tone_mapped(image: np.ndarray, transfer: int) -> np.ndarray:
    """Converts a 16-bit HDR image to 8-bit BT.709."""
    light = _light_of(transfer)[image >> 6]
    light = cv2.transform(light, BT2020_TO_BT709).clip(0)
    # Reinhard's curve, by the brightest channel so that hues stay.
    brightest = cv2.max(cv2.max(light[..., 0], light[..., 1]), light[..., 2])[..., None]
    light *= (1 + brightest * (WHITE_NITS / PEAK_NITS) ** 2) / (1 + brightest)
    return cv2.convertScaleAbs(cv2.pow(light, 1 / 2.4), alpha=255)


@cache
def _light_of(transfer: int) -> np.ndarray:
    """Returns the light of each 10-bit value, as a multiple of diffuse white, by the formulas of BT.2100."""
    light = linear_light(transfer)
    nits = 10_000 * light if transfer == PQ else PEAK_NITS * light**1.2
    return (nits / WHITE_NITS).astype(np.float32)
