"""Each of jobs/ under `ray job submit`, on two real Ray nodes, with all data on a real S3 server."""

import json
import time
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import torch
from mlflow import MlflowClient

from pipelines.runs.splits import Split
from pipelines.runs.training.fitting import Request
from pipelines.runs.training.preparation import prepare
from tcam.config.presets import Overrides
from tcam.datasets.drawn import FPS, Sprite, car, film
from tcam.io.storage import exists, files_under, read_bytes, remove, write_bytes
from tcam.models.motion.header import ModelFile
from tcam.runs import local
from tcam.stages.model_files import load_model, load_optimiser
from tcam.training.labelled import held_out_videos
from tcam.training.preparation import video_key
from tcam.training.trainer import Trainer, start_from, starting_point
from tcam.video.writing import write_mp4

from support.commands import tcam
from support.labelled import write_mevis
from support.processes import PATIENCE_S, ROOT
from support.served import encoder, quick_options
from support.stored import BANK
from support.two_nodes import two_nodes


@pytest.fixture(scope="module")
def cluster(bucket, tmp_path_factory):
    with two_nodes(tmp_path_factory.mktemp("home")) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def mevis(bucket):
    write_mevis(f"{bucket}/mevis/train", videos=3)
    write_mevis(f"{bucket}/mevis/valid", videos=1, with_masks=False)
    return f"mevis:{bucket}/mevis"


def settings(*pairs):
    return [*quick_options(), *(f"--set={pair}" for pair in pairs)]


def last_checkpoint(run):
    return ModelFile.at(f"{run}/checkpoints/last.safetensors")


def wait_for_step(run, after):
    for _ in range(5 * PATIENCE_S):
        if (
            exists(f"{run}/checkpoints/last.safetensors")
            and (step := last_checkpoint(run).header["recipe"]["step"]) > after
        ):
            return step
        time.sleep(0.2)
    raise TimeoutError(f"no checkpoint after step {after}")


def logged_run(run, tmp_path):
    (tmp_path / "mlflow.db").write_bytes(read_bytes(f"{run}/mlflow.db"))
    client = MlflowClient(f"sqlite:///{tmp_path}/mlflow.db")
    [logged] = client.search_runs([client.get_experiment_by_name("tcam").experiment_id])
    return logged, lambda name: {each.step: each.value for each in client.get_metric_history(logged.info.run_id, name)}


def upload(uri, sprite, tmp_path):
    write_mp4(tmp_path / "v.mp4", film([sprite], 2), FPS)
    write_bytes(uri, (tmp_path / "v.mp4").read_bytes())


def test_extract_then_annotate_with_no_source_then_index_with_the_same_bank(cluster, bucket, tmp_path):
    videos, index = f"{bucket}/archive", f"{bucket}/index"

    def found():
        rows = pd.read_parquet(f"{index}/expressions", storage_options={"use_listings_cache": False})
        return {(row.uri.removeprefix(videos), row.text) for row in rows.query("score > 0.3").itertuples()}

    upload(f"{videos}/a #1.mp4", Sprite(car(), lambda t: (100 + 100 * t, 210)), tmp_path)
    cluster.submit("jobs/extract.py", videos, index, *settings("executor=local"))
    assert found() == set()

    remove(videos)
    write_bytes(f"{bucket}/bank.yaml", BANK.encode())
    cluster.submit("jobs/annotate.py", index, "--bank", f"{bucket}/bank.yaml", *settings("executor=local"))
    assert found() == {("/a #1.mp4", "automobile heading right")}

    remove(f"{bucket}/bank.yaml")
    upload(f"{videos}/b.mp4", Sprite(car(), lambda t: (380 - 100 * t, 210)), tmp_path)
    assert "extracted 1 and annotated 1" in tcam("index", videos, index).stdout
    assert found() == {("/a #1.mp4", "automobile heading right"), ("/b.mp4", "automobile heading left")}


