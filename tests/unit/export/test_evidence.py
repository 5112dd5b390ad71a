"""Clips of a search's hits, with their sound, marks and list."""

import csv
import hashlib
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
import webvtt

from tcam import open_index
from tcam.datasets.drawn import FPS, film
from tcam.video.probe import probe
from tcam.video.sound import RATE, read_sound

from formats.archive import FILMS, LATE_BALL
from support.boxes import add_boxes
from support.commands import tcam, tcam_json
from support.stored import copy_of_index, rewrite

BEEP_S = 2.5
ASKED = "--format=clips", "--search=something moving left", "--where=source = 'yard'"


def write_with_a_beep(path, codec="aac", rate=44_100, pictures_from_s=0):
    with av.open(path, "w") as container:
        pictures = container.add_stream("libx264", FPS, {"preset": "superfast"})
        sound = container.add_stream(codec, rate, layout="mono")
        pictures.width, pictures.height, pictures.gop_size = 480, 270, FPS
        times_s = np.arange(int(4.5 * rate)) / rate
        wave = np.float32(np.sin(6000 * times_s) * (np.abs(times_s - BEEP_S) < 0.1))
        frame = av.AudioFrame.from_ndarray(wave[None], "fltp", "mono")
        frame.rate, frame.pts, frame.time_base = rate, 0, Fraction(1, rate)
        for number, drawn in enumerate(film(*FILMS["yard/ball.mp4"]), round(FPS * pictures_from_s)):
            picture = av.VideoFrame.from_ndarray(drawn.image, "rgb24")
            picture.pts = number
            container.mux(pictures.encode(picture))
        container.mux([*pictures.encode(), *sound.encode(frame), *sound.encode()])


def beep_in(path, start_s, end_s):
    samples = np.hstack(list(read_sound(probe(str(path), 24), start_s, end_s)))[0]
    return np.flatnonzero(np.abs(samples) > 0.3).mean() / RATE


def listed(folder):
    return list(csv.DictReader((folder / "clips.csv").read_text("utf-8-sig").splitlines()))


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    index = add_boxes(copy_of_index(tmp_path_factory.mktemp("beeping")))
    write_with_a_beep(source := Path(index.find_video("ball.mp4")["uri"]))
    told = {"size_bytes": source.stat().st_size, "recorded_at": 1_772_353_800 * 10**6}
    rewrite(index, "videos", lambda row: [row | told if row["uri"] == str(source) else row])
    return index


def test_a_hit_is_padded_keeps_its_sound_in_step_and_is_listed_with_its_source(index, tmp_path):
    [file] = tcam_json("export", index.root, tmp_path / "out", *ASKED, "--pad=0.5")["files"]
    [row] = listed(tmp_path / "out")
    assert str(tmp_path / "out" / row["clip"]) == file
    assert row["sha256"] == hashlib.sha256(Path(row["uri"]).read_bytes()).hexdigest()
    assert float(row["clip_start_s"]) == pytest.approx(float(row["start_s"]) - 0.5, abs=1 / FPS)
    assert (row["clip_end_s"], row["start_at"][:18]) == ("4.5", "2026-03-01 08:30:0")
    assert float(row["clip_start_s"]) + beep_in(file, 0, 9) == pytest.approx(BEEP_S, abs=0.03)

    tcam("export", index.root, tmp_path / "out", "--format=clips", "--search=something moving right")
    assert [each["source"] for each in listed(tmp_path / "out")] == ["yard", "gate"]


@pytest.mark.parametrize(("name", "codec"), [("a.ts", "mp2"), ("a.mov", "pcm_s16le")])
def test_sound_is_in_step_in_other_containers(tmp_path, name, codec):
    write_with_a_beep(str(tmp_path / name), codec)
    assert 2.2 + beep_in(tmp_path / name, 2.2, 4) == pytest.approx(BEEP_S, abs=0.03)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
@pytest.mark.parametrize("pictures_from_s", [0, 1.5])
def test_a_cue_comes_with_its_pictures_even_if_the_sound_starts_before_them(tmp_path, name, pictures_from_s):
    def moved(row):
        is_ball = row["path"] == "yard/ball.mp4"
        return [row | {"uri": str(source), "size_bytes": source.stat().st_size} if is_ball else row]

    index = copy_of_index(tmp_path, with_sources=False)
    source = tmp_path / name
    write_with_a_beep(str(source), pictures_from_s=pictures_from_s)
    rewrite(index, "videos", moved)
    said = tcam("export", index.root, tmp_path / "out", "--format=vtt").stderr
    start_s = open_index(index.root).table("findings", where="source = 'yard'").start_s.min()
    cue = webvtt.read(str(tmp_path / "out/yard/ball.vtt"))[0]
    assert float(cue.start.removeprefix("00:00:")) == pytest.approx(start_s + pictures_from_s, abs=1 / FPS)
    assert "gone or have changed: 1, such as /archive/gate/cars.mp4" in said


def test_the_box_is_around_the_object_and_the_time_hides_nothing(index, tmp_path):
    pictures = []
    for more in ([], ["--box", "--time"], ["--box", "--no-caption"]):
        [file] = tcam_json("export", index.root, tmp_path / "out", *ASKED, *more)["files"]
        with av.open(file) as container:
            pictures.append([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)][3 * FPS])
    plain, drawn, bare = pictures
    rows, columns = np.nonzero(np.abs(plain.astype(int) - drawn[:270]).max(axis=2) > 70)
    x, y = LATE_BALL.centre_px(3)
    assert ((columns.min() + columns.max()) / 2, rows.max()) == pytest.approx((x, y + 36), abs=10)
    assert drawn[270:].max() > 200
    bare_rows, _ = np.nonzero(np.abs(plain.astype(int) - bare).max(axis=2) > 70)
    assert (bare_rows.min(), bare_rows.max()) == pytest.approx((y - 36, y + 36), abs=10)
    assert rows.min() < bare_rows.min() - 10  # where the caption is


def test_an_index_without_boxes_says_how_to_get_them(tmp_path):
    said = tcam("export", copy_of_index(tmp_path).root, tmp_path / "out", "--format=clips", "--box", status=1).stderr
    assert "tcam annotate --force" in said


def test_a_search_that_finds_nothing_says_so_and_a_flag_of_another_format_is_refused(index, tmp_path):
    command = "export", index.root, tmp_path / "out", "--search=something moving up"
    assert "No hit scores over 0.5" in tcam(*command, "--format=clips").stderr
    assert tcam_json(*command, "--format=clips", "--limit=1")["findings"] == 1
    assert "only for --format clips" in tcam(*command, "--format=csv", "--box", status=2).stderr
