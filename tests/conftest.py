import os

# Before anything imports them: botocore would ask a cloud metadata address for credentials.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ.update(RAY_worker_niceness="0")  # or the other test process starves them
os.environ.pop("RAY_ADDRESS", None)
os.environ.pop("MLFLOW_TRACKING_URI", None)

import gc
import logging
import runpy
from io import StringIO
from pathlib import Path

import pytest
from hypothesis import settings

import pipelines  # noqa: F401  (turns off the telemetry of Ray, MLflow and the model hub)

QUICK_START = Path(__file__).parent / "support/quick_start"  # for this process, and for all that it starts
runpy.run_path(str(QUICK_START / "sitecustomize.py"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(QUICK_START), os.environ.get("PYTHONPATH")]))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """This process lives long, so it collects garbage again, but not among the modules that it has imported."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    from support.served import require  # imports torch, which the process that only hands out tests does not need

    for mark in item.iter_markers("needs"):
        for model in mark.args:
            require(model)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("TCAM_TEST_DATA"):
        pytest.skip("TCAM_TEST_DATA does not name a folder of real footage")
    return Path(os.environ["TCAM_TEST_DATA"])


@pytest.fixture
def warnings(monkeypatch):
    """What the library warns of."""
    monkeypatch.setattr(logging.getLogger("tcam"), "handlers", [logging.StreamHandler(said := StringIO())])
    return said
