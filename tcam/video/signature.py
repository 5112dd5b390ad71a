"""Marks the MP4 files that TCAM writes, so that it neither takes them for footage nor writes over any other.

The mark is a `free` box at the end, which players skip. It pads the file to a telling size, so a listing has to open
only one in a thousand of other people's files.
"""

from contextlib import suppress

from tcam.io.storage import read_range

SIGNATURE = b"Written by TCAM"
BLOCK_BYTES, REMAINDER_BYTES, BOX_HEADER_BYTES = 1024, 611, 8


def signature_after(size: int) -> bytes:
    """What to append to a file of this size."""
    padding = (REMAINDER_BYTES - size - BOX_HEADER_BYTES - len(SIGNATURE)) % BLOCK_BYTES
    content = bytes(padding) + SIGNATURE
    return (BOX_HEADER_BYTES + len(content)).to_bytes(4, "big") + b"free" + content


def is_signed(uri: str, size: int) -> bool:
    with suppress(OSError):
        return size % BLOCK_BYTES == REMAINDER_BYTES and read_range(uri, size - len(SIGNATURE), size) == SIGNATURE
    return False
