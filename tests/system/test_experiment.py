import socket
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from mlflow import MlflowClient

from pipelines.runs.mlflow_log import Store, opened_log
from pipelines.runs.training.experiment import mlflow_run
from tcam.io.storage import files_under

from support.processes import BIN, free_ports, running, wait_until_listening


def logged(run):
    with closing(sqlite3.connect(run / "mlflow.db")) as database:
        return database.execute("SELECT key, value, step FROM metrics").fetchall()


@pytest.mark.parametrize("name", ["run", "my run 100%? é"])
def test_the_default_log_is_inside_the_runs_folder(tmp_path, name):
    (run := tmp_path / name).mkdir()
    with mlflow_run(str(run), {"steps": 3}) as experiment:
        experiment.figures({"loss": 0.5}, step=2)
    assert list(tmp_path.iterdir()) == [run]
    assert logged(run) == [("loss", 0.5, 2)]


def test_a_server_gets_the_settings_the_curve_of_both_attempts_and_the_model(tmp_path, monkeypatch):
    [port] = free_ports(1)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    (run := tmp_path / "run").mkdir()
    (run / "model.safetensors").write_text("weights")
    server = [BIN / "mlflow", "server", "--host=127.0.0.1", f"--port={port}", "--workers=1"]
    with running(server, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        wait_until_listening(port)
        with pytest.raises(KeyboardInterrupt), mlflow_run(str(run), {"steps": 3}) as experiment:
            experiment.figures({"loss": 0.5}, step=1)
            raise KeyboardInterrupt
        with mlflow_run(str(run), {"steps": 3}) as experiment:
            experiment.figures({"loss": 0.25}, step=2)
            experiment.model(str(run / "model.safetensors"))
        client = MlflowClient()
        [found] = client.search_runs([client.get_experiment_by_name("tcam").experiment_id])
        assert (found.info.status, found.data.params) == ("FINISHED", {"steps": "3"})
        assert [each.value for each in client.get_metric_history(found.info.run_id, "loss")] == [0.5, 0.25]
        assert (
            Path(client.download_artifacts(found.info.run_id, "model.safetensors", str(tmp_path))).read_text()
            == "weights"
        )


@pytest.mark.parametrize("hangs", [False, True])
def test_a_dead_server_holds_nothing_up_and_loses_nothing(tmp_path, monkeypatch, hangs):
    monkeypatch.setattr("pipelines.runs.mlflow_log.SERVER_PATIENCE_S", 0.1)
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        if hangs:
            dead.listen()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{dead.getsockname()[1]}")
        with mlflow_run(str(tmp_path), {}) as experiment:
            experiment.figures({"loss": 0.5}, step=2)
    assert logged(tmp_path) == [("loss", 0.5, 2)]


def test_neither_a_deleted_experiment_nor_a_refused_entry_stops_the_log(tmp_path):
    client = MlflowClient(uri := f"sqlite:///{tmp_path}/mlflow.db")
    client.delete_experiment(client.create_experiment("tcam", str(tmp_path)))
    with opened_log(Store("the log", uri, str(tmp_path)), "tcam", "run") as log:
        for steps in (3, 4):  # a parameter cannot change
            log.parameters({"steps": steps})
        log.figures({"loss": 0.5}, step=2)
    [run] = client.search_runs([client.get_experiment_by_name("tcam-2").experiment_id])
    assert (run.info.status, run.data.metrics) == ("FINISHED", {"loss": 0.5})


def test_a_model_reaches_an_artifact_store_on_s3(bucket, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"sqlite:///{tmp_path}/server.db")
    MlflowClient(uri).create_experiment("tcam", f"{bucket}/artifacts")
    (model := tmp_path / "model.safetensors").write_text("weights")
    with mlflow_run(str(tmp_path), {}) as experiment:
        experiment.model(str(model))
    assert [each.rpartition("/")[2] for each in files_under(f"{bucket}/artifacts")] == [model.name]
