"""Records an indexing run in its index, and in MLflow where MLFLOW_TRACKING_URI is set."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

from tcam.config.presets import flatten
from tcam.errors import TcamError
from tcam.index.runs import save_run
from tcam.index.writer import IndexWriter
from tcam.io.credentials import redacted
from tcam.runs.statistics import RunStatistics

EXPERIMENT = "tcam-index"


@contextmanager
def recording(writer: IndexWriter, command: str, archive: str | None) -> Iterator[RunStatistics]:
    """Yields the run's statistics. The record is saved at the start, at each `report`, and with the outcome."""
    holder = writer.lock.holder
    started = time.monotonic()
    record: dict[str, Any] = {
        "run_id": holder.run_id,
        "command": command,
        "archive": archive,
        "host": holder.host,
        "started_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "outcome": "running",
        "error": None,
    }
    with ExitStack() as stack:
        log = None
        if os.environ.get("MLFLOW_TRACKING_URI"):
            from pipelines.runs.mlflow_log import server_log  # MLflow takes seconds to import

            log = stack.enter_context(server_log(EXPERIMENT, f"{writer.index.root}\n{holder.run_id}"))

        def report() -> None:
            figures = statistics.figures() | {"wall_s": round(time.monotonic() - started, 1)}
            if log:
                log.figures(flatten(figures), step=round(figures["wall_s"]))
            save_run(writer.index, record | figures)

        statistics = RunStatistics(report)
        report()
        try:
            yield statistics
        except BaseException as error:
            record |= {"outcome": "failed", "error": redacted(str(error) or type(error).__name__)}
            with suppress(TcamError, OSError):  # the first error is the one to show
                report()
            raise
        else:
            record["outcome"] = "stopped" if statistics.waiting else "finished"
            report()
        finally:
            if log:
                with suppress(TcamError, OSError):
                    log.parameters(flatten(writer.index.manifest()["settings"]))
                log.parameters({"index": writer.index.root} | record)
