"""Logs a training run to MLflow."""

import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from mlflow import MlflowClient
from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException
from mlflow.utils.time import get_current_time_millis

from tcam.errors import TcamError
from tcam.storage import is_local, locate

EXPERIMENT = "tcam"


@dataclass(frozen=True)
class RunLog:
    client: MlflowClient
    run_id: str

    def metrics(self, values: dict[str, float], step: int) -> None:
        now = get_current_time_millis()
        self.client.log_batch(self.run_id, [Metric(name, value, now, step) for name, value in values.items()])


@contextmanager
def mlflow_run(run: str, parameters: dict[str, object]) -> Iterator[RunLog]:
    """Logs to the server in MLFLOW_TRACKING_URI, or else to `mlflow.db` in the run's folder."""
    logging.getLogger("mlflow").setLevel(logging.WARNING)
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")  # the default waits four minutes for a dead server
    server = os.environ.get("MLFLOW_TRACKING_URI")
    with tempfile.TemporaryDirectory() as scratch:
        # SQLite needs a local disk, so the database of a remote run goes up at the end.
        database = Path(run if is_local(run) else scratch) / "mlflow.db"
        try:
            client = MlflowClient(server or f"sqlite:///{quote(str(database))}")
            known = client.get_experiment_by_name(EXPERIMENT)
            artifacts = None if server else f"{run}/mlflow"
            experiment_id = known.experiment_id if known else client.create_experiment(EXPERIMENT, artifacts)
            run_id = client.create_run(experiment_id, run_name=run.rsplit("/", 1)[-1]).info.run_id
            client.log_batch(run_id, params=[Param(name, str(value)) for name, value in parameters.items()])
        except MlflowException as error:
            raise TcamError(f"Cannot log to MLflow ({error.error_code}). Check MLFLOW_TRACKING_URI.") from error
        status = "FAILED"
        try:
            yield RunLog(client, run_id)
            status = "FINISHED"
        finally:
            client.set_terminated(run_id, status)
            if not server and not is_local(run):
                filesystem, path = locate(f"{run}/mlflow.db")
                filesystem.put_file(str(database), path)
