"""`tcam train` and `tcam ablate` on a private Ray. They pass every flag that these two had in release 1."""

import json
import subprocess

import pandas as pd
import pytest

from pipelines.cli.figures import print_ablation
from tcam.config.settings import Settings
from tcam.datasets.drawn import FPS, film
from tcam.video.writing import write_mp4

from support.commands import tcam, tcam_json, tcam_process
from support.labelled import TEXTS, two_cars, write_mevis
from support.processes import BIN, PATIENCE_S, ROOT, newest, running, wait_for
from support.random_weights import clip_weights, cotracker_weights
from support.served import quick_options


def test_look_alikes_are_told_apart_by_their_motion_and_the_model_labels_an_archive(tmp_path, capsys):
    options = ["--tables", tmp_path / "tables", "--config", ROOT / "benchmarks/rendered.yaml", "--set=train.steps=400"]
    # One report, so that the last weights are tested: four held-out clips can favour a half-trained checkpoint.
    options += ["--set=train.alignment=bce", "--set=train.workers=1", "--set=train.reports=1"]
    options += ["--preset=light", "--split=test", "--add=built-in", "--json", "--verbose"]
    [table] = json.loads(
        tcam_process("ablate", "3", "rendered:10", tmp_path / "runs", *quick_options(), *options).stdout
    )
    assert table["rows"][0]["measured"]["pick"] >= 80
    print_ablation(table)
    assert "(simulated)" in capsys.readouterr().out

    write_mp4(tmp_path / "v.mp4", film(two_cars(0), 2), FPS)
    tcam("index", tmp_path / "v.mp4", tmp_path / "index", "--model", tmp_path / "runs/full", "--set=detector=none")
    found = pd.read_parquet(tmp_path / "index/expressions")
    learnt = found[found.text.str.startswith("the ")]
    assert set(learnt.entity_id) & set(found.query("action == 'driving'").entity_id)
    assert set(found.subject) <= {"car", "ball"}
    assert set(pd.read_parquet(tmp_path / "index/regions").expression_id) == set(found.expression_id)


@pytest.mark.needs("SAM 2", "SmolVLM2")
@pytest.mark.parametrize("tracker", ["flow", "cotracker3"])
def test_the_paper_and_full_presets_run_with_this_tracker_and_random_weights(tmp_path, tracker):
    if tracker == "cotracker3":
        pytest.importorskip("cotracker", reason="the `cotracker` extra is not installed")
    options = [f"--set=tracker={tracker}", f"--set=encoder_weights={clip_weights(tmp_path)}", "--set=fps=2"]
    if tracker == "cotracker3":
        options += [f"--set=tracker_weights={cotracker_weights(tmp_path)}", "--set=track_grid=6"]
    write_mevis(f"{tmp_path}/data/train", videos=2)
    video, run = tmp_path / "data/train/JPEGImages/video0", tmp_path / "run"

    (config := tmp_path / "briefly.yaml").write_text("train: {steps: 4, batch_clips: 2, reports: 1, workers: 1}")
    flags = [
        "--preset=paper",
        "--split=train",
        "--tables",
        tmp_path / "tables",
        "--config",
        config,
        "--json",
        "--verbose",
    ]
    trained = tcam_process("train", f"mevis:{tmp_path}/data", run, *flags, *options)
    assert json.loads(trained.stdout).keys() >= {"model", "steps", "best_step", "validation", "ranks"}
    assert ("non-commercial" in trained.stderr) == (tracker == "cotracker3")
    tcam("index", video, tmp_path / "paper", "--model", run, "--set=folder_fps=6", "--set=min_score=0")
    assert set(pd.read_parquet(tmp_path / "paper/expressions").text) & set(TEXTS)
    features = pd.read_parquet(tmp_path / "paper/features")
    assert (len(features), len(features.embedding[0]), features.patch_rows[0]) == (4, 512, 7)

    (tmp_path / "bank.yaml").write_text("subjects: {vehicle: {common: {car: []}}}\nmotions: [{text: moving}]")
    options += ["--set=folder_fps=6", "--set=fps=6"]  # enough frames for a mover, which the captioner then describes
    summary = tcam_json("index", video, tmp_path / "full", "--preset=full", "--bank", tmp_path / "bank.yaml", *options)
    assert (summary["ok"], summary["annotated"]) == (1, 1)
    assert len(pd.read_parquet(tmp_path / "full/tracks"))
    assert set(pd.read_parquet(tmp_path / "full/entities").described_by) == {Settings().captioner_weights}
    message = tcam("index", video, tmp_path / "light", "--preset=light", "--model", run, status=2).stderr
    assert "open_clip ViT-B-32" in message
    assert Settings().encoder_name in message


def test_training_finishes_although_a_feeder_dies(tmp_path):
    plan = ["steps=24", "batch_clips=2", "validation_clips=1", "reports=1", "workers=1"]
    command = [BIN / "tcam", "train", "bodies", tmp_path, *(f"--set=train.{pair}" for pair in plan)]
    with running(command, stderr=subprocess.PIPE, text=True) as driver:
        wait_for(lambda: newest(driver, "(Feed)).submit")).kill()
        said = driver.communicate(timeout=PATIENCE_S)[1]
    assert driver.returncode == 0, said
    assert (tmp_path / "model.safetensors").exists()
