"""`--blur` with the real detector. In the stored index of release 2, a car passes a parked one."""

import json
from pathlib import Path
from unittest.mock import patch

import av
import cv2
import numpy as np
import pandas as pd
import pytest

import tcam as api
from benchmarks import blur as benchmark
from benchmarks.scoreboard.paths import read_labels
from tcam.datasets.drawn import FPS
from tcam.export.blur import Blur
from tcam.index.reader import Index
from tcam.io.storage import digest
from tcam.models.detectors.transformers import TransformersDetector
from tcam.runs.reporter import Reporter

from formats.archive_of_release_2 import PARKED_CAR, PASSING_CAR
from support.commands import tcam, tcam_json
from support.files import contents
from support.plugins import install_detector
from support.stored import copy_of_index, copy_of_release_2, rewrite

pytestmark = pytest.mark.needs("DETR")

CAR = "path = 'gate/2026-03-31_08-00-00.mp4'"
BRIEF_S = 0.25
BLIND_PLUGIN = """
from types import SimpleNamespace


def load(weights, device):
    return lambda image: SimpleNamespace(xyxy=[])
"""


@pytest.fixture(scope="module", autouse=True)
def detected():
    """The pictures that the detector is given. It computes each only once, since the tests share them."""
    detect = TransformersDetector.detect
    known = {}
    given = []

    def remembered(detector, images, pixels=None):
        key = digest(np.stack(images).tobytes())
        given.append(key)
        if key not in known:
            known[key] = detect(detector, images, pixels)
        return known[key]

    with patch.object(TransformersDetector, "detect", remembered):
        yield given


@pytest.fixture
def index(tmp_path):
    """Its findings are brief, and end with their files. Only the blur's own detector knows the parked car for one."""
    index = copy_of_release_2(tmp_path)
    rewrite(index, "expressions", lambda row: [row | {"start_s": 0.0, "end_s": BRIEF_S}])
    rewrite(index, "entities", lambda row: [row | {"object_id": row["entity_id"]}])
    rewrite(index, "detections", lambda row: [row | {"label": "bench"}])
    rewrite(index, "still_objects", lambda row: [row | {"label": "bench"}])
    return index


def pictures_of(file):
    with av.open(file) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def is_sharp(image, sprite, time_s=0.0):
    """Tells whether a car's windows and wheels have edges."""
    x, y = np.rint(sprite.centre_px(time_s)).astype(int)
    grey = cv2.resize(image, (480, 270))[y - 20 : y + 20, x - 50 : x + 50].mean(axis=2)
    return np.abs(grey[3:] - grey[:-3]).max() > 40


def test_a_clip_hides_a_parked_car_on_each_frame_and_replaces_the_unblurred_one(index, tmp_path, detected):
    [plain] = api.open_index(index.root).export(tmp_path / "out", "clips", where=CAR)
    assert all(is_sharp(image, PARKED_CAR) for image in pictures_of(plain))
    detected.clear()

    [file] = tcam_json("export", index.root, tmp_path / "out", "--format=clips", "--where", CAR, "--blur")["files"]
    images = pictures_of(file)
    assert file == plain
    assert len(set(detected)) == len(images) == FPS * BRIEF_S
    assert not any(is_sharp(image, PARKED_CAR) for image in images)
    assert all(is_sharp(image, PASSING_CAR, number / FPS) for number, image in enumerate(images))
    assert pd.read_csv(tmp_path / "out/clips.csv").blurred.all()


@pytest.mark.parametrize("lost", ["clips.csv", "*/.tcam-written/*"])  # release 2 kept no record
def test_a_folder_never_holds_blurred_and_unblurred_clips(index, tmp_path, lost):
    out = tmp_path / "out"
    command = "export", index.root, out, "--format=clips"
    tcam(*command)
    (out / "yard/mine_0.00-1.00.mp4").write_text("mine")
    for file in out.glob(lost):
        file.unlink()
    next(out.glob("gate/*08-00-00*.mp4")).unlink()
    before = contents(out)
    assert "that are not blurred (2)" in tcam(*command, "--where", CAR, "--blur", status=2).stderr
    assert contents(out) == before

    tcam(*command, "--where", CAR, "--blur", "--overwrite")
    [listed] = set(pd.read_csv(out / "clips.csv")["clip"])
    assert set(out.rglob("*.mp4")) == {out / listed, out / "yard/mine_0.00-1.00.mp4"}
    assert "that are blurred (1)" in tcam(*command, "--where=label = 'person'", status=2).stderr


