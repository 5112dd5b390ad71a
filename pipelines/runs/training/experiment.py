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
        (copy := self.scratch / posixpath.basename(uri)).write_bytes(read_bytes(uri))
        for log in self.logs:
            log.add(lambda client, run_id: client.set_tag(run_id, "model", uri))
            if log is self.server or is_local(uri):  # beside a remote database, the model lies already
                log.add(lambda client, run_id: _log_artifact(client, run_id, copy))


def _log_artifact(client: MlflowClient, run_id: str, file: Path) -> None:
    """MLflow itself reaches S3 only through boto3, which s3fs's pins keep out."""
    if (folder := client.get_run(run_id).info.artifact_uri).startswith("s3://"):
        write_bytes(f"{folder}/{file.name}", file.read_bytes())
    else:
        client.log_artifact(run_id, str(file))


@contextmanager
def mlflow_run(run: str, parameters: dict[str, object]) -> Iterator[Experiment]:
    """Logs to `mlflow.db` in the run's folder, and to the server in MLFLOW_TRACKING_URI if there is one."""
    lasting = {name: str(value) for name, value in parameters.items() if not name.endswith(("workers", "checkpoint_s"))}
    identity = f"{run}\n{list(lasting.items())}"
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        # SQLite needs a local disk, so a remote run has a working copy.
        kept, database = f"{run}/mlflow.db", Path(run if is_local(run) else scratch) / "mlflow.db"
        if not is_local(run) and exists(kept):
            database.write_bytes(read_bytes(kept))

        upload = None if is_local(run) else lambda: write_bytes(kept, database.read_bytes())
        server = stack.enter_context(server_log(EXPERIMENT, identity)) if os.getenv("MLFLOW_TRACKING_URI") else None
        store = Store(kept, f"sqlite:///{quote(str(database))}", f"{run}/mlflow", upload)
        experiment = Experiment(stack.enter_context(opened_log(store, EXPERIMENT, identity)), server, Path(scratch))
        for log in experiment.logs:
            log.parameters(lasting)
        yield experiment
