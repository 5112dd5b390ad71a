"""Decodes with decord, for the files that the probe expects it to read correctly."""

from collections.abc import Iterator
from io import BytesIO
from itertools import islice

from tcam.io.storage import is_local, read_bytes
from tcam.video.heartbeat import HEARTBEAT
from tcam.video.pyav import read_with_pyav
from tcam.video.types import Frame, OnDamage, VideoInfo, overlook

MIN_SIDE = 32  # decord gives a smaller picture the wrong shape


def read_with_decord(
    video: VideoInfo, size: tuple[int, int], start_s: float = 0.0, on_damage: OnDamage = overlook
) -> Iterator[Frame]:
    """Yields every frame from the start of the file, and falls back to PyAV where decord fails."""
    if min(*size, video.width, video.height) < MIN_SIDE:
        yield from read_with_pyav(video, size, start_s, on_damage)
        return
    # Imported late: some platforms have no wheel, and it can crash a process that starts CUDA after it.
    import decord
    from decord._ffi.base import DECORDError, DECORDLimitReachedError

    with HEARTBEAT.waiting_for_storage():
        source = video.uri if is_local(video.uri) else BytesIO(read_bytes(video.uri))
    n_yielded = 0
    try:
        reader = decord.VideoReader(source, width=size[0], height=size[1], num_threads=1, fault_tol=0)
        stamps_s = reader.get_frame_timestamp(range(len(reader)))[:, 0]
        for stamp_s in stamps_s:
            yield Frame(float(stamp_s - stamps_s[0]), reader.next().asnumpy())
            n_yielded += 1
            HEARTBEAT.beat()
    except (DECORDError, DECORDLimitReachedError, RuntimeError, StopIteration):
        # Damage inside a packet shows only now. decord gives up on it, and PyAV reads past it.
        yield from islice(read_with_pyav(video, size, on_damage=on_damage), n_yielded, None)
