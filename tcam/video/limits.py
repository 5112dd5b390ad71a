"""Limits on the size and the length of a video."""

from tcam.errors import BadVideoError

MAX_SIDE = 8192  # of a square with as many pixels; 8K has half of them
MAX_DURATION_S = 72 * 3600
DECODER_PIXELS = (MAX_SIDE + 256) ** 2  # FFmpeg counts its own padding

TOO_LARGE = f"the picture has more pixels than the limit of {MAX_SIDE}x{MAX_SIDE}"


def require_size(width: int, height: int) -> None:
    if width * height > MAX_SIDE**2:
        raise BadVideoError(f"{TOO_LARGE} ({width}x{height})")


def require_duration(duration_s: float) -> None:
    if duration_s > MAX_DURATION_S:
        raise BadVideoError(f"the video lasts longer than the limit of {MAX_DURATION_S // 3600} hours")
