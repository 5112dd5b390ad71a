"""`tcam caption`, and what reads its sentences. A plug-in stands in where the model's words do not matter."""

import json
import shutil
import sys
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest

import tcam as api
from tcam.archive.content import content_id
from tcam.datasets.drawn import FPS, film
from tcam.video.jpeg import decode_jpeg
from tcam.video.writing import write_mp4

from formats.archive import RIGHTWARD
from support.commands import tcam, tcam_json
from support.plugins import install_captioner
from support.stored import copy_of_index, copy_of_release_2, rewrite

PLUGIN = """
asked = []
fails_at = None


def load(weights, device):
    def answer(images, prompt):
        if len(asked) == fails_at:
            raise KeyboardInterrupt
        asked.append((images, prompt))
        if prompt.endswith("yes or no."):
            return weights
        if weights == "contrary":
            return "A van is driving to the left."
        return "The video shows a man juggling pineapples. Nice." if "person" in prompt else "A van with <b> ladders."

    return answer
"""
MINE = "--set=captioner=mine"


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    install_captioner(tmp_path, monkeypatch, PLUGIN)
    __import__("my_captioner")
    return sys.modules["my_captioner"]


@pytest.fixture
def index(tmp_path, plugin):
    return copy_of_release_2(tmp_path)


def descriptions(index):
    entities = pd.read_parquet(f"{index.root}/entities").sort_values("label")
    return entities.description.fillna("").tolist()


SAID = ["A van with <b> ladders."] * 2 + ["A man juggling pineapples."]


def test_an_interrupted_run_keeps_its_sentences_and_the_next_asks_only_for_the_rest(index, plugin):
    plugin.fails_at = 2
    assert "Objects to describe: 3." in tcam("caption", index.root, MINE, status=130).stderr
    plugin.fails_at = None
    assert tcam_json("caption", index.root, MINE) == {"objects": 1, "described": 1, "dropped": 0, "postponed": []}
    assert (descriptions(index), len(plugin.asked)) == (SAID, 3)
    assert index.settings().captioner == "none"
    tcam("check", index.root)


def test_the_model_sees_the_object_from_the_source_or_else_from_the_preview(index, plugin, tmp_path):
    tcam("caption", index.root, MINE, "--where", "label = 'car'", "--limit=1")
    shutil.rmtree(tmp_path / "archive")
    tcam("caption", index.root, MINE, "--where", "label = 'car'", "--limit=1", "--force")
    (sharp, prompt), (small, _) = plugin.asked
    assert "which moves to the right." in prompt
    assert len(sharp[0]) > len(small[0])
    for image in sharp + small:
        assert (image[..., 0].astype(int) - image[..., 1] > 80).mean() > 0.05  # the car is red


def test_a_dropped_answer_is_not_asked_for_again_and_replaces_no_sentence(index):
    contrary = "caption", index.root, MINE, "--set=captioner_weights=contrary"
    assert tcam_json(*contrary)["dropped"] == 3
    assert tcam_json(*contrary)["objects"] == 0
    tcam("caption", index.root, MINE, "--force")
    tcam(*contrary, "--force")
    assert descriptions(index) == SAID


def test_a_dry_run_says_the_cost_and_changes_nothing(index):
    before = {file: file.read_bytes() for file in Path(index.root).rglob("*") if file.is_file()}
    assert "Objects to describe: 3. Without a GPU" in tcam("caption", index.root, "--dry-run").stdout
    assert {file: file.read_bytes() for file in Path(index.root).rglob("*") if file.is_file()} == before


def test_an_index_cannot_name_the_server(index):
    manifest = index.manifest()
    manifest["settings"] |= {"captioner": "openai", "captioner_weights": "m", "captioner_url": "http://127.0.0.1:9/v1"}
    Path(index.root, "index.json").write_text(json.dumps(manifest))
    assert "needs the server's address" in tcam("caption", index.root, status=2).stderr


def test_an_index_with_no_boxes_is_told_how_to_get_them(tmp_path, plugin):
    assert "annotate INDEX --force" in tcam("caption", copy_of_index(tmp_path).root, MINE, status=1).stderr


