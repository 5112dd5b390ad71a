"""Turns a decoded frame into the picture that a player shows: upright, without combing, and in its own colours."""

from dataclasses import dataclass
from functools import cache, partial

import av
import cv2
import numpy as np

UNTAGGED = 2  # FFmpeg's numbers: for a colour matrix,
PQ, HLG = 16, 18  # and for the transfer functions of HDR
WHITE_NITS, PEAK_NITS = 203, 1000  # of diffuse white in HDR (BT.2408), and of the highlights that are kept apart
BT2020_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])


def is_high_definition(width: int, height: int) -> bool:
    return width >= 1280 or height > 576


def is_plain(frame: av.VideoFrame) -> bool:
    """It needs nothing but FFmpeg's default conversion."""
    return not (frame.interlaced_frame or _matrix(frame) or frame.color_trc in (PQ, HLG))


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
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def upright(self, frame: av.VideoFrame, size: tuple[int, int]) -> np.ndarray:
        image = _as_rgb(frame, *(size[::-1] if self.transpose else size))
        image = image.swapaxes(0, 1) if self.transpose else image
        return np.ascontiguousarray(image[:: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1])


def _matrix(frame: av.VideoFrame) -> str | None:
    """The one that players assume, where that is not FFmpeg's default."""
    return "ITU709" if frame.colorspace == UNTAGGED and is_high_definition(frame.width, frame.height) else None


def _as_rgb(frame: av.VideoFrame, width: int, height: int) -> np.ndarray:
    is_hdr = frame.color_trc in (PQ, HLG)
    form = "rgb48le" if is_hdr else "rgb24"
    convert = partial(frame.to_ndarray, format=form, src_colorspace=_matrix(frame), interpolation="AREA", threads=1)
    if frame.interlaced_frame:  # FFmpeg would shrink each field apart, and keep the comb
        fields = convert(width=width, height=frame.height)
        image = cv2.resize(cv2.blur(fields, (1, 2)), (width, height), interpolation=cv2.INTER_AREA)
    else:
        image = convert(width=width, height=height)
    return _tone_mapped(image, frame.color_trc) if is_hdr else image


def _tone_mapped(image: np.ndarray, transfer: int) -> np.ndarray:
    light = cv2.transform(_light_of(transfer)[image >> 6], BT2020_TO_BT709).clip(0)
    # Reinhard's curve, by the brightest channel so that hues stay.
    brightest = cv2.max(cv2.max(light[..., 0], light[..., 1]), light[..., 2])[..., None]
    light *= (1 + brightest * (WHITE_NITS / PEAK_NITS) ** 2) / (1 + brightest)
    return cv2.convertScaleAbs(cv2.pow(light, 1 / 2.4), alpha=255)


@cache
def _light_of(transfer: int) -> np.ndarray:
    """For each 10-bit value, as a multiple of diffuse white. The formulas are those of BT.2100."""
    signal = np.linspace(0, 1, 1024)
    if transfer == PQ:
        root = signal ** (32 / 2523)
        nits = 10_000 * ((root - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * root)) ** (16384 / 2610)
    else:
        scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        nits = PEAK_NITS * scene**1.2
    return (nits / WHITE_NITS).astype(np.float32)
