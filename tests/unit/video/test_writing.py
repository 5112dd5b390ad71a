"""What TCAM encodes."""

import ctypes
import platform

import numpy as np
import pytest

from tcam.datasets.drawn import FPS, Sprite, car, film
from tcam.video.preview import encode_preview
from tcam.video.writing import write_mp4

M_PERTURB = -6  # glibc then fills new memory with a byte of our choice


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc lets a test choose what lies in new memory")
def test_the_same_frames_give_the_same_bytes_whatever_lay_in_memory(tmp_path):
    frames = list(film([Sprite(car(), lambda t: (100 + 100 * t, 210))], 0.5))
    previews, films = set(), set()
    for filling in (1, 77, 200, 0):
        try:
            ctypes.CDLL(None).mallopt(M_PERTURB, filling)
            previews.add(encode_preview(np.array([frame.image for frame in frames])).h264)
            write_mp4(tmp_path / "v.mp4", frames, FPS)
        finally:
            ctypes.CDLL(None).mallopt(M_PERTURB, 0)
        films.add((tmp_path / "v.mp4").read_bytes())
    assert (len(previews), len(films)) == (1, 1)
