"""What a run chooses to do. Made-up clips stand in for the workers' results."""

import json
import subprocess
import sys

import pytest

from pipelines.cli.status import status_of
from pipelines.runs import indexing
from pipelines.runs.executors import choose_executor
from tcam.config.presets import Overrides
from tcam.config.settings import Settings
from tcam.errors import UsageError
from tcam.runs.plan import Request
from tcam.stages import annotation_config

from support.commands import tcam, tcam_json
from support.staged import random_clip, rows
from support.stored import BANK

NAMES = ["a.mp4", "b.mp4", "c.mp4"]


def held(index):
    paths = {video["video_id"]: video["path"] for video in index.videos()}
    assert {row["video_id"] for table in ("tracks", "expressions") for row in rows(index, table)} == paths.keys()
    return sorted(paths.values())


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*.*") if path.parent.name != "runs"}


def test_an_index_without_a_detector_gains_one_only_on_request_and_keeps_its_rows_meanwhile(run, index, archive):
    run("detector=none")
    assert tcam_json("index", archive, index.root)["extracted"] == 0
    assert (run(limit=1)["left"], len(held(index))) == (2, 3)
    assert [run()["extracted"] for _ in range(2)] == [2, 0]
    assert {video["detector"] for video in index.videos()} == {"facebook/detr-resnet-50"}
    with pytest.raises(UsageError, match="--reextract"):
        run("detector_s=1")


def test_a_video_that_reaches_a_limit_says_so_in_its_row_and_in_the_summary(run, index, monkeypatch):
    assert run(limit=1)["warnings"] == []
    monkeypatch.setattr("support.made_up.clip_of", lambda _: random_clip(12_000, 2, objects=151))
    [warned] = run(limit=1)["warnings"]
    assert "more than 150 objects" in warned["warning"]
    assert "max_tracks=12000" in index.find_video("c.mp4")["warning"]
    assert "Past a limit: 1." in tcam("status", index.root).stdout


def test_the_newest_go_first_and_a_limit_leaves_the_rest(run, index):
    assert (run(limit=1)["left"], held(index)) == (2, ["b.mp4"])
    assert (run(limit=1)["left"], held(index)) == (1, ["b.mp4", "c.mp4"])
    assert (run()["left"], held(index)) == (0, NAMES)
    assert [each["outcome"] for each in status_of(index)["runs"]] == ["finished", "stopped", "stopped"]


def test_a_backfill_that_was_just_copied_waits_for_what_was_recorded_later(run, index, archive):
    (archive / "list.csv").write_text("file,recorded_at\na.mp4,2026-03-01\nb.mp4,2019-01-01\n")
    run(videos=archive / "list.csv", limit=1)
    assert held(index) == ["a.mp4"]


def test_a_dry_run_says_what_a_run_does_and_changes_nothing(run, archive):
    assert len(run(dry_run=True)["to_extract"]) == 3
    assert not (archive / "index").exists()
    run()
    (archive / "a.mp4").unlink()
    (archive / "d.mp4").write_text("added")
    (archive / "b.mp4").write_text("b.mp4, grown")
    before, plan = stamps(archive), run(dry_run=True, prune=True)
    assert stamps(archive) == before
    assert plan["to_extract"] == plan["to_annotate"]
    assert sorted(plan["to_extract"]) == [str(archive / "b.mp4"), str(archive / "d.mp4")]
    assert plan["to_prune"] == [str(archive / "a.mp4")]
    assert "extract 2, annotate 2, prune 0" in tcam("index", archive, archive / "index", "--dry-run").stdout
    summary = run(prune=True)
    assert [summary[name] for name in ("extracted", "annotated", "pruned")] == [2, 2, 1]


def test_rows_go_only_with_prune_and_never_for_an_empty_or_missing_archive(run, index, archive, tmp_path):
    run()
    (archive / "a.mp4").unlink()
    assert (run()["pruned"], held(index)) == (0, NAMES)
    assert (run(prune=True)["pruned"], held(index)) == (1, ["b.mp4", "c.mp4"])
    (archive / "list.txt").write_text("b.mp4\nc.mp4")
    for name in ("b.mp4", "c.mp4"):
        (archive / name).unlink()
    for videos in (archive, tmp_path / "unmounted"):
        with pytest.raises(UsageError, match="There is no"):
            run(videos=videos, prune=True)
    run(videos=archive / "list.txt", prune=True)
    assert held(index) == ["b.mp4", "c.mp4"]


def test_a_new_bank_decodes_nothing(run, index, archive, tmp_path):
    run()
    (tmp_path / "bank.yaml").write_text(BANK)
    before, [old] = stamps(archive / "index/tracks"), {row["annotation_id"] for row in rows(index, "expressions")}
    summary = run(videos=None, bank=str(tmp_path / "bank.yaml"), limit=2)
    assert (summary["extracted"], summary["annotated"], status_of(index)["to_annotate"]) == (0, 2, 1)
    assert run()["annotated"] == 1
    assert old not in {row["annotation_id"] for row in rows(index, "expressions")}
    assert stamps(archive / "index/tracks") == before


