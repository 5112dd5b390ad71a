"""What a run chooses to do. Made-up clips stand in for the workers' results; tests/test_nightly.py has real ones."""

import json
import os
import subprocess
import sys

import pytest

from pipelines import indexing
from pipelines.status import status_of
from pipelines.survey import Request
from tcam.errors import UsageError
from tcam.presets import Asked
from tcam.tables.index import Index

from staged import annotated, extracted, random_clip, rows
from support import BANK, tcam

AGES = {"b.mp4": 1, "c.mp4": 2, "a.mp4": 3}


def made_up_work(publisher, survey, tally, *_):
    for draft in survey.queue:
        if draft.new_clips:
            draft = extracted(draft, [[random_clip(1, 2)]] if draft.row["size_bytes"] else [])
        if draft.row["status"] == "ok":
            draft = annotated(draft, survey.labelling.annotation_id)
        publisher.publish([draft])
        tally.count([draft])


@pytest.fixture
def archive(tmp_path):
    (folder := tmp_path / "archive").mkdir()
    for name, age in AGES.items():
        (folder / name).write_text(name)
        os.utime(folder / name, (1e9 - age,) * 2)
    return folder


@pytest.fixture
def index(archive):
    return Index(str(archive / "index"))


@pytest.fixture
def run(archive, index, monkeypatch):
    monkeypatch.setattr(indexing, "_work", made_up_work)
    monkeypatch.setattr(indexing, "fetch_models", lambda *_, **__: None)

    def run(*assignments, videos=archive, **options):
        asked = Asked("light", assignments=assignments)
        return indexing.run(Request(index=index.root, videos=videos and str(videos), asked=asked, **options))

    return run


def held(index):
    paths = {video["video_id"]: video["path"] for video in index.videos()}
    assert {row["video_id"] for table in ("tracks", "expressions") for row in rows(index, table)} == paths.keys()
    return sorted(paths.values())


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*.*") if path.parent.name != "runs"}


def test_the_newest_go_first_and_a_limit_leaves_the_rest(run, index):
    assert (run(limit=1)["left"], held(index)) == (2, ["b.mp4"])
    assert (run(limit=1)["left"], held(index)) == (1, ["b.mp4", "c.mp4"])
    assert (run()["left"], held(index)) == (0, sorted(AGES))
    assert [each["outcome"] for each in status_of(index)["runs"]] == ["finished", "stopped", "stopped"]


def test_a_backfill_that_was_just_copied_waits_for_what_was_recorded_later(run, index, archive):
    (archive / "list.csv").write_text("file,recorded_at\na.mp4,2026-03-01\nb.mp4,2019-01-01\n")
    run(videos=archive / "list.csv", limit=1)
    assert held(index) == ["a.mp4"]


def test_a_dry_run_says_what_a_run_does_and_changes_nothing(run, archive):
    assert len(run(dry_run=True)["to_extract"]) == 3
    assert not (archive / "index").exists()
    run()
    (archive / "a.mp4").rename(archive / "d.mp4")
    (archive / "b.mp4").write_text("changed")
    before, plan = stamps(archive), run(dry_run=True, prune=True)
    assert stamps(archive) == before
    assert plan["to_extract"] == plan["to_annotate"] == [str(archive / "b.mp4"), str(archive / "d.mp4")]
    assert plan["to_prune"] == [str(archive / "a.mp4")]
    assert "extract 2, annotate 2, prune 0" in tcam("index", archive, archive / "index", "--dry-run").stdout
    summary = run(prune=True)
    assert [summary[name] for name in ("extracted", "annotated", "pruned")] == [2, 2, 1]


def test_rows_go_only_with_prune_and_never_for_an_empty_or_missing_archive(run, index, archive, tmp_path):
    run()
    (archive / "a.mp4").unlink()
    assert (run()["pruned"], held(index)) == (0, sorted(AGES))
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
    assert (held(index), index.manifest()["settings"]["fps"]) == (sorted(AGES), 12)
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
