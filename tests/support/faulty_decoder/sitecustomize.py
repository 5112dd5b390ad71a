"""With this folder on PYTHONPATH, the decoder hangs on one file, crashes in another, and has a bug in a third."""

import ctypes
import sys
import time
from functools import partial

if any("tcam.video.serving" in argument for argument in sys.orig_argv):
    import av

    from tcam.video.probe import DECODERS

    real_open = av.open

    def hanging_open(source, *arguments, **options):
        if source.name.endswith("hangs.mp4"):
            time.sleep(3600)
        if source.name.endswith("bug.mp4"):
            raise KeyError("ours")
        return real_open(source, *arguments, **options)

    def crashing_read(real_read, video, *arguments):
        for frame in real_read(video, *arguments):
            if video.uri.endswith("crashes.mp4") and frame.time_s > 1.8:
                ctypes.string_at(0)
            yield frame

    av.open = hanging_open
    DECODERS.update({name: partial(crashing_read, read) for name, read in DECODERS.items()})
