"""Logs a training run to MLflow. Each log has a thread of its own, so one that is slow or dead holds nothing up."""

import logging
import os
import posixpath
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from mlflow import MlflowClient
from mlflow.entities import Metric, Param
from mlflow.utils.time import get_current_time_millis

from pipelines.terminal import console
from tcam.storage import digest, exists, is_local, read_bytes, write_bytes

EXPERIMENT = "tcam"
WRITE_EVERY_S, UPLOAD_EVERY_S, SERVER_PATIENCE_S = 5.0, 60.0, 30.0

Entry = Callable[[MlflowClient, str], object]


class _Log:
    """Entries wait their turn, and wait on while the log fails."""

    def __init__(self, name: str, uri: str, run: str, artifacts: str | None, upload: Callable[[], None] | None) -> None:
        self._name, self._uri, self._run, self._artifacts, self._upload = name, uri, run, artifacts, upload
        self._entries: deque[Entry] = deque()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def add(self, entry: Entry) -> None:
        self._entries.append(entry)

    def close(self, patience_s: float | None) -> None:
        self._closing.set()
        self._thread.join(patience_s)
        if self._entries:
            console.print(f"Warning: {self._name} did not get all of this run.")

    def _work(self) -> None:
        opened, last_try, warned = None, False, False
        while not last_try:
            last_try = self._closing.is_set()
            try:
                opened = opened or self._open()
                while self._entries:
                    self._entries[0](*opened)
                    self._entries.popleft()
                if self._upload:
                    self._upload()
            except Exception as error:  # no message is shown, since it could hold the server's password
                if not warned:
                    console.print(f"Warning: cannot log to {self._name} ({type(error).__name__}). Training goes on.")
                warned = True
            self._closing.wait(UPLOAD_EVERY_S if self._upload else WRITE_EVERY_S)

    def _open(self) -> tuple[MlflowClient, str]:
        """A run that is resumed carries on under its old id."""
        client, key = MlflowClient(self._uri), digest(self._run.encode())
        known = client.get_experiment_by_name(EXPERIMENT)
        experiment_id = known.experiment_id if known else client.create_experiment(EXPERIMENT, self._artifacts)
        for earlier in client.search_runs([experiment_id], f"tags.tcam_run = '{key}' AND status != 'FINISHED'"):
            client.update_run(earlier.info.run_id, "RUNNING")
            return client, earlier.info.run_id
        name = posixpath.basename(self._run.partition("\n")[0])
        return client, client.create_run(experiment_id, tags={"tcam_run": key}, run_name=name).info.run_id


@dataclass(frozen=True)
class Experiment:
    own: _Log
    server: _Log | None
    scratch: Path

    def add(self, entry: Entry) -> None:
        for log in filter(None, (self.own, self.server)):
            log.add(entry)

    def figures(self, values: dict[str, float], step: int) -> None:
        metrics = [Metric(name, value, get_current_time_millis(), step) for name, value in values.items()]
        self.add(lambda client, run_id: client.log_batch(run_id, metrics))

    def model(self, uri: str) -> None:
        (copy := self.scratch / posixpath.basename(uri)).write_bytes(read_bytes(uri))
        self.add(lambda client, run_id: client.set_tag(run_id, "model", uri))
        # MLflow reaches S3 only through boto3, and the model lies beside a remote database anyway.
        for log in filter(None, (self.own if is_local(uri) else None, self.server)):
            log.add(lambda client, run_id: client.log_artifact(run_id, str(copy)))


@contextmanager
def mlflow_run(run: str, parameters: dict[str, object]) -> Iterator[Experiment]:
    """Logs to `mlflow.db` in the run's folder, and to the server in MLFLOW_TRACKING_URI if there is one."""
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")  # the default waits four minutes for a dead server
    params = [
        Param(name, str(value)) for name, value in parameters.items() if not name.endswith(("workers", "checkpoint_s"))
    ]
    identity, server = f"{run}\n{[(each.key, each.value) for each in params]}", os.environ.get("MLFLOW_TRACKING_URI")
    with tempfile.TemporaryDirectory() as scratch:
        # SQLite needs a local disk, so a remote run has a working copy.
        kept, database = f"{run}/mlflow.db", Path(run if is_local(run) else scratch) / "mlflow.db"
        if not is_local(run) and exists(kept):
            database.write_bytes(read_bytes(kept))

        upload = None if is_local(run) else lambda: write_bytes(kept, database.read_bytes())
        experiment = Experiment(
            _Log(kept, f"sqlite:///{quote(str(database))}", identity, f"{run}/mlflow", upload),
            _Log("the server in MLFLOW_TRACKING_URI", server, identity, None, None) if server else None,
            Path(scratch),
        )
        experiment.add(lambda client, run_id: client.log_batch(run_id, params=params))
        status = "FAILED"
        try:
            yield experiment
            status = "FINISHED"
        finally:
            experiment.add(lambda client, run_id: client.set_terminated(run_id, status))
            experiment.own.close(None)
            if experiment.server:
                experiment.server.close(SERVER_PATIENCE_S)
