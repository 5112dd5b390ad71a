"""Logs a training run to MLflow."""

import os
import posixpath
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from mlflow import MlflowClient

from pipelines.runs.mlflow_log import Log, Store, opened_log, server_log
from tcam.io.storage import exists, is_local, read_bytes, write_bytes

EXPERIMENT = "tcam"


@dataclass(frozen=True)
class Experiment:
    """The logs of one training run: the one in its own folder, and one on a server if there is any."""

    own: Log
    server: Log | None
    scratch: Path

    @property
    def logs(self) -> list[Log]:
        return [self.own, self.server] if self.server else [self.own]

    def figures(self, values: dict[str, float], step: int) -> None:
        for log in self.logs:
            log.figures(values, step)

    def model(self, uri: str) -> None:
        """Logs the finished model's URI, and the file itself as an artifact."""
        copy = self.scratch / posixpath.basename(uri)
        copy.write_bytes(read_bytes(uri))
        for log in self.logs:
            log.add(lambda client, run_id: client.set_tag(run_id, "model", uri))
            # A remote run's own database gets no copy, since the model already lies beside it.
            if log is self.server or is_local(uri):
                log.add(lambda client, run_id: _log_artifact(client, run_id, copy))


def _log_artifact(client: MlflowClient, run_id: str, file: Path) -> None:
    folder = client.get_run(run_id).info.artifact_uri
    if folder.startswith("s3://"):
        # MLflow itself reaches S3 only through boto3, which s3fs's pins keep out.
        write_bytes(f"{folder}/{file.name}", file.read_bytes())
    else:
        client.log_artifact(run_id, str(file))


@contextmanager
def mlflow_run(run: str, parameters: dict[str, object]) -> Iterator[Experiment]:
    """Logs to `mlflow.db` in the run's folder, and to the server in MLFLOW_TRACKING_URI if there is one."""
    # The others may change when a run is resumed, and MLflow allows no change to a parameter.
    fixed = {name: str(value) for name, value in parameters.items() if not name.endswith(("workers", "checkpoint_s"))}
    identity = f"{run}\n{list(fixed.items())}"
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        store = _own_store(run, Path(scratch))
        server = None
        if os.getenv("MLFLOW_TRACKING_URI"):
            server = stack.enter_context(server_log(EXPERIMENT, identity))
        own = stack.enter_context(opened_log(store, EXPERIMENT, identity))
        experiment = Experiment(own, server, Path(scratch))
        for log in experiment.logs:
            log.parameters(fixed)
        yield experiment


def _own_store(run: str, scratch: Path) -> Store:
    """Returns the store in the run's folder. SQLite needs a local disk, so a remote run uploads a working copy."""
    uri = f"{run}/mlflow.db"
    is_remote = not is_local(run)
    database = (scratch if is_remote else Path(run)) / "mlflow.db"
    if is_remote and exists(uri):
        database.write_bytes(read_bytes(uri))

    def upload() -> None:
        write_bytes(uri, database.read_bytes())

    return Store(uri, f"sqlite:///{quote(str(database))}", f"{run}/mlflow", upload if is_remote else None)
