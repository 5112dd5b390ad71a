"""Corrections on a real S3 server."""

from concurrent.futures import ThreadPoolExecutor

from tcam.index.reader import Index
from tcam.io.storage import files_under
from tcam.query.counts.review import list_corrections
from tcam.runs.correcting import correct

from support.commands import tcam_process
from support.corrected import crossings, film
from support.traffic import path


def across(at_s):
    return path((at_s, 0.1, 0.5), (at_s + 8, 0.9, 0.5))


def test_corrections_are_made_and_undone_while_runs_publish(bucket):
    index = Index(f"{bucket}/corrected/my index [1]")
    film(index.root, [across(10 * number) for number in range(4)])

    def run():
        for start_s in (100, 200, 300):
            film(index.root, [across(start_s)], start_s)

    with ThreadPoolExecutor(4) as threads:
        running = threads.submit(run)
        list(threads.map(lambda number: correct(index, f"gate-0-{number}", label="van"), range(3)))
        correct(index, "gate-0-0", undo=True)
        tcam_process("correct", index.root, "gate-0-3", "--reject")
        running.result()

    assert [label for label, _, _ in crossings(index)] == ["car", "van", "van", "car", "car", "car"]
    assert sorted(row["state"] for row in list_corrections(index)) == ["applied"] * 3 + ["undone"]
    assert len(files_under(f"{index.root}/corrections")) == 5 + 1
