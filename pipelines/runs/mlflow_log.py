"""Logs one run to one MLflow store. A thread does the writing, so a store that is slow or dead holds nothing up."""

import logging
import os
import posixpath
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from mlflow import MlflowClient
from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException
from mlflow.utils.time import get_current_time_millis

from pipelines.terminal import console
from tcam.io.credentials import redacted
from tcam.io.storage import digest

WRITE_EVERY_S = 5.0
UPLOAD_EVERY_S = 60.0
SERVER_PATIENCE_S = 30.0
REFUSALS = (400, 403, 404, 409, 413)  # the HTTP statuses after which a retry is pointless

Entry = Callable[[MlflowClient, str], object]  # writes something, given a client and the run's id


@dataclass(frozen=True)
class Store:
    name: str  # for messages, since the URI could hold a password
    uri: str
    artifacts: str | None = None
    upload: Callable[[], None] | None = None
    patience_s: float | None = None


class Log:
    """A queue of entries for one store. They are written in order, and stay queued while the store is failing."""

    def __init__(self, store: Store, experiment: str, identity: str) -> None:
        self._store = store
        self._experiment = experiment
        self._identity = identity
        self._entries: deque[Entry] = deque()
        self._has_refusals = False
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def add(self, entry: Entry) -> None:
        self._entries.append(entry)

    def parameters(self, values: Mapping[str, object]) -> None:
        params = [Param(name, redacted(str(value))) for name, value in values.items()]
        self.add(lambda client, run_id: client.log_batch(run_id, params=params))

    def figures(self, values: Mapping[str, float], step: int) -> None:
        metrics = [Metric(name, value, get_current_time_millis(), step) for name, value in values.items()]
        self.add(lambda client, run_id: client.log_batch(run_id, metrics))

    def close(self, status: str) -> None:
        self.add(lambda client, run_id: client.set_terminated(run_id, status))
        self._closing.set()
        self._thread.join(self._store.patience_s)
        if self._entries:
            console.print(f"Warning: {self._store.name} did not get all of this run.")

    def _work(self) -> None:
        store = self._store
        opened = None
        has_warned = False
        is_last_try = False
        while not is_last_try:
            is_last_try = self._closing.is_set()
            try:
                opened = opened or self._open()
                client, run_id = opened
                while self._entries:
                    self._write(self._entries[0], client, run_id)
                    self._entries.popleft()
                if store.upload:
                    store.upload()
            except Exception as error:
                # The error's text is not shown, since it could hold the server's password.
                if not has_warned:
                    console.print(f"Warning: cannot log to {store.name} ({type(error).__name__}). The run goes on.")
                has_warned = True
            self._closing.wait(UPLOAD_EVERY_S if store.upload else WRITE_EVERY_S)

    def _write(self, entry: Entry, client: MlflowClient, run_id: str) -> None:
        """Writes an entry. One that the store will never take is dropped, so that it does not block the later ones."""
        try:
            entry(client, run_id)
        except (MlflowException, ImportError, PermissionError) as error:
            if isinstance(error, MlflowException) and error.get_http_status_code() not in REFUSALS:
                raise
            if not self._has_refusals:
                console.print(f"Warning: {self._store.name} refuses a part of this run ({type(error).__name__}).")
            self._has_refusals = True

    def _experiment_id(self, client: MlflowClient) -> str:
        """Finds or creates the experiment. A deleted one keeps its name and takes no runs, so the next is numbered."""
        name = self._experiment
        number = 1
        while True:
            experiment = client.get_experiment_by_name(name)
            if experiment is None:
                return client.create_experiment(name, self._store.artifacts)
            if experiment.lifecycle_stage == "active":
                return experiment.experiment_id
            number += 1
            name = f"{self._experiment}-{number}"

    def _open(self) -> tuple[MlflowClient, str]:
        """Returns a client and the run's id. A run that is resumed carries on under its old id."""
        client = MlflowClient(self._store.uri)
        key = digest(self._identity.encode())
        experiment_id = self._experiment_id(client)
        unfinished = client.search_runs([experiment_id], f"tags.tcam_run = '{key}' AND status != 'FINISHED'")
        if unfinished:
            run_id = unfinished[0].info.run_id
            client.update_run(run_id, "RUNNING")
            return client, run_id
        name = posixpath.basename(self._identity.partition("\n")[0])
        run = client.create_run(experiment_id, tags={"tcam_run": key}, run_name=name)
        return client, run.info.run_id


@contextmanager
def opened_log(store: Store, experiment: str, identity: str) -> Iterator[Log]:
    """Yields a log, and closes it with the outcome. The first line of `identity` is a path, which names the run."""
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")  # the default waits four minutes for a dead server
    log = Log(store, experiment, identity)
    status = "FAILED"
    try:
        yield log
        status = "FINISHED"
    finally:
        log.close(status)


@contextmanager
def server_log(experiment: str, identity: str) -> Iterator[Log]:
    """Yields a log on the server that MLFLOW_TRACKING_URI names."""
    store = Store("the server in MLFLOW_TRACKING_URI", os.environ["MLFLOW_TRACKING_URI"], patience_s=SERVER_PATIENCE_S)
    with opened_log(store, experiment, identity) as log:
        yield log
