"""Colours and fields come out as a player shows them."""

import av
import numpy as np
import pytest

from tcam.video.matrices import HLG, PQ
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


COLOURS = np.array([GREEN, (220, 40, 50), (40, 60, 210), (128, 128, 128)], np.uint8)
# What zimg, through FFmpeg's `zscale`, makes of COLOURS in 10 bits. By matrix, primaries, transfer and full range.
# For constant luminance, it was given their linear light by BT.709.
CODES = {
    (8, 1, 1, False): [(485, 778, 460), (365, 349, 804), (382, 400, 220), (504, 512, 512)],
    (8, 1, 1, True): [(491, 823, 452), (351, 321, 853), (371, 382, 171), (514, 512, 512)],
    (10, 9, 14, False): [(635, 320, 233), (469, 389, 873), (317, 815, 443), (504, 512, 512)],
    (12, 1, 1, False): [(592, 334, 236), (335, 457, 827), (293, 784, 453), (504, 512, 512)],
    (12, 12, 1, True): [(602, 316, 200), (329, 442, 871), (270, 823, 441), (514, 512, 512)],
    (13, 1, 1, False): [(650, 310, 234), (433, 407, 870), (331, 817, 437), (504, 512, 512)],
    (14, 9, PQ, False): [(705, 101, 404), (692, 352, 920), (555, 769, 258), (504, 512, 512)],
    (9, 9, PQ, False): [(569, 349, 233), (366, 441, 827), (283, 785, 456), (504, 512, 512)],
    (14, 9, HLG, False): [(671, 148, 404), (597, 451, 910), (378, 776, 327), (504, 512, 512)],
    (9, 9, HLG, False): [(569, 349, 233), (366, 441, 827), (283, 785, 456), (504, 512, 512)],
}


def write_codes(path, codes, matrix, primaries, transfer, is_full):
    """Each colour is a stripe of 16 rows."""
    planes = np.repeat(np.array(codes, np.uint16).T, 16 * 64, axis=1)
    frame = av.VideoFrame(64, 64, "yuv444p10le")
    for plane, values in zip(frame.planes, planes, strict=True):
        plane.update(values)
    tags = {"colorspace": matrix, "color_primaries": primaries, "color_trc": transfer, "color_range": 1 + is_full}
    for name, value in tags.items():
        setattr(frame, name, value)
    return write(path, frame, qp="0", **{name: str(value) for name, value in tags.items()})


@pytest.mark.parametrize("tags", [tags for tags in CODES if tags[2] not in (PQ, HLG)], ids=str)
def test_a_matrix_that_ffmpeg_cannot_convert_gives_the_colours_that_were_encoded(tmp_path, tags):
    picture = first_picture(write_codes(tmp_path / "v.mp4", CODES[tags], *tags), (30, 32))
    np.testing.assert_allclose(picture[4::8, 15], COLOURS, atol=2)


@pytest.mark.parametrize("transfer", [PQ, HLG])
def test_ictcp_gives_the_picture_of_the_same_colours_in_the_usual_matrix_of_hdr(tmp_path, transfer):
    ictcp, usual = (
        first_picture(write_codes(tmp_path / f"{tags[0]}.mp4", CODES[tags], *tags), (30, 32))[4::8, 15]
        for tags in [(14, 9, transfer, False), (9, 9, transfer, False)]
    )
    np.testing.assert_allclose(ictcp, usual, atol=4)


def test_an_unknown_matrix_is_read_like_none(tmp_path):
    codes = CODES[12, 1, 1, False]
    unknown, untagged = (write_codes(tmp_path / f"{matrix}.mp4", codes, matrix, 1, 1, False) for matrix in (11, 2))
    np.testing.assert_allclose(first_picture(unknown)[6::12], first_picture(untagged)[6::12], atol=3)
