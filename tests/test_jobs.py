"""Each of jobs/ under `ray job submit`, on a real cluster, with videos, tables and runs on a real S3 server."""

import os
import secrets
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from mlflow import MlflowClient

from tcam.datasets.drawn import FPS, Sprite, car, film
from tcam.model.network import load_model
from tcam.storage import read_bytes, remove, write_bytes
from tcam.video.writing import write_mp4

from support import BIN, ROOT, free_ports, running, wait_until_listening

BANK = """
subjects: {vehicle: {common: {automobile: []}}, animal: {common: {heron: []}}}
motions:
  - {text: heading left, direction: left, tells: [across]}
  - {text: heading right, direction: right, tells: [across]}
"""


@pytest.fixture(scope="module")
def submit(bucket, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("{}")  # keeps Ray from asking cloud metadata addresses
    environment = os.environ | {
        "HOME": str(home),
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "GLOO_SOCKET_IFNAME": "lo",
    }
    port, dashboard, agent = free_ports(3)
    head = [BIN / "ray", "start", "--head", "--block", "--num-cpus=2", f"--port={port}", "--dashboard-host=127.0.0.1"]
    head += [
        f"--dashboard-port={dashboard}",
        f"--dashboard-agent-listen-port={agent}",
        "--min-worker-port=0",
        "--max-worker-port=0",
    ]

    def submit(*job, succeeds=True):
        command = [
            BIN / "ray",
            "job",
            "submit",
            f"--address=http://127.0.0.1:{dashboard}",
            "--working-dir=.",
            "--",
            *job,
        ]
        result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=600)
        assert (result.returncode == 0) == succeeds, result.stdout + result.stderr
        return result.stdout

    with running(head, env=environment, stdout=subprocess.DEVNULL):
        wait_until_listening(dashboard)
        wait_until_listening(agent)
        yield submit


def upload(uri, sprite, tmp_path):
    write_mp4(tmp_path / "v.mp4", film([sprite], 2), FPS)
    write_bytes(uri, (tmp_path / "v.mp4").read_bytes())


def test_extract_then_annotate_with_no_source_then_index_with_the_same_bank(submit, bucket, tmp_path):
    videos, index = f"{bucket}/archive", f"{bucket}/index"

    def found():
        rows = pd.read_parquet(f"{index}/expressions", storage_options={"use_listings_cache": False})
        return {(row.uri.removeprefix(videos), row.text) for row in rows.query("score > 0.3").itertuples()}

    upload(f"{videos}/a #1.mp4", Sprite(car(), lambda t: (100 + 100 * t, 210)), tmp_path)
    submit("jobs/extract.py", videos, index)
    assert found() == set()

    remove(videos)
    write_bytes(f"{bucket}/bank.yaml", BANK.encode())
    submit("jobs/annotate.py", index, "--bank", f"{bucket}/bank.yaml")
    assert found() == {("/a #1.mp4", "automobile heading right")}

    remove(f"{bucket}/bank.yaml")
    upload(f"{videos}/b.mp4", Sprite(car(), lambda t: (380 - 100 * t, 210)), tmp_path)
    assert "extracted 1 and annotated 1" in submit("jobs/index.py", videos, index)
    assert found() == {("/a #1.mp4", "automobile heading right"), ("/b.mp4", "automobile heading left")}


def test_train_on_two_workers_leaves_a_model_and_its_curves(submit, bucket, tmp_path):
    plan = ["train.steps=25", "train.batch_clips=2", "train.validation_clips=2", "train.reports=2", "model.anchors=32"]
    submit("jobs/train.py", "simulated", f"{bucket}/run", *(f"--set={setting}" for setting in plan))
    assert load_model(read_bytes(f"{bucket}/run/model.safetensors"), "run").settings.anchors == 32
    (tmp_path / "mlflow.db").write_bytes(read_bytes(f"{bucket}/run/mlflow.db"))
    client = MlflowClient(f"sqlite:///{tmp_path}/mlflow.db")
    [run] = client.search_runs([client.get_experiment_by_name("tcam").experiment_id])
    assert (run.info.status, run.data.params["train.steps"]) == ("FINISHED", "25")
    assert sorted(point.step for point in client.get_metric_history(run.info.run_id, "validation.loss")) == [13, 25]


def test_a_request_that_the_cluster_cannot_meet_fails_instead_of_waiting(submit, tmp_path):
    assert "has 2 CPUs" in submit("jobs/train.py", "simulated", str(tmp_path), "--set=train.workers=8", succeeds=False)


def test_results_are_never_left_in_the_jobs_temporary_folder(submit):
    assert "absolute path" in submit("jobs/train.py", "simulated", "run", succeeds=False)