@pytest.mark.needs("SigLIP")
def test_a_still_object_can_be_the_subject(tmp_path):
    opened = api.open_index(copy_of_release_2(tmp_path).root)
    where = f"{CAR} AND entity_id IS NULL"
    [file] = opened.export(tmp_path / "out", "clips", search="a car", where=where, limit=1, pad=0, blur=True)
    for number, image in enumerate(pictures_of(file)):
        assert (is_sharp(image, PARKED_CAR), is_sharp(image, PASSING_CAR, number / FPS)) == (True, False)


def test_training_pictures_show_only_what_is_labelled(index, tmp_path):
    opened = api.open_index(index.root)
    for blur in (False, True):
        opened.export(tmp_path / "out", "coco", where=CAR, pictures=True, every=5, blur=blur)
        [file] = tmp_path.glob("out/images/*.jpg")
        [image] = pictures_of(file)
        assert (is_sharp(image, PARKED_CAR), is_sharp(image, PASSING_CAR)) == (not blur, True)


def test_a_video_text_pair_hides_what_is_beside_its_object(index, tmp_path):
    rewrite(index, "entities", lambda row: [row | {"end_s": BRIEF_S}])
    edges = []
    for blur in (False, True):
        file, _ = api.open_index(index.root).export(tmp_path / "out", "video-text", where=CAR, blur=blur)
        grey = pictures_of(file)[0].mean(axis=2)
        parked, passing = grey[150:220, 60:200], grey[250:]
        edges.append([np.abs(part[4:] - part[:-4]).max() > 40 for part in (parked, passing)])
    assert edges == [[True, True], [False, True]]


@pytest.mark.parametrize("has_source", [True, False])
def test_no_picture_of_a_report_shows_a_bystander_even_after_an_unblurred_report(index, tmp_path, has_source):
    out = tmp_path / "site"
    if not has_source:
        (tmp_path / "archive").rename(tmp_path / "unplugged")
    tcam("report", index.root, out, "--where", CAR)
    unblurred = {path.read_bytes() for pattern in ("*.jpg", "*.mp4") for path in out.rglob(pattern)}

    page = api.open_index(index.root).report(out, where=CAR, blur=True)
    assert not unblurred & set(contents(out).values())
    assert "Other people and vehicles are blurred" in Path(page).read_text()
    assert str(tmp_path).encode() not in b"".join(contents(out).values())
    [film] = out.rglob("*.mp4")
    images = pictures_of(film.with_suffix(".jpg")) + pictures_of(film)
    assert is_sharp(images[0], PASSING_CAR)
    assert not any(is_sharp(image, PARKED_CAR) for image in images)


def test_a_report_that_singles_out_no_one_hides_everyone(index, tmp_path):
    rewrite(index, "videos", lambda row: [row | {"duration_s": BRIEF_S} if row["duration_s"] else row])
    tcam("report", index.root, tmp_path / "site", "--blur")
    films = list(tmp_path.glob("site/*/*.mp4"))
    assert len(films) == 3
    assert not any(is_sharp(pictures_of(film)[0], PASSING_CAR) for film in films)


@pytest.mark.parametrize("detector", ["none", "mine"])
def test_the_default_detector_helps_an_index_whose_own_may_know_no_cars(index, tmp_path, monkeypatch, detector):
    install_detector(tmp_path, monkeypatch, BLIND_PLUGIN)
    manifest = index.manifest()
    manifest["settings"]["detector"] = detector
    Path(index.root, "index.json").write_text(json.dumps(manifest))
    opened = api.open_index(index.root)
    frame = next(opened.frames(opened.table("findings", where=CAR).entity_id[0], blur=True))
    assert (is_sharp(frame.image, PARKED_CAR), is_sharp(frame.image, PASSING_CAR)) == (False, True)


def test_an_index_without_boxes_says_how_to_get_them(tmp_path):
    said = tcam("export", copy_of_index(tmp_path).root, tmp_path / "out", "--format=clips", "--blur", status=1).stderr
    assert "tcam annotate --force" in said
    assert not (tmp_path / "out").exists()


@pytest.mark.needs("SigLIP")
def test_the_labelled_bystanders_of_a_crowded_street_are_covered(real_data, tmp_path):
    tcam("index", real_data / "tracking/videos/TUD-Stadtmitte.mp4", tmp_path / "index")
    index = Index.at(str(tmp_path / "index"))
    labels = read_labels(real_data / "tracking/TUD-Stadtmitte.txt")
    rows = benchmark.measure(index, Blur.of(index, Reporter()), "TUD-Stadtmitte", labels, n_frames=10)
    assert benchmark.summarise(rows[~rows.has_subject]).covered > 0.99
    figures = benchmark.summarise(rows[rows.has_subject])
    assert figures.covered > 0.95
    assert figures["picture hidden"] < 0.6
    assert figures["subject hidden"] < 0.45
