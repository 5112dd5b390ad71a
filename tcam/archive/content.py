"""Tells videos apart by a few samples of their bytes. Names, times and ETags all change when a file is copied."""

from tcam.io.storage import details_of, digest, read_range
from tcam.video.folder import list_frames

SAMPLES, SAMPLE_BYTES = 4, 64 * 2**10


def content_id(uri: str) -> str | None:
    """None where it cannot be read."""
    try:
        details = details_of(uri)
        if details and details["type"] == "directory":
            return _of_frames(uri)
        return digest(_sampled(uri, details["size"])) if details and details["type"] == "file" else None
    except OSError:
        return None


def begins_with(uri: str, size: int, earlier_id: str | None) -> bool:
    """Whether a file's first bytes are those of an earlier file of this size and this id."""
    try:
        return digest(_sampled(uri, size)) == earlier_id
    except OSError:
        return False


def _of_frames(folder: str) -> str:
    names = list_frames(folder)
    sampled = dict.fromkeys(names[place] for place in _spread(len(names) - 1)) if names else {}
    parts = (read_range(f"{folder}/{name}", 0, None) for name in sampled)
    return digest(b"".join([str(len(names)).encode(), *parts]))


def _sampled(uri: str, size: int) -> bytes:
    if size <= SAMPLES * SAMPLE_BYTES:
        return read_range(uri, 0, size)
    parts = (read_range(uri, start, start + SAMPLE_BYTES) for start in _spread(size - SAMPLE_BYTES))
    return b"".join([str(size).encode(), *parts])


def _spread(last: int) -> list[int]:
    return [number * last // (SAMPLES - 1) for number in range(SAMPLES)]
