"""Files that are damaged part-way, and files beyond the limits."""

from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from tcam.config.settings import Settings
from tcam.errors import BadVideoError, DecoderFaultError
from tcam.index.assembly import Assembly, SegmentEnd
from tcam.index.reader import Index
from tcam.index.staging import StagedVideo
from tcam.video.clips import plan_segments
from tcam.video.isolated import DecoderProcess
from tcam.video.probe import probe
from tcam.video.serving import Damage

from support import numbered
from support.processes import ROOT
from support.staged import random_clip

PICTURES = [numbered.picture(number) for number in range(120)]
KINDS = {"v.mp4": {"options": {"movflags": "faststart"}}, "v.mkv": {}, "v.avi": {"codec": "mpeg4"}}


@pytest.fixture(scope="module")
def decoder():
    with closing(DecoderProcess()) as decoder:
        yield decoder


def read(decoder, path):
    """The number of frames, and the times of damage."""
    [segment] = plan_segments(decoder.probe(str(path), Settings()), 60)
    items = list(decoder.clips(segment, Settings()))
    frames = max(item.stop_frame for item in items if not isinstance(item, Damage))
    return frames, [item.first_s for item in items if isinstance(item, Damage)]


@pytest.mark.parametrize("name", KINDS)
def test_a_file_that_is_cut_short_keeps_what_decodes_and_says_where(decoder, tmp_path, name):
    path = numbered.write(tmp_path / name, PICTURES, **KINDS[name])
    assert read(decoder, path) == (120, [])
    path.write_bytes(path.read_bytes()[: 2 * path.stat().st_size // 3])
    frames, [time_s] = read(decoder, path)
    assert 40 < frames < 100
    assert time_s == pytest.approx(frames / 30, abs=0.3)


def test_a_hole_in_the_middle_costs_only_its_own_frames(decoder, tmp_path):
    data = bytearray((path := numbered.write(tmp_path / "v.mp4", PICTURES)).read_bytes())
    data[len(data) // 2 : len(data) // 2 + 300] = bytes(300)
    path.write_bytes(data)
    frames, [time_s] = read(decoder, path)
    assert frames > 100
    assert 1 < time_s < 3


def test_a_damaged_video_is_ok_and_its_row_says_so(tmp_path):
    row = {"video_id": "v", "uri": "v.mp4", "fingerprint": "1", "recorded_at": None, "duration_s": None}
    assembly = Assembly(StagedVideo(Index(str(tmp_path)), row, "staged", new_clips=True))
    assembly.note_probe(probe(str(numbered.write(tmp_path / "v.mp4", PICTURES[:3])), 30))
    assembly.add_clip(0, random_clip(1, 2))
    assembly.end_segment(0, SegmentEnd(clips=1, frames=3, damaged_at_s=1.5))
    row = assembly.assemble(Settings()).row
    assert (row["status"], row["error"]) == ("ok", "damaged or cut short at 1.5 s; what decodes is kept")


def test_a_video_beyond_the_limit_of_duration_is_refused(tmp_path):
    within, beyond = (
        numbered.write(tmp_path / f"{hours}.mkv", PICTURES, np.linspace(0, hours * 3600, 120)) for hours in (70, 75)
    )
    assert probe(str(within), 30).duration_s == pytest.approx(70 * 3600, rel=0.02)
    with pytest.raises(BadVideoError, match="limit of 72 hours"):
        probe(str(beyond), 30)


@pytest.mark.parametrize("side", [8200, 12_000])
@pytest.mark.parametrize("name", ["1.jpg", ""], ids=["file", "folder"])
def test_a_picture_beyond_the_limit_is_refused(tmp_path, side, name):
    Image.new("L", (side, side)).save(tmp_path / "1.jpg")
    (tmp_path / "2.jpg").symlink_to("1.jpg")
    with pytest.raises(BadVideoError, match="limit of 8192x8192"):
        probe(str(tmp_path / name), 30)


def test_a_fault_of_tcams_in_the_decoder_is_not_blamed_on_the_file(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests/support/faulty_decoder")
    (file := tmp_path / "bug.mp4").write_bytes(b"any")
    with closing(DecoderProcess()) as decoder, pytest.raises(DecoderFaultError, match="KeyError") as caught:
        decoder.probe(str(file), Settings())
    assert not isinstance(caught.value, BadVideoError)
