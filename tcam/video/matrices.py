"""Converts to RGB the colour matrices that FFmpeg refuses. The numbers and formulas are those of ITU-T H.273."""

from functools import cache

import av
import cv2
import numpy as np

YCGCO = 8
BT2020_CONSTANT_LUMINANCE = 10
DERIVED = 12  # from the primaries
DERIVED_CONSTANT_LUMINANCE = 13
ICTCP = 14
MATRICES = {YCGCO, BT2020_CONSTANT_LUMINANCE, DERIVED, DERIVED_CONSTANT_LUMINANCE, ICTCP}

# The transfer functions of HDR.
PQ = 16
HLG = 18

FULL_RANGE = 2
SIGNALS = np.linspace(0, 1, 1024)

BT709 = 1
BT2020 = 9
LUMINANCE_OF_PRIMARIES = {  # the shares of red, green and blue in white
    BT709: (0.2126, 0.7152, 0.0722),
    4: (0.2990, 0.5864, 0.1146),  # BT.470 M
    5: (0.2220, 0.7067, 0.0713),  # BT.470 B and G
    6: (0.2124, 0.7010, 0.0866),  # SMPTE 170M
    7: (0.2124, 0.7010, 0.0866),  # SMPTE 240M
    8: (0.2536, 0.6783, 0.0681),  # film
    BT2020: (0.2627, 0.6780, 0.0593),
    11: (0.2095, 0.7216, 0.0689),  # DCI P3
    12: (0.2290, 0.6917, 0.0793),  # Display P3
    22: (0.2318, 0.6722, 0.0960),  # EBU 3213
}

YCGCO_TO_RGB = np.array([[1, -1, 1], [1, 1, 0], [1, -1, -1]], float)
RGB_TO_LMS = np.array([[1688, 2146, 262], [683, 2951, 462], [99, 309, 3688]]) / 4096
LMS_TO_ICTCP_IN_PQ = np.array([[2048, 2048, 0], [6610, -13613, 7003], [17933, -17390, -543]]) / 4096
LMS_TO_ICTCP_IN_HLG = np.array([[2048, 2048, 0], [3625, -7465, 3840], [9500, -9212, -288]]) / 4096


def rgb_signals(frame: av.VideoFrame, width: int, height: int) -> np.ndarray:
    """Returns (height, width, 3) values from 0 to 1, in the frame's own primaries and transfer function."""
    components = _components(frame, width, height)
    primaries = BT2020 if frame.colorspace == BT2020_CONSTANT_LUMINANCE else frame.color_primaries
    shares = LUMINANCE_OF_PRIMARIES.get(primaries, LUMINANCE_OF_PRIMARIES[BT709])
    if frame.colorspace == YCGCO:
        rgb = cv2.transform(components, YCGCO_TO_RGB)
    elif frame.colorspace == ICTCP:
        rgb = _from_ictcp(components, frame.color_trc)
    elif frame.colorspace == DERIVED:
        rgb = _from_luma(components, shares)
    else:
        rgb = _from_constant_luminance(components, shares, frame.color_trc)
    return rgb.clip(0, 1)


@cache
def linear_light(transfer: int) -> np.ndarray:
    """Returns the light, from 0 to 1, that each of `SIGNALS` stands for. All but HDR is taken for BT.709."""
    if transfer == PQ:
        root = SIGNALS ** (32 / 2523)
        return ((root - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * root)) ** (16384 / 2610)
    if transfer == HLG:
        bright = (np.exp((SIGNALS - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(SIGNALS <= 0.5, SIGNALS**2 / 3, bright)
    return np.where(SIGNALS < 0.081, SIGNALS / 4.5, ((SIGNALS + 0.099) / 1.099) ** (1 / 0.45))


def _components(frame: av.VideoFrame, width: int, height: int) -> np.ndarray:
    """Returns (height, width, 3): the luma from 0 to 1, and the two chroma components around 0."""
    # With one matrix named on both sides, FFmpeg only scales the planes.
    scaled = frame.reformat(
        width,
        height,
        "yuv444p16le",
        src_colorspace="ITU709",
        dst_colorspace="ITU709",
        src_color_range="JPEG" if frame.color_range == FULL_RANGE else "MPEG",
        dst_color_range="MPEG",
        interpolation="AREA",
        threads=1,
    )
    planes = [np.frombuffer(bytes(plane), "<u2").reshape(height, -1)[:, :width] for plane in scaled.planes]
    codes = np.stack(planes, axis=-1).astype(np.float32) / 256
    is_stored_like_rgb = frame.colorspace == YCGCO and frame.color_range != FULL_RANGE
    chroma_span = 219 if is_stored_like_rgb else 224
    return (codes - np.array([16, 128, 128], np.float32)) / np.array([219, chroma_span, chroma_span], np.float32)


def _from_luma(components: np.ndarray, shares: tuple[float, float, float]) -> np.ndarray:
    red_share, green_share, blue_share = shares
    luma, blue_difference, red_difference = cv2.split(components)
    red = luma + 2 * (1 - red_share) * red_difference
    blue = luma + 2 * (1 - blue_share) * blue_difference
    green = (luma - red_share * red - blue_share * blue) / green_share
    return np.stack([red, green, blue], axis=-1)


def _from_constant_luminance(components: np.ndarray, shares: tuple[float, float, float], transfer: int) -> np.ndarray:
    """Green is solved for in linear light, and each sign of a difference has its own scale."""

    def primary(difference: np.ndarray, share: float) -> np.ndarray:
        scale = np.where(difference <= 0, _to_signal(1 - share, transfer), 1 - _to_signal(share, transfer))
        return luma + 2 * scale * difference

    red_share, green_share, blue_share = shares
    luma, blue_difference, red_difference = cv2.split(components)
    red = primary(red_difference, red_share)
    blue = primary(blue_difference, blue_share)
    other_light = red_share * _to_light(red, transfer) + blue_share * _to_light(blue, transfer)
    green = _to_signal((_to_light(luma, transfer) - other_light) / green_share, transfer)
    return np.stack([red, green, blue], axis=-1)


def _from_ictcp(components: np.ndarray, transfer: int) -> np.ndarray:
    lms_to_ictcp = LMS_TO_ICTCP_IN_HLG if transfer == HLG else LMS_TO_ICTCP_IN_PQ
    lms_light = _to_light(cv2.transform(components, np.linalg.inv(lms_to_ictcp)), transfer)
    return _to_signal(cv2.transform(lms_light, np.linalg.inv(RGB_TO_LMS)), transfer)


def _to_light(signal: np.ndarray, transfer: int) -> np.ndarray:
    return np.interp(signal, SIGNALS, linear_light(transfer))


def _to_signal(light: np.ndarray | float, transfer: int) -> np.ndarray:
    return np.asarray(np.interp(light, linear_light(transfer), SIGNALS))
