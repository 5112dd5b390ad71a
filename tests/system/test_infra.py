"""Runs the commands of infra/ as plain processes on loopback. No image is built, and no container started."""

import json
import os
import re
import secrets
import shlex
import shutil
import subprocess
import tempfile
import tomllib
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
import ray
import s3fs
import yaml
from mlflow import MlflowClient
from packaging.version import Version

from tcam.datasets.drawn import FPS, Sprite, car, film
from tcam.video.writing import write_mp4

from support.processes import BIN, PATIENCE_S, ROOT, free_ports, running, wait_until_listening
from support.served import quick_options

DOCKERFILE = (ROOT / "infra/Dockerfile").read_text().replace("\\\n", " ")
COMPOSE = (ROOT / "infra/compose.yaml").read_text()
SECRETS = {name: secrets.token_hex(16) for name in re.findall(r"\$\{(\w+):\?", COMPOSE)}
STOP_ALL_JOBS = """
import signal, sys
from ray.job_submission import JobSubmissionClient
client = JobSubmissionClient(sys.argv[1])
for job in client.list_jobs():
    if job.submission_id and not job.status.is_terminal():
        client.stop_job(job.submission_id)
signal.pause()
"""


def instructions(name):
    return [shlex.split(line) for line in re.findall(rf"^{name} (.*)", DOCKERFILE, re.MULTILINE)]


def manifest(name):
    return yaml.safe_load((ROOT / f"infra/kubernetes/{name}.yaml").read_text())


