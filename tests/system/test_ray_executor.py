"""A real Ray that is told it has a GPU, as it tells itself on a Mac."""

import statistics
import threading
import time
from contextlib import closing

import pytest
import ray
import torch
from ray.exceptions import RayActorError

from pipelines.runs.executors import cluster, gpus, open_executor, ray_data
from pipelines.runs.executors.cluster import Resources, ray_session
from tcam.config.settings import Settings
from tcam.datasets.drawn import FPS, Sprite, car, film
from tcam.errors import TcamError
from tcam.index.reader import Index
from tcam.index.schemas import SCHEMAS
from tcam.runs.executor import WorkerKilledError
from tcam.runs.local import LocalExecutor
from tcam.video.writing import write_mp4

from support import stand_ins
from support.commands import tcam
from support.killer import Killer
from support.processes import ROOT
from support.served import encoder
from support.staged import assert_same, rows

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="the GPU has to be one that torch cannot use")


@pytest.fixture(scope="module", autouse=True)
def session():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_OVERRIDE_RESOURCES", '{"GPU": 1}')
        patch.setenv("PYTHONPATH", str(ROOT / "tests"), prepend=":")
        with ray_session(verbose=True):
            assert ray.cluster_resources()["GPU"] == 1
            yield


def test_a_gpu_that_torch_cannot_use_is_left_alone_unless_it_is_asked_for(warnings):
    assert Resources.of_cluster("auto").gpus == Resources.of_cluster("cpu").gpus == 0
    assert "The models run on the CPU" in warnings.getvalue()
    with pytest.raises(TcamError, match=r"device=cuda, but on .*no GPU"):
        Resources.of_cluster("cuda")


@pytest.mark.needs("DETR")
def test_all_actors_find_room_on_one_gpu_and_give_the_rows_of_the_local_executor(tmp_path, monkeypatch):
    """The actors reserve their shares of the GPU, and then compute on the CPU."""
    reserved, options_of = [], cluster.Pool.options
    monkeypatch.setattr(cluster.Pool, "options", lambda pool: reserved.append(pool.gpus) or options_of(pool))
    monkeypatch.setattr(gpus, "_faults", {node["NodeID"]: None for node in ray.nodes()})
    monkeypatch.setattr(ray_data, "CLIPS_IN_A_GPU_BATCH", 1)
    write_mp4(video := tmp_path / "v.mp4", film([Sprite(car(), lambda t: (100 + 100 * t, 210))], 2), FPS)
    found = {}
    for executor in ("local", "ray"):
        pairs = [f"encoder={encoder()}", "clip_s=1", "detector_s=1", f"executor={executor}"]
        tcam("index", video, tmp_path / executor, "--preset=light", *(f"--set={pair}" for pair in pairs))
        found[executor] = {table: rows(Index(str(tmp_path / executor)), table) for table in SCHEMAS}
    assert reserved == [0, 0.5, 0.5, 0.25]
    assert_same(found["ray"], found["local"])
    assert all(found["ray"][table] for table in ("detections", "boxes"))


@pytest.mark.filterwarnings("error::ray.util.annotations.RayDeprecationWarning")
def test_a_job_that_always_kills_its_actor_is_given_up():
    with pytest.raises(WorkerKilledError):
        list(ray_data.RayExecutor(Settings(device="cpu")).run(Killer, (), ["poison"]))


def test_a_receipt_arrives_while_its_job_is_at_work_and_a_death_after_it_is_reported(tmp_path):
    receipts = ray_data.RayExecutor(Settings(device="cpu")).run(stand_ins.DiesOnceHeard, (), [tmp_path / "heard"])
    assert next(receipts) == 1
    (tmp_path / "heard").touch()
    with pytest.raises(WorkerKilledError):
        next(receipts)


def test_an_actor_that_is_ready_first_leaves_the_other_its_job(tmp_path):
    executor = ray_data.RayExecutor(Settings(device="cpu"))
    if executor.cpus < 2:
        pytest.skip("there is only one actor")
    assert len(set(executor.run(stand_ins.StartsInTurn, (tmp_path,), ["one", "other"]))) == 2


def test_an_actor_that_cannot_be_built_is_not_taken_for_a_death():
    with pytest.raises(RayActorError, match="has no weights"):
        list(ray_data.RayExecutor(Settings(device="cpu")).run(stand_ins.Unbuildable, (), ["job"]))


def test_a_long_silence_does_not_fail_a_run(monkeypatch):
    """Ray's limit of 30 minutes is shrunk to a tenth of a second."""
    monkeypatch.setattr(ray.data.DataContext.get_current(), "execution_no_progress_timeout_s", 0.1)
    cluster._configure_data()
    assert list(ray_data.RayExecutor(Settings(device="cpu")).map(time.sleep, [1])) == [None]


def test_with_a_gpu_all_trackers_are_at_work_on_clips_of_1080p(tmp_path, monkeypatch):
    """The stages are stand-ins that pass on as many bytes as the real ones."""
    monkeypatch.setattr(gpus, "_faults", {node["NodeID"]: None for node in ray.nodes()})
    for name in ("decode", "Track", "Detect", "Encode"):
        monkeypatch.setattr(ray_data, name, getattr(stand_ins, name))
    settings = Settings(detector="transformers")
    executor = ray_data.RayExecutor(settings)
    trackers = int(executor.cpus)
    if trackers < 2:
        pytest.skip("there is only one tracker")
    jobs = [stand_ins.Job(tmp_path)] * trackers
    company = list(executor.extract(settings, jobs))
    assert len(company) == trackers * stand_ins.CLIPS_IN_A_JOB
    assert statistics.median(company) > trackers / 2


def test_a_pipeline_ends_with_its_executor_although_its_reader_was_interrupted():
    def pipelines():
        return [each for each in threading.enumerate() if each.name.startswith("StreamingExecutor")]

    with pytest.raises(KeyboardInterrupt), open_executor(Settings(executor="ray", device="cpu"), [], True) as executor:
        next(results := executor.map(time.sleep, [0, 5]))
        assert pipelines()
        raise KeyboardInterrupt
    assert (pipelines(), list(results)) == ([], [])


def test_after_a_death_even_a_single_job_goes_to_a_local_worker():
    with closing(LocalExecutor(Settings())) as executor:
        executor.recover()
        with pytest.raises(WorkerKilledError):
            list(executor.run(Killer, (), ["poison"]))
