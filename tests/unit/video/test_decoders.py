"""One conformance suite for every decoder."""

from dataclasses import dataclass, replace
from fractions import Fraction
from importlib.util import find_spec

import av
import numpy as np
import pytest
from PIL import Image

from tcam.config.settings import Settings
from tcam.errors import BadVideoError
from tcam.io.storage import write_bytes
from tcam.video.clips import plan_segments, read_clips
from tcam.video.probe import DECODERS, probe

from support import numbered

COUNT = 100
PICTURES = [numbered.picture(number) for number in range(COUNT)]
STEADY = np.arange(COUNT) / 30
UNEVEN = np.concatenate([[0], np.tile([1, 1, 4], COUNT // 3).cumsum()]) / 30


@dataclass
class Case:
    make: object
    decoder: str = "pyav"
    times_s: object = None
    first: int = 0
    size: tuple = (160, 120)


def plain(name, codec="libx264", **options):
    return lambda folder: numbered.write(folder / name, PICTURES, codec=codec, **options)


def turned(degrees, hflip=False):
    def make(folder):
        stored = [np.rot90(image[:, ::-1] if hflip else image, -degrees // 90) for image in PICTURES]
        return numbered.write(folder / "v.mov", stored, prepare=lambda s: s.set_display_rotation(degrees, hflip=hflip))

    return make


def widen(stream):
    stream.codec_context.sample_aspect_ratio = Fraction(3, 2)


def joined(folder):
    """Two recordings end to end: the clock starts again, and the size changes."""
    first = numbered.write(folder / "a.ts", PICTURES[:60])
    second = numbered.write(folder / "b.ts", [image.repeat(2, 0).repeat(2, 1) for image in PICTURES[60:]])
    (folder / "v.ts").write_bytes(first.read_bytes() + second.read_bytes())
    return folder / "v.ts"


def with_second_stream(folder):
    """A larger one, which decord would choose."""
    sources = [
        plain("a.mp4")(folder),
        numbered.write(folder / "b.mp4", [image.repeat(2, 0) for image in PICTURES[::-1]]),
    ]
    with av.open(folder / "v.mp4", "w") as target, av.open(sources[0]) as first, av.open(sources[1]) as second:
        streams = {each: target.add_stream_from_template(each.streams.video[0]) for each in (first, second)}
        for source, stream in streams.items():
            for packet in (each for each in source.demux() if each.size):
                packet.stream = stream
                target.mux(packet)
    return folder / "v.mp4"


def pictures(folder):
    for number, image in enumerate(PICTURES):
        Image.fromarray(image).save(folder / f"frame {number}.PNG")  # unpadded, so 10 sorts before 2 as text
    Image.fromarray(PICTURES[7]).save(folder / "cover.png")
    return folder


CASES = {
    "h264 in mp4": Case(plain("v.mp4"), "decord"),
    "h264 in mkv": Case(plain("v.mkv"), "decord"),
    "vp8": Case(plain("v.webm", "libvpx"), "decord"),
    "vp9": Case(plain("v.webm", "libvpx-vp9"), "decord"),
    "variable rate": Case(plain("v.mp4", times_s=UNEVEN), "decord", UNEVEN),
    "late start": Case(plain("v.mkv", times_s=STEADY + 7), "decord"),
    "wide pixels": Case(plain("v.mp4", prepare=widen), "decord", size=(240, 120)),
    "trimmed": Case(lambda folder: numbered.trim(plain("a.mp4")(folder), folder / "v.mp4", 0.5), first=15),
    "transport stream": Case(plain("v.ts")),
    "program stream": Case(plain("v.mpg", "mpeg2video")),
    "raw h264": Case(plain("v.h264")),
    "h264 in avi": Case(plain("v.avi")),
    "hevc": Case(plain("v.mp4", "libx265")),
    "av1": Case(plain("v.mkv", "libsvtav1")),
    "joined": Case(joined),
    "turned 90": Case(turned(90)),
    "turned 180": Case(turned(180)),
    "turned 270": Case(turned(270)),
    "mirrored": Case(turned(0, hflip=True)),
    "two streams": Case(with_second_stream),
    "folder": Case(pictures, "folder"),
}


@pytest.fixture(scope="module", params=CASES)
def known(request, tmp_path_factory):
    case = CASES[request.param]
    times_s = STEADY[: COUNT - case.first] if case.times_s is None else case.times_s
    return probe(str(case.make(tmp_path_factory.mktemp("video"))), folder_fps=30), replace(case, times_s=times_s)


def test_probe_gives_the_displayed_size_and_a_decoder_that_is_right(known):
    video, case = known
    assert (video.width, video.height) == case.size
    assert video.decoder == ("pyav" if case.decoder == "decord" and not find_spec("decord") else case.decoder)


def test_every_frame_comes_once_upright_and_on_time(known):
    video, case = known
    for decoder in {video.decoder, "pyav"} if video.decoder == "decord" else {video.decoder}:
        frames = list(DECODERS[decoder](video, (80, 64)))
        assert {frame.image.shape for frame in frames} == {(64, 80, 3)}
        assert [numbered.number_in(frame.image) for frame in frames] == list(range(case.first, COUNT))
        assert [frame.time_s for frame in frames] == pytest.approx(case.times_s, abs=0.002)


def test_segments_share_out_the_frames_with_no_gap_or_overlap(known):
    video, case = known
    video = replace(video, decoder="pyav") if video.decoder == "decord" else video
    first_frame = 0
    for segment in plan_segments(video, 1.0):
        clips = list(read_clips(segment, Settings()))
        for clip in clips:
            frames = first_frame + clip.frames
            assert [numbered.number_in(image) - case.first for image in clip.images] == frames.tolist()
            assert clip.times_s == pytest.approx(case.times_s[frames], abs=0.002)
        first_frame += clips[-1].stop_frame
    assert first_frame == COUNT - case.first


def test_a_late_segment_does_not_decode_from_the_start(tmp_path):
    video = probe(str(plain("v.mp4")(tmp_path)), 30)
    assert 60 <= numbered.number_in(next(DECODERS["pyav"](video, (80, 64), 2.9)).image) <= 87


def test_both_decoders_read_past_damage(tmp_path):
    path = plain("v.mp4")(tmp_path)
    data = bytearray(path.read_bytes())
    data[len(data) // 3 : len(data) // 3 + 300] = bytes(300)
    path.write_bytes(data)
    video = probe(str(path), 30)
    chosen, with_pyav = (list(DECODERS[decoder](video, (80, 64))) for decoder in (video.decoder, "pyav"))
    assert len(chosen) == len(with_pyav)
    assert numbered.number_in(chosen[-1].image) == COUNT - 1


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"Minutes of the meeting\n" * 50, "not a video"),
        (
            b"RIFF$\x08\0\0WAVEfmt \x10\0\0\0\x01\0\x01\0@\x1f\0\0@\x1f\0\0\x01\0\x08\0data\0\x08\0\0" + bytes(2048),
            "no video stream",
        ),
    ],
    ids=["empty", "text", "sound"],
)
def test_other_files_get_a_plain_reason(tmp_path, content, reason):
    (tmp_path / "v.mp4").write_bytes(content)
    with pytest.raises(BadVideoError, match=reason):
        probe(str(tmp_path / "v.mp4"), 30)


def test_a_playlist_under_a_videos_name_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plain("other.mp4")(tmp_path)
    (tmp_path / "v.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(BadVideoError):
        probe(str(tmp_path / "v.mp4"), 30)


def test_a_video_gives_the_same_pictures_wherever_it_lies(tmp_path):
    path = plain("v.mp4")(tmp_path)
    write_bytes(remote := "memory://v.mp4", path.read_bytes())
    here, there = (
        [frame.image for frame in DECODERS[video.decoder](video, (70, 50))]
        for video in (probe(str(path), 30), probe(remote, 30))
    )
    assert np.array_equal(here, there)


def test_an_avi_that_was_streamed_and_has_no_count_is_not_cut_short(tmp_path):
    data = bytearray(plain("v.avi")(tmp_path).read_bytes())
    data[(count := data.index(b"strh") + 40) : count + 4] = (2**30).to_bytes(4, "little")
    (tmp_path / "v.avi").write_bytes(data)
    frames = DECODERS["pyav"](probe(str(tmp_path / "v.avi"), 30), (80, 64), 0, lambda: pytest.fail("called damaged"))
    assert len(list(frames)) == COUNT


@pytest.mark.parametrize(("width", "height"), [(2, 2), (24, 24), (640, 12)])
def test_a_tiny_video_is_decoded_at_its_size(tmp_path, width, height):
    path = numbered.write(tmp_path / "a.mp4", [np.full((height, width, 3), (200, 40, 40), np.uint8)] * 3)
    video = probe(str(path), 30)
    images = np.stack([frame.image for frame in DECODERS[video.decoder](video, (width, height))])
    assert images.shape == (3, height, width, 3)
    assert images.mean(axis=(0, 1, 2)) == pytest.approx((200, 40, 40), abs=6)