@dataclass
class Stack:
    urls: dict
    environment: dict  # the image's
    home: Path

    @property
    def storage(self):
        keys = {"key": SECRETS["AWS_ACCESS_KEY_ID"], "secret": SECRETS["AWS_SECRET_ACCESS_KEY"]}
        return s3fs.S3FileSystem(endpoint_url=self.urls["s3"], use_listings_cache=False, **keys)

    def run_job(self, name, *more, job=(), token=SECRETS["RAY_AUTH_TOKEN"], **values):
        """`more` makes the job small enough for two cores, and `job` takes the place of the manifest's."""
        [container] = manifest(name)["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
        [settings] = manifest("kustomization")["configMapGenerator"]
        assert container["envFrom"] == [{"configMapRef": {"name": settings["name"]}}]
        values = dict(line.split("=", 1) for line in settings["literals"]) | values
        values |= {"RAY_ADDRESS": self.urls["ray"], container["env"][0]["name"]: token}
        words = [re.sub(r"\$\((\w+)\)", lambda found: values[found[1]], word) for word in container["args"]]
        command = [word.replace("/opt/tcam", str(ROOT)) for word in [*container["command"], *(job or words), *more]]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": PATIENCE_S}
        return subprocess.run(command, env=self.environment | values, cwd=self.home, **options)


@pytest.fixture(scope="module")
def stack(weed, tmp_path_factory):
    home, spare = tmp_path_factory.mktemp("home"), iter(free_ports(16))
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    environment |= dict(pair.split("=", 1) for pairs in instructions("ENV") for pair in pairs)
    environment |= {"HOME": str(home), "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "GLOO_SOCKET_IFNAME": "lo"}
    environment |= {"XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))}
    environment |= {"AWS_EC2_METADATA_DISABLED": "true"}

    ports = {"s3": next(spare), "mlflow": next(spare), "ray": next(spare)}
    text = re.sub(r"//(s3|mlflow):", "//127.0.0.1:", COMPOSE).replace("0.0.0.0", "127.0.0.1")
    usual = {"8333": ports["s3"], "5000": ports["mlflow"], "8265": ports["ray"]}
    text = re.sub(rf"\b({'|'.join(usual)})\b", lambda found: str(usual[found[0]]), text).replace("/data", ".")
    services = yaml.safe_load(re.sub(r"\$\{(\w+):\?.*}", lambda found: f"'{SECRETS[found[1]]}'", text))["services"]

    def launch(name, *more, program=()):
        options = {"env": environment | services[name]["environment"], "cwd": tmp_path_factory.mktemp(name)}
        log = stack.enter_context((home / f"{name}.log").open("a"))
        command = [*program, *services[name]["command"], *more]
        return stack.enter_context(running(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options))

    with ExitStack() as stack:
        sessions = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))  # sockets need it short
        inner = [f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
        launch("s3", *(f"-{name}={next(spare)}" for name in (*inner, "s3.port.grpc")), program=[weed])
        launch("mlflow")
        own = {name: next(spare) for name in ("port", "dashboard-agent-listen-port", "ray-client-server-port")}
        launch("ray", f"--temp-dir={sessions}", *(f"--{name}={port}" for name, port in own.items()))
        for _ in range(2):  # every `docker compose up` runs it
            assert launch("buckets").wait(200) == 0, (home / "buckets.log").read_text()
        for port in (*ports.values(), own["dashboard-agent-listen-port"]):
            wait_until_listening(port)
        yield Stack({name: f"http://127.0.0.1:{port}" for name, port in ports.items()}, environment, home)


@pytest.fixture
def mlflow(stack, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "admin")
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", SECRETS["MLFLOW_TRACKING_PASSWORD"])
    client = MlflowClient(stack.urls["mlflow"])
    return lambda experiment: client.search_runs([client.get_experiment_by_name(experiment).experiment_id])


@pytest.mark.parametrize(
    ("service", "path"), [("s3", "archive"), ("mlflow", "api/2.0/mlflow/experiments/search"), ("ray", "api/jobs/")]
)
def test_no_service_answers_without_credentials(stack, service, path):
    with pytest.raises(HTTPError) as refusal:
        urlopen(f"{stack.urls[service]}/{path}")
    assert refusal.value.code in (401, 403)


def test_the_nightly_job_indexes_and_is_recorded_and_no_secret_is_stored(stack, mlflow, tmp_path):
    write_mp4(tmp_path / "v.mp4", film([Sprite(car(), lambda t: (100 + 100 * t, 210))], 2), FPS)
    stack.storage.put_file(tmp_path / "v.mp4", "archive/v.mp4")
    assert stack.run_job("nightly", token="another").returncode
    assert not stack.storage.find("index")

    job = stack.run_job("nightly", "--preset=light", *quick_options(), "--verbose")
    assert job.returncode == 0, job.stdout
    assert "1 done, 0 failed" in job.stdout
    [run] = mlflow("tcam-index")
    assert (run.info.status, run.data.params["outcome"], run.data.params["fps"]) == ("FINISHED", "finished", "12.0")
    assert (run.data.metrics["counts.annotated"], run.data.metrics["footage_s.extract"]) == (1, 2)
    assert run.data.metrics["stage_s.extract"] > 0

    stored = b"".join(stack.storage.cat(stack.storage.find("index")).values()).decode(errors="replace")
    said = [job.stdout, stored, json.dumps(run.to_dictionary()), *(log.read_text() for log in stack.home.glob("*.log"))]
    secret = [value for name, value in SECRETS.items() if name != "AWS_ACCESS_KEY_ID"]
    assert not [value for value in secret for text in said if value in text]


def test_the_training_job_leaves_a_model_and_a_curve(stack, mlflow):
    small = ["steps=2", "batch_clips=2", "validation_clips=1", "reports=1", "workers=1"]
    job = stack.run_job("train", *(f"--set=train.{pair}" for pair in small), DATASET="bodies")
    assert job.returncode == 0, job.stdout
    assert stack.storage.exists("runs/full/model.safetensors")
    [run] = mlflow("tcam")
    assert (run.info.status, run.data.params["train.steps"]) == ("FINISHED", "2")


@pytest.mark.parametrize("name", ["nightly", "train"])
def test_a_job_that_is_stopped_is_no_success(stack, name):
    job = stack.run_job(name, job=["python", "-c", STOP_ALL_JOBS, stack.urls["ray"]])
    assert (job.returncode, "Its status is STOPPED" in job.stdout) == (1, True), job.stdout


def test_a_job_gets_its_folder_and_environment_and_its_failure_is_passed_on(stack, tmp_path):
    (tmp_path / "job.sh").write_text('echo "$1 and $GREETING"; exit 3')
    (tmp_path / "env.yaml").write_text("env_vars: {GREETING: hello}")
    options = [f"--address={stack.urls['ray']}", "--working-dir=.", "--runtime-env=env.yaml"]
    command = [ROOT / "jobs/submit.py", *options, "--", "sh", "job.sh", "--two words"]
    environment = stack.environment | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": SECRETS["RAY_AUTH_TOKEN"]}
    job = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE_S)
    assert (job.returncode, "--two words and hello" in job.stdout) == (1, True), job.stderr


def test_the_secret_gets_credentials_and_nothing_that_names_a_file_of_this_machine():
    wanted = dict.fromkeys(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "HF_TOKEN", "MLFLOW_TRACKING_URI"], "a")
    local = dict.fromkeys(["AWS_PROFILE", "AWS_CONFIG_FILE", "HF_HOME", "MLFLOW_TRACKING_SERVER_CERT_PATH"], "b")
    environment = {"PATH": os.environ["PATH"]} | wanted | local
    printed = subprocess.check_output(ROOT / "infra/kubernetes/credentials.sh", env=environment, text=True)
    assert dict(line.split("=") for line in printed.splitlines()) == wanted


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_the_head_gives_the_images_user_each_folder_that_any_pod_mounts(tmp_path):
    cluster = manifest("cluster")["spec"]
    [init] = cluster["headGroupSpec"]["template"]["spec"]["initContainers"]
    folders = {mount["mountPath"]: tmp_path / mount["subPath"] for mount in init["volumeMounts"]}
    for folder in folders.values():
        folder.mkdir()
    subprocess.run([*init["command"], *(folders[path] for path in init["args"])], check=True)
    [user] = instructions("USER")[0]
    for group in [cluster["headGroupSpec"], *cluster["workerGroupSpecs"]]:
        for mount in group["template"]["spec"]["containers"][0]["volumeMounts"]:
            assert (tmp_path / mount["subPath"]).stat().st_uid == int(user)


