"""One run in one MLflow store, written by a thread of its own, so a store that is slow or dead holds nothing up."""

import logging
import os
import posixpath
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

from mlflow import MlflowClient
from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException
from mlflow.utils.time import get_current_time_millis

from pipelines.terminal import console
from tcam.io.credentials import redacted
from tcam.io.storage import digest

WRITE_EVERY_S, UPLOAD_EVERY_S, SERVER_PATIENCE_S = 5.0, 60.0, 30.0
REFUSALS = (400, 403, 404, 409, 413)

Entry = Callable[[MlflowClient, str], object]


@dataclass(frozen=True)
class Store:
    name: str  # for messages, since the URI could hold a password
    uri: str
    artifacts: str | None = None
    upload: Callable[[], None] | None = None
    patience_s: float | None = None


class Log:
    """Entries wait their turn, and wait on while the store fails."""

    def __init__(self, store: Store, experiment: str, identity: str) -> None:
        self._store, self._experiment, self._identity = store, experiment, identity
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
        store, opened, last_try, warned = self._store, None, False, False
        while not last_try:
            last_try = self._closing.is_set()
            try:
                opened = opened or self._open()
                while self._entries:
                    self._write(self._entries[0], *opened)
                    self._entries.popleft()
                if store.upload:
                    store.upload()
            except Exception as error:  # no message is shown, since it could hold the server's password
                if not warned:
                    console.print(f"Warning: cannot log to {store.name} ({type(error).__name__}). The run goes on.")
                warned = True
            self._closing.wait(UPLOAD_EVERY_S if store.upload else WRITE_EVERY_S)

    def _write(self, entry: Entry, client: MlflowClient, run_id: str) -> None:
        """One that the store will never take must not hold up the later ones."""
        try:
            entry(client, run_id)
        except (MlflowException, ImportError, PermissionError) as error:
            if isinstance(error, MlflowException) and error.get_http_status_code() not in REFUSALS:
                raise
            if not self._has_refusals:
                console.print(f"Warning: {self._store.name} refuses a part of this run ({type(error).__name__}).")
            self._has_refusals = True

    def _experiment_id(self, client: MlflowClient) -> str:
        """A deleted experiment keeps its name and takes no runs, so its successor is numbered."""
        name = self._experiment
        for number in count(2):
            if (known := client.get_experiment_by_name(name)) is None or known.lifecycle_stage == "active":
                break
            name = f"{self._experiment}-{number}"
        return known.experiment_id if known else client.create_experiment(name, self._store.artifacts)

    def _open(self) -> tuple[MlflowClient, str]:
        """A run that is resumed carries on under its old id."""
        client, key = MlflowClient(self._store.uri), digest(self._identity.encode())
        number = self._experiment_id(client)
        for earlier in client.search_runs([number], f"tags.tcam_run = '{key}' AND status != 'FINISHED'"):
            client.update_run(earlier.info.run_id, "RUNNING")
            return client, earlier.info.run_id
        name = posixpath.basename(self._identity.partition("\n")[0])
        return client, client.create_run(number, tags={"tcam_run": key}, run_name=name).info.run_id


@contextmanager
def opened_log(store: Store, experiment: str, identity: str) -> Iterator[Log]:
    """The first line of `identity` is a path, which gives the run its name."""
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")  # the default waits four minutes for a dead server
    log, status = Log(store, experiment, identity), "FAILED"
    try:
        yield log
        status = "FINISHED"
    finally:
        log.close(status)


@contextmanager
def server_log(experiment: str, identity: str) -> Iterator[Log]:
    store = Store("the server in MLFLOW_TRACKING_URI", os.environ["MLFLOW_TRACKING_URI"], patience_s=SERVER_PATIENCE_S)
    with opened_log(store, experiment, identity) as log:
        yield log
