"""jobs/index.py from S3 to S3 on two Ray nodes. Whatever befalls a run, the index ends as if nothing had."""

import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import duckdb
import pandas as pd
import pytest
import s3fs

from tcam.datasets.drawn import FPS, Sprite, car, film
from tcam.storage import details_of, files_under, read_bytes, remove, write_bytes
from tcam.tables.index import Index
from tcam.tables.schemas import SCHEMAS
from tcam.video.writing import write_mp4

from gateway import gateway_to
from served import encoder_option
from staged import rows
from support import PATIENCE_S, ROOT, tcam, tcam_json, wait_for
from two_nodes import two_nodes

SETTINGS = ["--preset=light", "--set=clip_s=1", "--set=segment_s=3", "--set=decode_timeout_s=10"]
FILMS = {
    "gate/long 100% [1].MP4": (lambda t: (60 + 40 * t, 220), 9),
    "gate/a #1.mp4": (lambda t: (100 + 100 * t, 210), 2),
    "двор/a #1.mp4": (lambda t: (380 - 100 * t, 210), 2),
}


@pytest.fixture(scope="module")
def gateway(bucket):
    with gateway_to(os.environ["AWS_ENDPOINT_URL"]) as gateway:
        yield gateway


@pytest.fixture(scope="module")
def cluster(gateway, tmp_path_factory):
    environment = {"AWS_ENDPOINT_URL": gateway.url, "PYTHONPATH": str(ROOT / "tests/faulty_decoder")}
    with two_nodes(tmp_path_factory.mktemp("home"), environment) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def archive(bucket, tmp_path_factory):
    path = tmp_path_factory.mktemp("film") / "v.mp4"
    for name, (centre_px, duration_s) in FILMS.items():
        write_mp4(path, film([Sprite(car(), centre_px)], duration_s), FPS)
        write_bytes(f"{bucket}/nightly/{name}", path.read_bytes())
    return f"{bucket}/nightly"


@pytest.fixture
def index(bucket, tmp_path):
    return Index(f"{bucket}/{tmp_path.name}")


@pytest.fixture(scope="module")
def undisturbed(cluster, archive, bucket):
    cluster.submit(*job(archive, index := Index(f"{bucket}/undisturbed")))
    expected = contents(index)
    assert {row["direction"] for row in expected["expressions"]} >= {"left", "right"}
    assert len(expected["clips"]) == 13
    return expected


def job(archive, index, *options):
    return "jobs/index.py", archive, index.root, *SETTINGS, encoder_option(), "--json", *options


def summary_in(log):
    return json.loads(next(line for line in log.splitlines() if line.startswith('{"index"')))


def ended(submission):
    log = submission.communicate(timeout=PATIENCE_S)[0]
    assert submission.returncode == 0, log
    return log


def contents(index):
    tables = {table: rows(index, table) for table in SCHEMAS}
    return tables | {"videos": [row | {"modified_at": None} for row in tables["videos"] if row["status"] == "ok"]}


def staged(index, kind):
    """The pieces of work that are done and not yet published."""
    return [uri for uri in files_under(f"{index.root}/staging") if f"/{kind}/" in uri and uri[-1].isdigit()]


def test_a_killed_driver_costs_only_the_work_in_flight(cluster, archive, index, undisturbed):
    with cluster.submitted(*job(archive, index)) as submission:
        wait_for(lambda: len(staged(index, "segments")) >= 5)
        cluster.kill_one("jobs/index.py")
        submission.communicate()
    clips_done = len(staged(index, "segments"))
    with cluster.submitted(*job(archive, index)) as submission:
        wait_for(lambda: staged(index, "passages"))
        cluster.kill_one("jobs/index.py")
        submission.communicate()
    log = cluster.submit(*job(archive, index))
    assert "Extracting" not in log
    assert contents(index) == undisturbed
    last, second, first = tcam_json("status", index.root)["runs"]
    assert [run["outcome"] for run in (first, second, last)] == ["died", "died", "finished"]
    assert second["footage_s"].get("extract", 0) <= 13 - clips_done
    assert last["footage_s"].get("annotate", 0) < 13
    assert files_under(f"{index.root}/staging") == []


