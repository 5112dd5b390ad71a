"""A program written against release 1, with each of its public functions, arguments and flags. Never edit it to pass.

`train` and `ablate` need Ray, so their part is in tests/system/test_training_runs.py.
"""

import json
import shutil

import pandas as pd
import pytest

import tcam
from tcam.datasets.drawn import FPS, film
from tcam.video.writing import write_mp4

from support.commands import tcam as command
from support.labelled import TEXTS, two_cars, write_mevis
from support.served import encoder
from support.stored import BANK

SUMMARY = {"index", "videos", "ok", "failed", "extracted", "annotated", "pruned", "left", "expressions"}
SUMMARY |= {"failures", "damaged", "postponed", "top_findings"}
PLAN = {"index", "dry_run", "videos", "new", "changed", "retried", "amended", "deleted", "dropped", "left"}
PLAN |= {"to_extract", "to_annotate", "to_prune"}
STATUS = {"index", "format", "videos", "ok", "failed", "damaged", "to_annotate", "hours", "expressions", "failures"}
STATUS |= {"runs", "annotation_id", "model", "bank", "settings"}
HIT = {"uri", "start_s", "end_s", "text", "score", "video_id", "entity_id", "expression_id"}
REGION = {"frame", "time_s", "x0", "y0", "x1", "y1", "mask", "mask_height", "mask_width", "mask_source"}
LIMITS = ["--limit", "5", "--max-hours", "1", "--strict"]
RERUN = ["--retry-failed", "--prune", "--reextract"]


def answer(*arguments):
    return json.loads(command(*arguments, "--json", "--verbose").stdout)


def settings(folder):
    (folder / "settings.yaml").write_text("min_score: 0.2")
    return ["--preset", "light", "--config", folder / "settings.yaml", "--set", f"encoder={encoder()}"]


pytestmark = pytest.mark.needs("DETR")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    (folder / "videos").mkdir()
    (folder / "bank.yaml").write_text(BANK)
    write_mp4(folder / "videos/cars.mp4", film(two_cars(0), 2), FPS)
    extracted = answer("extract", folder / "videos", folder / "index", *settings(folder), *LIMITS, *RERUN)
    labels = ["--model", "starter", "--bank", "built-in"]
    annotated = answer("annotate", folder / "index", *labels, *settings(folder), *LIMITS)
    assert (extracted["extracted"], annotated["annotated"]) == (1, 1)
    assert extracted.keys() & annotated.keys() >= SUMMARY
    return folder


def test_indexing(made, tmp_path):
    videos, index = made / "videos", shutil.copytree(made / "index", tmp_path / "index")
    summary = answer(
        "index", videos, index, "--model", "starter", "--bank", "built-in", *settings(made), *LIMITS, *RERUN
    )
    assert (summary.keys() >= SUMMARY, summary["ok"], summary["annotated"]) == (True, 1, 0)
    for arguments in (["index", videos, index], ["extract", videos, index], ["annotate", index]):
        assert answer(*arguments, "--dry-run").keys() >= PLAN
    status = answer("status", index)
    assert (status.keys() >= STATUS, status["settings"]["min_score"]) == (True, 0.2)


def test_exploring(made, tmp_path):
    index, where = made / "index", ["--where", "direction = 'left'"]
    [hit] = answer("search", index, "a car", "--limit", "1", *where)
    assert (hit.keys() >= HIT, "left" in hit["text"]) == (True, True)
    found = answer("ground", index, "cars.mp4", "the car moving left", "--render", tmp_path / "one.mp4")
    assert found.keys() >= {"uri", "text", "score", "start_s", "end_s", "track_ids", "regions"}
    assert (found["regions"][0].keys() >= REGION, (tmp_path / "one.mp4").exists()) == (True, True)
    assert (
        answer("render", index, "cars.mp4", out := str(tmp_path / "all.mp4")).items()
        >= {"out": out, "frames": 48}.items()
    )
    assert answer("report", index, tmp_path / "site", *where).keys() >= {"out", "videos", "findings"}
    for kind in ("vtt", "coco", "csv", "clips"):
        written = answer("export", index, tmp_path / kind, "--format", kind, *where)
        assert written["files"] and written["findings"]


def test_banks(tmp_path):
    (source := tmp_path / "a.csv").write_text("mine\na car driving left")
    options = [tmp_path / "bank.parquet", "--column", "mine", *settings(tmp_path)]
    plain = answer("bank", source, *options, "--variations", "--no-embed")
    assert (plain["sentences"], plain["encoder"]) == (4, None)
    assert answer("bank", source, *options, "--embed")["encoder"].startswith(encoder())
    assert list(pd.read_parquet(plain["bank"])) == ["text", "embedding"]


def test_evaluation(tmp_path):
    write_mevis(f"{tmp_path}/data/mine", videos=1)
    (tmp_path / "bank.txt").write_text("\n".join(TEXTS))
    options = ["--split", "mine", "--model", "starter", "--bank", tmp_path / "bank.txt", *settings(tmp_path)]
    options += ["--export", tmp_path / "out", "--tables", tmp_path / "tables"]
    figures = answer("evaluate", f"mevis:{tmp_path}/data", *options)
    assert figures.keys() >= {"dataset", "split", "model", "tracker", "encoder", "videos", "expressions", "export"}
    assert figures.keys() >= {"bank_sentences", "J", "F", "JF", "V2T_R@1", "coverage", "precision", "model_seconds"}
    assert figures["J"] > 50


def test_describe(made):
    options = {"preset": "light", "model": "starter", "bank": made / "bank.yaml", "settings": {"encoder": encoder()}}
    found = tcam.describe(video=made / "videos/cars.mp4", **options)
    assert isinstance(found, tcam.Findings)
    assert set(found.entities.subject) == {"automobile"}
    assert set(found.regions.expression_id) == set(found.expressions.expression_id)


def test_an_opened_index(made):
    index = tcam.open_index(location=made / "index")
    assert (isinstance(index, tcam.Index), repr(tcam.Index(location=made / "index"))) == (True, repr(index))
    assert index.table(name="videos", columns=["path"], where="status = 'ok'").path.tolist() == ["cars.mp4"]
    assert index.connect().sql("SELECT count(DISTINCT entity_id) FROM findings").fetchall() == [(2,)]
    assert set(index.search(text="a car", limit=1, where="moving")) >= HIT
    match = index.ground(video="cars.mp4", text="the car moving left")
    assert (isinstance(match, tcam.Match), set(match.regions) >= REGION) == (True, True)
    fields = {name: getattr(match, name) for name in ("score", "start_s", "end_s", "track_ids", "regions")}
    assert tcam.Match(**fields).end_s > match.start_s
    with pytest.raises(tcam.TcamError):
        index.table("films")
