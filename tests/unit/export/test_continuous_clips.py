"""One clip for each object, across the breaks between a camera's files. A frame's grey tells when it was filmed."""

import hashlib
from datetime import timedelta
from itertools import accumulate
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcam import TcamError, open_index
from tcam.export.timeline import timelines_of
from tcam.video.probe import probe
from tcam.video.sound import RATE, read_sound
from tcam.video.types import Frame
from tcam.video.writing import write_mp4

from support.commands import tcam, tcam_json
from support.stored import rewrite
from support.traffic import EIGHT, FPS, add_file, path

GREYS_PER_FRAME = 2
WALK = path((1, 0.1, 0.5), (8, 0.9, 0.5), label="person")


def record(folder, paths, start_s, duration_s=3, size=(64, 64), beep_s=None, **columns):
    """Adds a file to the index in `folder`, and writes its source."""
    source = folder / f"gate-{start_s}.mp4"
    frames = []
    for number in range(FPS * duration_s):
        grey = 20 + GREYS_PER_FRAME * (FPS * start_s + number) % 230
        frames.append(Frame(number / FPS, np.full((size[1], size[0], 3), grey, np.uint8)))
    sound = []
    if beep_s is not None:
        times_s = np.arange(RATE * duration_s) / RATE
        sound = [np.float32([np.sin(6000 * times_s) * (np.abs(times_s - beep_s) < 0.1)] * 2)]
    write_mp4(source, frames, FPS, crf=0, sound=sound)
    known = {"uri": str(source), "size_bytes": source.stat().st_size, "n_frames": len(frames)} | columns
    return add_file(folder / "index", paths, start_s, duration_s, **known)


def merge_all(index):
    rewrite(index, "entities", lambda row: [row | {"object_id": "merged"}])