def test_killed_actors_and_a_second_run(cluster, archive, index, undisturbed):
    with cluster.submitted(*job(archive, index)) as submission:
        cluster.kill_one("(Track)).submit")  # an actor's title ends so while it is at work
        cluster.kill_one("(Encode)).submit")
        assert "Another run is writing" in tcam("index", archive, index.root, status=1).stderr
        cluster.kill_one("(Annotate)).submit")
        ended(submission)
    assert contents(index) == undisturbed


def test_s3_goes_away_in_extraction_and_is_overloaded_in_annotation(cluster, gateway, archive, index, undisturbed):
    with cluster.submitted(*job(archive, index)) as submission:
        for kind, state in (("segments", "cut"), ("passages", "busy")):
            wait_for(lambda kind=kind: staged(index, kind))
            gateway.state, gateway.refusals = state, 0
            time.sleep(25)  # longer than the decoder may be silent
            gateway.state = "open"
            assert gateway.refusals
        summary = summary_in(ended(submission))
    assert (summary["failures"], summary["postponed"], summary["damaged"]) == ([], [], [])
    assert contents(index) == undisturbed


@contextmanager
def reader_of(index):
    """Queries with DuckDB and pandas until the block ends, and gives the sets of videos that it has seen."""
    storage = s3fs.S3FileSystem(use_listings_cache=False, skip_instance_cache=True)
    done, seen = threading.Event(), set()

    def look():
        database = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
        database.register_filesystem(storage)
        before = pd.read_parquet(f"{index.root}/videos".removeprefix("s3://"), filesystem=storage)
        found = database.sql(f"SELECT video_id, expression_id FROM '{index.root}/expressions/**/*.parquet'").df()
        return before, found, pd.read_parquet(f"{index.root}/videos".removeprefix("s3://"), filesystem=storage)

    def read():
        failures, was_done = 0, False
        while not was_done:
            was_done = done.wait(0.5)
            try:
                (videos, expressions, again), failures = look(), 0
            except (OSError, ValueError, duckdb.Error):  # one that overlaps a replacement may need a retry
                if (failures := failures + 1) > 5:
                    raise
                continue
            assert videos.video_id.is_unique
            assert expressions.expression_id.is_unique
            if videos.equals(again):
                for video in videos.query("status == 'ok'").itertuples():
                    assert (expressions.video_id == video.video_id).sum() == video.n_expressions
            seen.add(frozenset(videos.query("status == 'ok'").path))

    with ThreadPoolExecutor(1) as thread:
        reading = thread.submit(read)
        try:
            yield seen
        finally:
            done.set()
        reading.result()


def test_bad_files_then_an_added_a_changed_and_a_deleted_video_under_a_reader(cluster, archive, index, undisturbed):
    added, changed, kept = (f"{archive}/{name}" for name in FILMS)
    films = {uri: read_bytes(uri) for uri in (added, changed, kept)}
    bad = {f"{archive}/{name}.mp4": films[kept] for name in ("crashes", "hangs")}
    try:
        remove(added)
        for uri, data in (bad | {changed: films[kept], f"{archive}/deleted.mp4": films[kept]}).items():
            write_bytes(uri, data)
        failures = summary_in(cluster.submit(*job(archive, index)))["failures"]
        assert [failure["error"] for failure in failures] == ["the decoder crashed", "the decoder hung for 10 s"]
    finally:
        remove(f"{archive}/deleted.mp4")
        for uri in (added, changed):
            write_bytes(uri, films[uri])

    [kept_id] = [video["video_id"] for video in index.videos() if video["uri"] == kept]
    stamp = details_of(tracks := f"{index.root}/tracks/{kept_id}.parquet")["LastModified"]
    try:
        with reader_of(index) as seen:
            summary = summary_in(cluster.submit(*job(archive, index, "--prune")))
    finally:
        for uri in bad:
            remove(uri)
    assert [summary[name] for name in ("extracted", "annotated", "pruned", "failed")] == [2, 2, 1, 2]
    assert seen >= {frozenset(FILMS), frozenset([*list(FILMS)[1:], "deleted.mp4"])}
    assert details_of(tracks)["LastModified"] == stamp
    assert contents(index) == undisturbed


def test_a_killed_node(cluster, archive, index, undisturbed):
    """Last, since the cluster does not get it back."""
    with cluster.submitted(*job(archive, index)) as submission:
        wait_for(lambda: staged(index, "segments"))
        cluster.kill_worker_node()
        ended(submission)
    assert contents(index) == undisturbed
