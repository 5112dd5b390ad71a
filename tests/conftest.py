import os

# Before anything imports them: botocore would ask a cloud metadata address for credentials.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ.pop("RAY_ADDRESS", None)
os.environ.pop("MLFLOW_TRACKING_URI", None)

import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

import pipelines  # noqa: F401  (turns off the telemetry of Ray, MLflow and the model hub)
from tcam.storage import locate
from tcam.tables.index import Index

from served import require
from support import free_ports, running, wait_until_listening

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        require(*mark.args)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("TCAM_TEST_DATA"):
        pytest.skip("TCAM_TEST_DATA does not name a folder of real footage")
    return Path(os.environ["TCAM_TEST_DATA"])


@pytest.fixture(scope="session")
def weed():
    if not (program := shutil.which("weed")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("SeaweedFS (`weed`) is not on the PATH")
    return program


@pytest.fixture(scope="session")
def bucket(weed, tmp_path_factory):
    """The URL of an empty bucket on a real S3 server."""
    folder = tmp_path_factory.mktemp("s3")
    ports = iter(free_ports(8))
    command = [weed, "server", "-s3", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
    command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=50", "-s3.port.iceberg=0"]
    for service in ("master", "volume", "filer", "s3"):
        command += [f"-{service}.port={(port := next(ports))}", f"-{service}.port.grpc={next(ports)}"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ACCESS_KEY_ID", "test")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "testsecret")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
        with running(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=folder):
            wait_until_listening(port)
            filesystem, _ = locate("s3://tcam")
            filesystem.mkdir("tcam")
            yield "s3://tcam"


@pytest.fixture(params=["local", "s3"])
def index(request, tmp_path):
    root = tmp_path if request.param == "local" else f"{request.getfixturevalue('bucket')}/{tmp_path.name}"
    return Index(f"{root}/my index [1]")