def test_the_cuda_image_looks_for_the_driver_where_gke_mounts_it():
    cuda_stage = DOCKERFILE.split("FROM base AS cuda")[1].split("FROM")[0]
    assert "LD_LIBRARY_PATH=/usr/local/nvidia/lib64" in cuda_stage.split()


def test_rays_environment_keeps_pytorch_from_compiling_as_the_image_does():
    variables = yaml.safe_load((ROOT / "infra/runtime-env.yaml").read_text())["env_vars"]
    assert variables["TORCH_DISABLE_NATIVE_JIT"] == "1"


def test_the_image_copies_all_that_its_installs_and_jobs_need(tmp_path):
    allowed = (ROOT / "infra/Dockerfile.dockerignore").read_text().split()
    for *sources, target in instructions("COPY"):
        for source in sources:
            assert f"!{source}" in allowed
            (shutil.copytree if (ROOT / source).is_dir() else shutil.copy)(ROOT / source, tmp_path / target)
    for *command, project in (words for words in instructions("RUN") if words[-1].startswith(".[")):
        options = ["--dry-run", "--no-deps", "--no-index", "--no-build-isolation", "--quiet", "--report=-"]
        report = subprocess.check_output([BIN / command[0], *command[1:], project, *options], cwd=tmp_path)
        [install] = json.loads(report)["install"]
        assert set(install["requested_extras"]) <= set(install["metadata"]["provides_extra"])
    assert os.access(tmp_path / "jobs/index.py", os.X_OK)


def test_nothing_is_published_beyond_localhost_and_nights_cannot_overlap():
    published = [port for service in yaml.safe_load(COMPOSE)["services"].values() for port in service.get("ports", ())]
    assert {port.split(":")[0] for port in published} == {"127.0.0.1"}
    cluster = manifest("cluster")["spec"]
    assert (cluster["headGroupSpec"]["serviceType"], cluster["authOptions"]["mode"]) == ("ClusterIP", "token")
    assert Version(cluster["rayVersion"]).release[:2] == Version(ray.__version__).release[:2]
    assert manifest("nightly")["spec"]["concurrencyPolicy"] == "Forbid"


def test_a_job_starts_in_the_folder_that_has_the_jobs():
    assert (instructions("WORKDIR"), ["jobs", "jobs"] in instructions("COPY")) == ([["/opt/tcam"]], True)


def test_rays_environment_changes_whenever_a_pin_does():
    pins = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert yaml.safe_load((ROOT / "infra/runtime-env.yaml").read_text())["pip"] == pins