def frames_of(file):
    """Returns each frame's time in the clip, and the number that it has among all of the camera's frames."""
    with av.open(file) as container:
        frames = [(frame.time, frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]
    greys = [image[len(image) // 2, image.shape[1] // 2, 1] for _, image in frames]
    return [time_s for time_s, _ in frames], [round((int(grey) - 20) / GREYS_PER_FRAME) for grey in greys]


def assert_shows(file, first_s, last_s):
    times_s, numbers = frames_of(file)
    expected = np.arange(FPS * first_s, FPS * last_s)
    assert numbers == pytest.approx(expected, abs=1)  # H.264 has fewer greys than RGB
    assert times_s == pytest.approx(np.arange(len(expected)) / FPS, abs=0.01)


def clips(index, out, *options):
    return tcam_json("export", index.root, out, "--format=clips", *options)["files"]


@pytest.fixture
def index(tmp_path):
    for start_s in (0, 3, 6):
        index = record(tmp_path, [WALK], start_s)
    return index


@pytest.mark.parametrize("where", ["true", "entity_id = 'gate-3-0'", "object_id = 'gate-0-0'"])
def test_a_walk_through_three_files_is_one_clip_that_lists_each_of_them(index, tmp_path, where):
    [file] = clips(index, tmp_path / "out", "--where", where)
    assert_shows(file, 1, 8)
    rows = pd.read_csv(tmp_path / "out/clips.csv")
    assert rows[["offset_s", "clip_start_s", "clip_end_s"]].values.tolist() == [[0, 1, 3], [2, 0, 3], [5, 0, 2]]
    assert list(rows.sha256) == [hashlib.sha256(Path(uri).read_bytes()).hexdigest() for uri in rows.uri]
    assert set(rows.object_id) == {"gate-0-0"}


def test_findings_inside_one_another_share_their_objects_clip(index, tmp_path):
    def with_a_brief_one(row):
        return [row, row | {"expression_id": f"{row['expression_id']} brief", "end_s": row["start_s"] + 0.5}]

    rewrite(index, "expressions", with_a_brief_one)
    [file] = clips(index, tmp_path / "out")
    assert_shows(file, 1, 8)
    assert len(pd.read_csv(tmp_path / "out/clips.csv")) == 6

    [file] = clips(index, tmp_path / "brief", "--where=expression_id = 'gate-3-0 brief'", "--pad=1.5")
    assert_shows(file, 1.5, 5)


def test_seconds_that_two_files_share_are_shown_once(tmp_path):
    record(tmp_path, [WALK], 0, 5)
    index = record(tmp_path, [WALK], 3, 6)
    assert index.find_video("gate-3.mp4")["overlap_s"] == pytest.approx(2, abs=0.05)
    [file] = clips(index, tmp_path / "out", "--pad=5")
    assert_shows(file, 0, 9)


@pytest.mark.parametrize("second_from_s", [5, 3])
def test_a_merged_object_goes_on_into_a_file_of_another_size_and_keeps_its_sound_in_step(tmp_path, second_from_s):
    record(tmp_path, [WALK], 0, 5)
    index = record(tmp_path, [WALK], second_from_s, 9 - second_from_s, (128, 72), 6 - second_from_s, width=1280)
    merge_all(index)
    [file] = clips(index, tmp_path / "out")
    assert_shows(file, 1, 8)
    video = probe(file, FPS)
    samples = np.hstack(list(read_sound(video, 0, 7)))[0]
    assert np.flatnonzero(np.abs(samples) > 0.3).mean() / RATE == pytest.approx(6 - 1, abs=0.03)
    assert (video.width, video.height) == (128, 72)


def test_a_clip_jumps_over_the_time_between_two_recordings(tmp_path):
    record(tmp_path, [WALK], 0)
    index = record(tmp_path, [WALK], 6)
    merge_all(index)
    [file] = clips(index, tmp_path / "out", "--pad=1")
    times_s, numbers = frames_of(file)
    assert numbers == pytest.approx([*range(30), *range(60, 90)], abs=1)
    assert times_s[-1] == pytest.approx(5.9, abs=0.01)


def test_a_clip_jumps_over_a_long_absence(tmp_path):
    visits = [path((1, 0.1, 0.5), (2, 0.9, 0.5)), path((130, 0.1, 0.5), (131, 0.9, 0.5))]
    index = record(tmp_path, visits, 0, 132, (16, 16))
    merge_all(index)
    [file] = clips(index, tmp_path / "out")
    assert len(frames_of(file)[0]) == 2 * FPS
    assert list(pd.read_csv(tmp_path / "out/clips.csv").clip_start_s) == [1, 130]


def test_a_file_that_is_gone_leaves_a_gap_that_the_list_shows(index, tmp_path):
    (tmp_path / "gate-3.mp4").unlink()
    assert "gate-3.mp4 is gone" in tcam("export", index.root, tmp_path / "out", "--format=clips").stderr
    assert [Path(uri).name for uri in pd.read_csv(tmp_path / "out/clips.csv").uri] == ["gate-0.mp4", "gate-6.mp4"]


def test_an_objects_frames_run_across_its_files_with_its_box_and_the_clock(index):
    frames = list(open_index(index.root).frames("gate-3-0", every="1s"))
    assert [frame.at for frame in frames] == [EIGHT + timedelta(seconds=second) for second in range(1, 8)]
    assert [frame.image.mean() for frame in frames] == pytest.approx(range(40, 180, 20), abs=2)
    assert (frames[3].path, frames[3].time_s) == ("gate-3.mp4", 1)
    assert len(list(open_index(index.root).frames("gate-0-0"))) == 7 * FPS
    with pytest.raises(TcamError, match="has the entity_id or object_id"):
        open_index(index.root).frames("' OR '' = '")


@given(
    st.lists(st.tuples(st.integers(4, 20), st.integers(0, 3)), min_size=1, max_size=6),
    st.tuples(st.floats(-5, 60), st.floats(0.1, 60)),
    st.integers(0, 5),
)
def test_the_parts_of_a_span_show_each_of_its_moments_once(files, span, seen_in):
    """Each file has a duration, and repeats some seconds of the one before."""
    overlaps_s = [0, *(overlap_s for _, overlap_s in files[1:])]
    ends_s = accumulate(duration_s - overlap_s for (duration_s, _), overlap_s in zip(files, overlaps_s, strict=True))
    videos = []
    for (duration_s, _), overlap_s, end_s in zip(files, overlaps_s, ends_s, strict=True):
        video = {"video_id": str(end_s), "path": "", "source": "gate", "stream": 0, "width": 1, "height": 1}
        video |= {"duration_s": duration_s, "overlap_s": overlap_s, "start_s": end_s - duration_s, "end_s": end_s}
        videos.append(
            video | {"n_frames": FPS * duration_s, "recorded_at": EIGHT + timedelta(seconds=video["start_s"])}
        )
    preferred = videos[seen_in % len(videos)]
    start_s, length_s = span

    timeline = timelines_of(videos)[preferred["video_id"]]
    parts = timeline.parts((start_s, start_s + length_s), {preferred["video_id"]: (preferred["start_s"], 99)})
    reached_s = max(0, start_s)
    for part in parts:
        assert part.video["start_s"] + part.start_s == pytest.approx(reached_s, abs=0.01)
        reached_s += part.duration_s
        assert part.end_s <= part.video["duration_s"] + 0.01
        if preferred["start_s"] < reached_s - part.duration_s / 2 < preferred["end_s"]:
            assert part.video is preferred
    assert reached_s == pytest.approx(max(0, start_s, min(start_s + length_s, videos[-1]["end_s"])), abs=0.01)
