"""Tells videos apart by a few samples of their bytes. Names, times and ETags all change when a file is copied."""

from tcam.io.storage import details_of, digest, read_range
from tcam.video.folder import list_frames

SAMPLES = 4
SAMPLE_BYTES = 64 * 2**10


def content_id(uri: str) -> str | None:
    """Returns a hash of samples of a file or a folder of frames, or None if it cannot be read."""
    try:
        details = details_of(uri)
        if details and details["type"] == "directory":
            return _of_frames(uri)
        if details and details["type"] == "file":
            return digest(_sampled(uri, details["size"]))
        return None
    except OSError:
        return None


def begins_with(uri: str, size: int, earlier_id: str | None) -> bool:
    """Tells whether a file starts with the bytes of an earlier file that had this size and this id."""
    try:
        return digest(_sampled(uri, size)) == earlier_id
    except OSError:
        return False


def _of_frames(folder: str) -> str:
    names = list_frames(folder)
    parts = [str(len(names)).encode()]
    if names:
        # In a short series, several samples fall on the same picture.
        for position in sorted(set(_spread(len(names) - 1))):
            parts.append(read_range(f"{folder}/{names[position]}", 0, None))
    return digest(b"".join(parts))


def _sampled(uri: str, size: int) -> bytes:
    if size <= SAMPLES * SAMPLE_BYTES:
        return read_range(uri, 0, size)
    parts = (read_range(uri, start, start + SAMPLE_BYTES) for start in _spread(size - SAMPLE_BYTES))
    return b"".join([str(size).encode(), *parts])


def _spread(last: int) -> list[int]:
    """Returns `SAMPLES` evenly spaced numbers from 0 to `last`."""
    return [number * last // (SAMPLES - 1) for number in range(SAMPLES)]