def test_training_survives_a_killed_worker_and_a_killed_job_and_its_model_is_exported(cluster, mevis, bucket, tmp_path):
    run = f"{bucket}/survivor"
    job = [
        "jobs/train.py",
        mevis,
        run,
        "--json",
        *settings("train.steps=60", "train.batch_clips=2", "train.reports=12"),
    ]
    with cluster.submitted(*job) as submission:
        first = wait_for_step(run, 0)
        cluster.kill_one("RayTrainWorker")
        second = wait_for_step(run, first + 10)
        cluster.kill_one("jobs/train.py")
        log = submission.communicate()[0]
    assert int(log.split("A worker was lost.\nSteps ")[1].split()[0]) > first
    assert not exists(f"{run}/model.safetensors")

    log = cluster.submit(*job)
    result = json.loads(next(line for line in log.splitlines() if line.startswith('{"model"')))
    assert "Extracting" not in log
    assert int(log.split("Steps ")[1].split()[0]) > second
    assert result["steps"] == 60
    one, other = result["ranks"]
    assert one["node"] != other["node"]
    assert one["weights"] == other["weights"]
    assert {int(value) for name, value in load_optimiser(last_checkpoint(run)).items() if name.endswith("step")} == {60}
    assert read_bytes(result["model"]) == read_bytes(f"{run}/checkpoints/best.safetensors")
    logged, curve = logged_run(run, tmp_path)
    assert (logged.info.status, logged.data.params["train.steps"]) == ("FINISHED", "60")
    assert max(curve("validation.score").values()) <= result["validation"]["score"]
    assert 60 in curve("train.loss")
    assert "train.steps=60, not 61" in tcam("train", *job[1:], "--set=train.steps=61", status=2).stderr

    log = cluster.submit(
        "jobs/evaluate.py", mevis, "--split=valid", "--model", run, "--export", f"{bucket}/out", "--json"
    )
    assert '"JF": null' in log
    assert files_under(f"{bucket}/out") == [
        f"{bucket}/out/video0/{expression}/{frame:05d}.png" for expression in range(2) for frame in range(0, 48, 4)
    ]


def test_the_gradient_of_two_workers_is_that_of_one(cluster, mevis, bucket, tmp_path):
    assignments, run = [f"encoder={encoder()}", "train.steps=1", "train.batch_clips=4"], f"{bucket}/gradient"
    source, chosen = Request(dataset=mevis, run=run, overrides=Overrides(assignments=assignments)).resolve()
    split = Split.read(source, "train", chosen)
    held_out = held_out_videos([video.name for video in split.videos], chosen.train.validation_share)
    with patch.object(local, "count_workers", return_value=1):
        data = prepare(split, list(map(video_key, split.videos)), held_out, verbose=True)
    torch.manual_seed(chosen.train.seed)
    start_from((objective := data.objective()).model, starting_point(chosen))
    norm = (alone := Trainer(objective, chosen.train, 1)).step(list(map(data.example, range(4))))["gradient_norm"]

    cluster.submit("jobs/train.py", mevis, run, *settings(*assignments, "train.workers=2"))
    # After one step, Adam's first moment is a fixed share of the clipped gradient.
    ours, theirs = (
        torch.cat([moments[name].flatten() for name in sorted(moments) if name.endswith("exp_avg")])
        for moments in (alone.state(), load_optimiser(last_checkpoint(run)))
    )
    assert (ours - theirs).norm() < 1e-3 * ours.norm()
    assert logged_run(run, tmp_path)[1]("train.gradient_norm")[1] == pytest.approx(norm, rel=1e-3)


def test_the_bare_job_trains_on_the_simulator(cluster):
    plan = settings(
        "train.steps=6", "train.batch_clips=2", "train.validation_clips=1", "train.reports=2", "model.anchors=32"
    )
    cluster.submit(ROOT / "jobs/train.py", *plan, options=[])
    file = ModelFile.at(str(cluster.home / "tcam/runs/latest"))
    assert (file.header["recipe"]["dataset"], load_model(file).settings.anchors) == ("simulated", 32)
    assert np.isfinite(file.header["recipe"]["validation"]["loss"])


@pytest.mark.needs("DETR")
def test_actions_are_learnt_from_folders_of_clips_on_two_nodes(cluster, real_data, bucket, tmp_path):
    for name, action in zip(("clip-08", "clip-28", "clip-22", "clip-55"), 2 * ["nodding", "hurrying"], strict=True):
        write_bytes(f"{bucket}/actions/{action}/{name}.mp4", (real_data / f"actions/videos/{name}.mp4").read_bytes())
    options = [f"--set={pair}" for pair in (f"encoder={encoder()}", "executor=local", "detector_s=2", "train.steps=40")]
    cluster.submit("jobs/train.py", f"actions:{bucket}/actions", run := f"{bucket}/acted", *options)
    learnt, curve = load_model(ModelFile.at(run)).learnt, logged_run(run, tmp_path)[1]
    assert (learnt.names, bool(learnt.weight.any(dim=1).all())) == (["hurrying", "nodding"], True)
    assert curve("train.loss")[40] < curve("train.loss")[20]


def test_a_request_that_the_cluster_cannot_meet_fails_before_any_work(cluster, mevis, tmp_path):
    log = cluster.submit("jobs/train.py", mevis, tmp_path, *settings("train.workers=8", "fps=3"), succeeds=False)
    assert "has 2 CPUs" in log
    assert "Extracting" not in log


def test_results_are_never_left_in_the_jobs_temporary_folder(cluster):
    assert "absolute path" in cluster.submit("jobs/train.py", "simulated", "run", succeeds=False)
