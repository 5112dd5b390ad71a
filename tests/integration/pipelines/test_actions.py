"""Real clips of actions, from the index to search and training. They need TCAM_TEST_DATA."""

import shutil
from pathlib import Path

import av
import pandas as pd
import pytest

import tcam as api
from pipelines.runs.training import actions as training
from tcam.models.motion.header import ModelFile
from tcam.stages.model_files import dump_model
from tcam.text.bank import BUILT_IN_BANK
from tcam.training.trainer import Trainer

from support.commands import tcam, tcam_json

pytestmark = [pytest.mark.needs("DETR"), pytest.mark.needs("SigLIP")]

CLIPS = {"waving": "clip-53", "jumping": "clip-64", "bending_down": "clip-08", "standing_up": "clip-19"}
CLIPS |= {"pushing_something": "clip-27"}


@pytest.fixture(scope="module")
def folder(real_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("actions")
    for action, name in CLIPS.items():
        (folder / action).mkdir()
        shutil.copy(real_data / f"actions/videos/{name}.mp4", folder / action)
    return folder, tcam_json("evaluate", f"actions:{folder}")


@pytest.fixture(scope="module")
def root(folder):
    return next(folder[0].glob("tcam-tables/*/index.json")).parent


@pytest.fixture
def copy(folder, tmp_path):
    """Of the tables, for a test that changes them."""
    return shutil.copytree(folder[0] / "tcam-tables", tmp_path / "tables")


def actions_in(root):
    found = pd.read_parquet(root / "expressions").dropna(subset="action").sort_values("score")
    return {Path(uri).parent.name: action for uri, action in zip(found.uri, found.action, strict=True)}


def test_each_clip_gets_its_action_once(folder, root):
    assert actions_in(root) == {name: name.replace("_", " ") for name in CLIPS}
    assert (folder[1]["accuracy"], folder[1]["mAP"]) == (100, 100)
    assert not pd.read_parquet(root / "expressions").duplicated(["entity_id", "start_s", "end_s"]).any()
    assert pd.read_parquet(root / "entities").caption.str.endswith(" waving").any()


@pytest.mark.parametrize(
    ("text", "name"),
    [("someone hops", "jumping"), ("a person who gets up", "standing_up"), ("a person waving", "waving")],
)
def test_search_finds_an_action_in_other_words_and_nothing_else(root, text, name):
    hits = api.open_index(root).search(text).query("score > 0.5")
    assert {Path(uri).parent.name for uri in hits.uri} == {name}


@pytest.mark.parametrize("text", ["a person playing the piano", "a person milking a cow", "a dog jumping"])
def test_search_says_no(root, text):
    assert api.open_index(root).search(text).score.max() < 0.5
    assert "probably not in the archive" in tcam("search", root, text).stdout


def test_a_denied_action_ranks_its_doer_last(root):
    hits = api.open_index(root).search("a person who is not waving", where="category = 'person'")
    assert (Path(hits.uri.iloc[-1]).parent.name, hits.score.iloc[-1] < 0.5 < hits.score.iloc[0]) == ("waving", True)


def test_a_picture_or_an_entity_finds_its_like(folder, root, tmp_path):
    with av.open(next(folder[0].glob("standing_up/*"))) as video:
        next(video.decode(video=0)).to_image().save(tmp_path / "frame.png")
    assert "standing_up" in tcam_json("search", root, "--like", tmp_path / "frame.png")[0]["uri"]
    waver = api.open_index(root).search("a person waving").entity_id[0]
    hits = api.open_index(root).search_like(waver)
    assert ("jumping" in hits.uri[0], waver in set(hits.entity_id)) == (True, False)  # filmed before the same wall
    assert "neither an entity" in tcam("search", root, "--like", "nothing-1", status=2).stderr
    assert "not a picture" in tcam("search", root, "--like", root / "index.json", status=2).stderr


def test_a_line_in_a_bank_adds_an_action(copy, tmp_path):
    lines = [line for line in BUILT_IN_BANK.read_text().split("\n") if "pushing" not in line]
    lines.insert(lines.index("actions:") + 1, "  - {text: pushing a cart, of: [person]}")
    (tmp_path / "bank.yaml").write_text("\n".join(lines))
    root = next(copy.glob("*/index.json")).parent
    tcam("annotate", root, "--bank", tmp_path / "bank.yaml")
    assert actions_in(root)["pushing_something"] == "pushing a cart"


def test_learnt_names_replace_the_starters_and_the_objects_stay(folder, copy, tmp_path, monkeypatch):
    def fit_here(run, settings, recipe, about, start, prepared, verbose):
        """Ray Train's part is a system test."""
        trainer = Trainer(objective := (data := prepared()).objective(), settings.train, 60)
        for _ in range(60):
            figures = trainer.step(list(map(data.example, range(data.clips_per_epoch))))
        recipe |= {"step": 60, "validation": figures, "ranks": []}
        Path(run.model_uri).write_bytes(dump_model(objective.model, about | {"recipe": recipe}))

    monkeypatch.setattr(training, "fit", fit_here)
    monkeypatch.setattr(training, "held_out_videos", lambda *_: set())
    names = {"waving": "signalling", "jumping": "warming up", "bending_down": "bending down"}
    rows = [
        f"{folder[0]}/{name}/{CLIPS[name]}.mp4,{label},{start_s},9"
        for name, label in names.items()
        for start_s in (0, 0.1, 0.2, 0.3)
    ]
    (spans := tmp_path / "spans.csv").write_text("\n".join(["video,action,start_s,end_s", *rows]))
    tcam("train", f"actions:{spans}", tmp_path / "run", "--tables", copy)
    assert ModelFile.at(str(tmp_path / "run")).header["actions"] == sorted(names.values())

    root = next(copy.glob("*/index.json")).parent
    before = pd.read_parquet(root / "videos").movers_id.tolist()
    tcam("annotate", root, "--model", tmp_path / "run", "--bank=built-in")
    assert actions_in(root) == {name: name.replace("_", " ") for name in CLIPS} | names
    assert pd.read_parquet(root / "videos").movers_id.tolist() == before
    assert "waving" in api.open_index(root).search("a person signalling").uri[0]
