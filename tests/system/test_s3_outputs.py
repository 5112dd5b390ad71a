"""Exports and reports on a real S3 server."""

from concurrent.futures import ThreadPoolExecutor

from tcam.archive.listing import OWN_EXPORTS, list_archive
from tcam.io.outputs import Outputs
from tcam.io.record import read_entries
from tcam.io.storage import files_under, read_bytes, write_bytes

from support.commands import tcam
from support.stored import copy_of_index

YARD = "--where=source = 'yard' AND score > 0.8"


def test_an_export_is_replaced_until_it_is_edited_and_is_no_footage(bucket, tmp_path):
    index = copy_of_index(tmp_path)
    archive = f"{bucket}/with exports"
    write_bytes(f"{archive}/own.mp4", b"footage")
    command = "export", index.root, f"{archive}/clips", "--format=clips", YARD
    for _ in range(2):
        tcam(*command)
    edited = read_bytes(f"{archive}/clips/clips.csv").replace(b"yard", b"YARD")
    write_bytes(f"{archive}/clips/clips.csv", edited)
    assert f"{archive}/clips/clips.csv has been changed" in tcam(*command, status=2).stderr
    assert read_bytes(f"{archive}/clips/clips.csv") == edited
    listing = list_archive(archive)
    assert [video.path for video in listing.videos] == ["own.mp4"]
    assert listing.passed_over == {OWN_EXPORTS: 2}


def test_a_narrower_report_leaves_only_its_own_copy_and_no_draft(bucket, tmp_path):
    index = copy_of_index(tmp_path)
    tcam("report", index.root, f"{bucket}/narrowed")
    tcam("report", index.root, f"{bucket}/narrowed", YARD)
    extensions = [uri.rpartition(".")[2] for uri in files_under(f"{bucket}/narrowed")]
    assert extensions.count("mp4") == 1
    assert "draft" not in extensions


def test_commands_that_write_into_one_folder_at_once_lose_no_entry(bucket):
    def write_some(command):
        for number in range(8):
            with Outputs() as outputs:
                outputs.write(f"{bucket}/shared/{command}-{number}", b"data")

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(write_some, range(4)))
    assert len(read_entries(f"{bucket}/shared")) == 32
