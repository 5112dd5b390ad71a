import sqlite3
from contextlib import closing

import pytest

from pipelines.experiment import mlflow_run


@pytest.mark.parametrize("name", ["run", "my run 100%? é"])
def test_the_default_log_is_inside_the_runs_folder(tmp_path, name):
    (run := tmp_path / name).mkdir()
    with mlflow_run(str(run), {"steps": 3}) as log:
        log.metrics({"loss": 0.5}, step=2)
    assert list(tmp_path.iterdir()) == [run]
    with closing(sqlite3.connect(run / "mlflow.db")) as database:
        assert database.execute("SELECT key, value, step FROM metrics").fetchall() == [("loss", 0.5, 2)]