def test_new_extraction_settings_need_reextract_and_never_meet_old_rows(run, index, archive):
    run()
    with pytest.raises(UsageError, match="--reextract"):
        run("fps=6")
    with pytest.raises(UsageError, match="2 indexed videos"):
        run("fps=6", videos=archive / "a.mp4", reextract=True)
    assert (held(index), index.manifest()["settings"]["fps"]) == (NAMES, 12)
    run("fps=6", reextract=True, limit=1)
    assert (held(index), index.manifest()["settings"]["fps"]) == (["b.mp4"], 6)
    assert run("fps=6", reextract=True)["extracted"] == 2


def test_failures_are_counted_by_reason_and_retried_only_when_asked(run, index, archive):
    for name in ("x.mp4", "[red]y.mp4"):
        (archive / name).touch()
    assert [(each["failed"], each["extracted"]) for each in (run(), run(), run(retry_failed=True))] == [
        (2, 5),
        (2, 0),
        (2, 2),
    ]
    shown = tcam("status", index.root).stdout
    assert "3 ok, 2 failed" in shown
    assert f"Failed, 2: no frame of the video can be decoded; such as {archive}/[red]y.mp4" in shown
    assert "fps: 12.0" in shown


@pytest.mark.parametrize("command", ["index", "status"])
def test_with_nothing_to_do_no_model_is_loaded_and_nothing_is_rewritten(run, index, archive, command):
    run()
    slow = {"ray", "torch", "transformers", "mlflow"} | ({"av", "cv2", "pandas"} if command == "status" else set())
    code = f"""
import atexit, json, sys
from pipelines.cli import main
atexit.register(lambda: print(json.dumps(sorted({slow} & set(sys.modules)))))
main()
"""
    before, arguments = stamps(archive), [command, *[archive][: command == "index"], index.root, "--json"]
    result, imported = subprocess.check_output([sys.executable, "-c", code, *arguments], text=True).splitlines()
    assert (json.loads(result)["ok"], imported, stamps(archive)) == (3, "[]", before)


def test_a_run_that_fails_is_recorded_without_its_secrets(run, index, monkeypatch):
    def refused(*_):
        raise PermissionError("no access for swordfish-1234 at https://me:hunter2@host/a?X-Amz-Signature=abc123")

    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "swordfish-1234")
    monkeypatch.setattr(indexing, "_work", refused)
    with pytest.raises(PermissionError):
        run()
    [record] = status_of(index)["runs"]
    assert (record["outcome"], record["error"]) == ("failed", "no access for *** at https://***@host/a?***")


def test_a_newer_method_relabels_nothing_until_it_is_forced_and_then_takes_the_older_rows_first(
    run, index, archive, monkeypatch
):
    run()
    monkeypatch.setattr(annotation_config, "METHOD_VERSION", annotation_config.METHOD_VERSION + 1)
    (archive / "newest.mp4").write_text("new")
    assert run()["annotated"] == 1
    assert len({video["annotation_id"] for video in index.videos()}) == 2
    assert [status_of(index)[name] for name in ("older_method", "to_annotate")] == [3, 0]
    assert "older method: 3. `tcam annotate --force`" in tcam("status", index.root).stdout
    assert len(tcam_json("annotate", index.root, "--force", "--dry-run")["to_annotate"]) == 4
    assert (run(videos=None, force=True, limit=2)["annotated"], status_of(index)["older_method"]) == (2, 1)
    assert (run(videos=None, force=True)["annotated"], status_of(index)["older_method"]) == (4, 0)
    assert "older method" not in tcam("status", index.root).stdout


def test_the_executor_is_not_remembered_and_relabels_nothing(run, index):
    run("executor=local")
    assert (run("executor=ray")["annotated"], index.settings().executor) == (0, "auto")


@pytest.mark.parametrize(
    ("asked", "address", "sizes_bytes", "chosen"),
    [
        ("auto", "", [2**20] * 100, "local"),
        ("auto", "", [1] * 101, "ray"),
        ("auto", "", [2**31], "ray"),
        ("auto", "127.0.0.1:6379", [1], "ray"),
        ("local", "127.0.0.1:6379", [2**40], "local"),
        ("ray", "", [1], "ray"),
    ],
)
def test_a_small_run_is_local_unless_there_is_a_cluster(monkeypatch, asked, address, sizes_bytes, chosen):
    monkeypatch.setenv("RAY_ADDRESS", address)
    assert choose_executor(Settings(executor=asked), sizes_bytes) == chosen


@pytest.mark.parametrize(
    ("installed", "gpu", "tracker"), [(True, True, "cotracker3"), (True, False, "flow"), (False, True, "flow")]
)
def test_a_new_index_takes_full_only_with_the_extra_and_a_gpu(monkeypatch, installed, gpu, tracker):
    monkeypatch.setattr(indexing, "find_spec", lambda name: installed)
    monkeypatch.setattr(indexing, "has_gpu", lambda *_: gpu)
    assert indexing._first_settings(Request(index="", overrides=Overrides()), None, None).tracker == tracker
