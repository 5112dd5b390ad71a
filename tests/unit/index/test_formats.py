"""tests/formats holds what a release has stored. Those files never change, and every later release must open them."""

import numpy as np
import pandas as pd
import pytest

import tcam
from tcam.captioning.features import ClipFeatures
from tcam.datasets.bank_sources import read_source
from tcam.index.reader import Index
from tcam.models.encoders.open_clip import OpenClip
from tcam.models.motion.header import ModelFile
from tcam.paper.scorer import TrainedScorer
from tcam.stages.model_files import load_model

from support.commands import tcam_json
from support.labelled import SQUARE_TRACKS, square_clip, unit_vectors
from support.stored import RELEASE_2, STORED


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


@pytest.mark.parametrize("table", sorted(file.parent.name for file in RELEASE_2.glob("index/*/schema.parquet")))
def test_every_table_of_release_2_is_read_whole(table):
    stored = pd.read_parquet(RELEASE_2 / "index" / table)
    read = tcam.open_index(RELEASE_2 / "index").table(table, columns=list(stored))
    assert len(read) == len(stored) > 0
    assert read.video_id.sort_values().tolist() == stored.video_id.sort_values().tolist()


def test_the_index_of_release_2_is_whole_and_needs_no_work():
    index = Index(str(RELEASE_2 / "index"))
    clips = [clip for video in index.videos() if video["status"] == "ok" for clip in index.clips_of(video)]
    assert [bool(clip.detections) for clip in clips] == [True, True, True]
    assert tcam_json("check", index.root)["damage"] == []
    status = tcam_json("status", index.root)
    assert (status["ok"], status["failed"], status["to_annotate"]) == (3, 1, 0)


def test_the_stored_trained_model_grounds_its_sentences():
    """It learnt from the drawn square, with synthetic embeddings. A real encoder's width would make it megabytes."""
    file = ModelFile.at(str(STORED / "trained.safetensors"))
    assert file.sentences == ["a square moving left", "a square moving right", "a wall"]
    assert (file.encoder, file.extraction["fps"]) == ("synthetic", 12)
    scorer = TrainedScorer(load_model(file), OpenClip("", "", "cpu"), "cpu")
    sentences = scorer.sentences(file.sentences, unit_vectors(3, 16))
    encoded = scorer.encode(ClipFeatures(square_clip(range(0, 24, 4)), scorer.encoder), [])
    [(left, right, _)] = encoded.scores(sentences)
    assert right > left
    square, wall = encoded.ground(sentences, np.array([1, 2]), 0)
    assert set(SQUARE_TRACKS) <= set(square.tracks)
    assert set(SQUARE_TRACKS).isdisjoint(wall.tracks)
    assert len(wall.tracks) > 10 * len(square.tracks)


def test_the_stored_model_and_bank_load():
    model = load_model(file := ModelFile.at(str(STORED / "model.safetensors")))
    assert (file.header["format"], model.text(["moving left"]).shape) == (1, (1, 8))
    bank = read_source(str(STORED / "bank.parquet"))
    assert (bank.texts, bank.embeddings.shape) == (["a ball rolls left", "a car drives right"], (2, 768))
