"""Colours and fields come out as a player shows them."""

import av
import numpy as np
import pytest

from tcam.video.pictures import HLG, PQ
from tcam.video.probe import DECODERS, probe
from tcam.video.types import Frame
from tcam.video.writing import write_mp4

GREEN = (30, 200, 60)


def first_picture(path, size=(64, 48)):
    video = probe(str(path), 25)
    return next(DECODERS[video.decoder](video, size)).image


def write(path, frame, codec="libx264", **options):
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 25, options, width=frame.width, height=frame.height)
        stream.pix_fmt = frame.format.name
        for frame.pts in range(2):
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(("size", "matrix"), [((1280, 720), "ITU709"), ((640, 480), "ITU601")])
def test_an_untagged_video_has_the_matrix_of_its_size_and_our_own_keep_their_colours(tmp_path, size, matrix):
    image = np.full((*size[::-1], 3), GREEN, np.uint8)
    planes = av.VideoFrame.from_ndarray(image).reformat(format="yuv420p", dst_colorspace=matrix).to_ndarray()
    write(tmp_path / "a.mp4", av.VideoFrame.from_ndarray(planes, format="yuv420p"))
    write_mp4(tmp_path / "b.mp4", [Frame(0, image), Frame(0.04, image)], 25)
    for name in ("a.mp4", "b.mp4"):
        assert first_picture(tmp_path / name)[20, 20].tolist() == pytest.approx(GREEN, abs=4)


@pytest.mark.parametrize("height", [48, 96])
def test_the_two_fields_of_an_interlaced_picture_are_blended(tmp_path, height):
    image = np.zeros((96, 64, 3), np.uint8)
    image[::2] = 200
    frame = av.VideoFrame.from_ndarray(image).reformat(format="yuv420p")
    picture = first_picture(
        write(tmp_path / "v.mp4", frame, flags="+ildct+ilme", **{"x264-params": "tff=1"}), (64, height)
    )
    assert np.abs(picture.astype(int) - 100).max() < 12


@pytest.mark.parametrize(("transfer", "name", "white"), [(PQ, "smpte2084", 0.58), (HLG, "arib-std-b67", 0.75)])
def test_hdr_is_tone_mapped_so_that_both_kinds_have_the_same_white(tmp_path, transfer, name, white):
    planes = np.full((72, 64), 512, np.uint16)
    planes[:48] = 64 + 876 * np.repeat([0, white, 1], 16)[:, None]
    frame = av.VideoFrame(64, 48, "yuv420p10le")
    for plane, values in zip(frame.planes, np.split(planes.ravel(), [64 * 48, 64 * 60]), strict=True):
        plane.update(values)
    frame.color_trc = transfer
    picture = first_picture(write(tmp_path / "v.mp4", frame, color_trc=name))
    assert picture[8::16, 30, 1].tolist() == pytest.approx([0, 194, 255], abs=4)