@pytest.mark.needs("SigLIP")
def test_search_exports_and_the_report_use_the_sentences(index, tmp_path):
    def likely(text):
        return api.open_index(index.root).search(text).query("score > 0.5").description.tolist()

    assert likely("a person juggling a pineapple") == []
    tcam("caption", index.root, MINE, "--search", "a person")
    assert descriptions(index) == ["", "", SAID[2]]
    tcam("caption", index.root, MINE)
    assert likely("a person juggling a pineapple") == SAID[2:]
    assert likely("van with a ladder driving right") == SAID[:2]
    assert likely("van with a ladder driving left") == []

    tcam("export", index.root, tmp_path / "a.csv", "--format=csv")
    assert set(pd.read_csv(tmp_path / "a.csv").description) == set(SAID)
    tcam("export", index.root, tmp_path / "vtt", "--format=vtt")
    assert "\nA van with &lt;b&gt; ladders.\n" in next(tmp_path.glob("vtt/gate/*.vtt")).read_text()
    tcam("report", index.root, tmp_path / "report")
    assert any(SAID[2].encode() in file.read_bytes() for file in tmp_path.glob("report/**/*.js"))


@pytest.mark.needs("SigLIP", "DETR")
def test_indexing_describes_new_objects_and_their_sentences_outlast_a_new_annotation(plugin, tmp_path):
    write_mp4(video := tmp_path / "car.mp4", film([RIGHTWARD], 2), FPS)
    tcam("index", video, tmp_path / "new", "--preset=light", MINE)
    tcam("annotate", tmp_path / "new", "--set=min_score=0.2")
    tcam("annotate", tmp_path / "new", "--force")
    entities = pd.read_parquet(tmp_path / "new/entities")
    assert (entities.description.tolist(), entities.described_by.tolist(), len(plugin.asked)) == (SAID[:1], ["mine"], 1)
    crops = pd.read_parquet(tmp_path / "new/crops")
    assert all(any(np.array_equal(image, decode_jpeg(jpeg)) for jpeg in crops.jpeg) for image in plugin.asked[0][0])
    assert api.describe(video, settings={"captioner": "mine"}).entities.description.tolist() == SAID[:1]


def test_datasets_loads_one_clip_of_each_object_split_by_camera(index, tmp_path, monkeypatch):
    import datasets

    tcam("caption", index.root, MINE, "--where", "label = 'person'")
    tcam("export", index.root, tmp_path / "out", "--format=video-text")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)  # or it counts each load on the hub
    loaded = datasets.load_dataset("videofolder", data_dir=str(tmp_path / "out"), cache_dir=str(tmp_path / "cache"))
    assert {split: len(rows) for split, rows in loaded.items()} == {"train": 1, "test": 1}
    by_camera = {
        rows["camera"][0]: rows.cast_column("video", datasets.Video(decode=False))[0] for rows in loaded.values()
    }
    assert by_camera["yard"]["text"] == SAID[2]
    car = by_camera["gate"]
    assert "car" in car["text"] and car["events"][0]["start_s"] == 0
    with av.open(car["video"]["path"]) as container:
        frames = np.array([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])
    assert len(frames) == pytest.approx(24 * (car["end_s"] - car["start_s"]), abs=1)
    reds = (frames[..., 0].astype(int) - frames[..., 1] > 80)[:, :, 112:224].mean(axis=(1, 2))
    assert reds.min() > 0.05


def test_a_copy_of_a_file_gives_no_second_clip_and_a_narrower_export_needs_overwrite(index, tmp_path):
    export = "export", index.root, tmp_path / "out", "--format=video-text"
    tcam(*export)
    assert "earlier export" in tcam(*export, "--where", "source = 'gate'", status=2).stderr
    tcam(*export, "--where", "source = 'gate'", "--overwrite")
    assert [file.parent.name for file in tmp_path.glob("out/*/*.mp4")] == ["train"]

    first = tmp_path / "archive/gate/2026-03-31_08-00-00.mp4"
    rewrite(index, "videos", lambda row: [row | {"content_id": content_id(str(first))}])
    tcam("export", index.root, tmp_path / "copies", "--format=video-text")
    assert len(list(tmp_path.glob("copies/*/*.mp4"))) == 1


@pytest.mark.needs("SigLIP")
def test_verify_moves_a_score_by_the_captioners_answers(index, plugin):
    def score(text, answer=None):
        options = ["--verify", MINE, f"--set=captioner_weights={answer}"] if answer else []
        [hit] = tcam_json("search", index.root, text, "--limit=1", *options)
        return hit["score"]

    text = "a person with a hat"
    assert score(text, "No") < score(text) < score(text, "Yes, it is")
    assert score(text, "It is hard to say") == pytest.approx(score(text))
    assert {(len(images), prompt) for images, prompt in plugin.asked} == {(1, f"Is this {text}? Answer yes or no.")}
    assert score("a person with no hat", "yes") < score("a person with no hat")
    assert score("a parked car", "no") < score("a parked car")
    assert "--set chooses" in tcam("search", index.root, text, MINE, status=2).stderr
