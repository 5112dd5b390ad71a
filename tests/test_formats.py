"""tests/formats holds what a release has stored. Those files never change, and every later release must open them."""

import json
import shutil

import numpy as np
import pytest

import tcam
from tcam.discovery.sources import read_source
from tcam.discovery.trained import TrainedReader
from tcam.encoders.open_clip import OpenClip
from tcam.model.files import load_model
from tcam.model.header import ModelFile
from tcam.tables.index import INDEX_FORMAT, Index

from labelled import SQUARE_TRACKS, square_clip, unit_vectors
from stored import STORED
from support import BANK, tcam_json


def test_every_row_of_the_stored_index_is_read():
    index, opened = Index(str(STORED / "index")), tcam.open_index(STORED / "index")
    videos = [video for video in index.videos() if video["status"] == "ok"]
    clips = [clip for video in videos for clip in index.clips_of(video)]
    assert sum(len(clip.track_ids) for clip in clips) == len(opened.table("tracks")) > 0
    assert sum(len(clip.keyframes) for clip in clips) == len(opened.table("features"))
    assert [len(clip.preview.images) for clip in clips] == [len(clip.frames) for clip in clips]
    status = tcam_json("status", index.root)
    assert (status["ok"], status["failed"], status["to_annotate"]) == (3, 1, 0)
    assert status["expressions"] == len(opened.table("findings"))


@pytest.mark.needs("SigLIP")
def test_the_stored_index_takes_a_new_bank_with_no_source(tmp_path):
    (tmp_path / "bank.yaml").write_text(BANK)
    copy = shutil.copytree(STORED / "index", tmp_path / "index")
    assert tcam_json("annotate", copy, "--bank", tmp_path / "bank.yaml")["annotated"] == 3
    cars = tcam.open_index(copy).table("findings", where="source = 'gate' AND relation IS NULL")
    assert set(cars.subject + " " + cars.motion) == {"automobile heading left", "automobile heading right"}


def test_the_stored_trained_model_grounds_its_sentences():
    """It learnt from the drawn square, with synthetic embeddings. A real encoder's width would make it megabytes."""
    file = ModelFile.at(str(STORED / "trained.safetensors"))
    assert file.sentences == ["a square moving left", "a square moving right", "a wall"]
    assert (file.encoder, file.extraction["fps"]) == ("synthetic", 12)
    reader = TrainedReader(load_model(file), OpenClip("", "", "cpu"), "cpu")
    sentences, reading = (
        reader.sentences(file.sentences, unit_vectors(3, 16)),
        reader.read(square_clip(range(0, 24, 4))),
    )
    [(left, right, _)] = reading.scores(sentences)
    assert right > left
    square, wall = reading.ground(sentences, np.array([1, 2]), 0)
    assert set(SQUARE_TRACKS) <= set(square.tracks)
    assert set(SQUARE_TRACKS).isdisjoint(wall.tracks)
    assert len(wall.tracks) > 10 * len(square.tracks)


def test_the_stored_model_and_bank_load():
    model = load_model(file := ModelFile.at(str(STORED / "model.safetensors")))
    assert (file.header["format"], model.text(["moving left"]).shape) == (1, (1, 8))
    bank = read_source(str(STORED / "bank.parquet"))
    assert (bank.texts, bank.embeddings.shape) == (["a ball rolls left", "a car drives right"], (2, 768))


def test_a_newer_index_is_refused(tmp_path):
    (tmp_path / "index.json").write_text(json.dumps({"format": INDEX_FORMAT + 1}))
    with pytest.raises(tcam.TcamError, match="needs a newer TCAM"):
        tcam.open_index(tmp_path)
